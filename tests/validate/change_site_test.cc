#include "validate/change_site.h"

#include "fuzzers/near_search.h"
#include "fuzzers/watch.h"
#include "program/admission.h"
#include "properties/generators/generator.h"
#include "tests/support.h"
#include "validate/stored_programs.h"

namespace pmucheck {
namespace {

constexpr const char* kSiteSource = R"(#define LONGEST 777

static int limit(struct thing *event)
{
	if (event->attr.sample_type & PERF_SAMPLE_CODE_PAGE_SIZE)
		return LONGEST;
	return 0;
}

int thing_set_period(struct thing *event)
{
	return event->attr.exclude_idle ? 0 : limit(event);
}

int unrelated(struct thing *event)
{
	return event->attr.pinned;
}
)";

ChangeSite site_of_line(unsigned number) {
  return locate_change({{"a.c", kSiteSource, kSiteSource, {{{number, 1}, {number, 1}}}}}, {},
                       [](const std::string& name) { return name != "LONGEST"; });
}

TEST(ChangeSite, WeighsWhatAChangeAndItsCallersRead) {
  const ChangeSite site = site_of_line(5);
  EXPECT_THAT(site.functions, testing::ElementsAre("limit"));
  EXPECT_THAT(site.callers, testing::ElementsAre("thing_set_period"));
  EXPECT_GT(site.focus.weight_of("code_page_size"), site.focus.weight_of("exclude_idle"));
  EXPECT_GT(site.focus.weight_of("exclude_idle"), 0U);
  EXPECT_GT(site.focus.weight_of("period"), 0U);
  EXPECT_EQ(site.focus.weight_of("pinned"), 0U);
}

TEST(ChangeSite, KnowsAChangeToLocking) {
  const auto concerns_concurrency = [](const std::string& line) {
    const std::string text = "void f(void)\n{\n\t" + line + "\n}\n";
    return locate_change({{"a.c", text, text, {{{3, 1}, {3, 1}}}}}, {},
                         [](const std::string&) { return true; })
        .concerns_concurrency;
  };
  EXPECT_TRUE(concerns_concurrency("raw_spin_lock_irq(&ctx->lock);"));
  EXPECT_TRUE(concerns_concurrency("WRITE_ONCE(event->state, 0);"));
  EXPECT_FALSE(concerns_concurrency("event->clock = perf_clock();"));
}

TEST(ChangeSite, AMacroLiesInItsUsers) {
  const ChangeSite site = site_of_line(1);
  EXPECT_THAT(site.functions, testing::ElementsAre("LONGEST", "limit"));
  EXPECT_THAT(site.focus.numbers(), testing::Contains(777));
}

TEST(NearSearch, BuildsOnWhatEnteredAndVariesWhatIsInFocus) {
  const Machine machine(recorded("counters").machine);
  const auto proposals_with = [&](const fuzz::Focus& focus, std::string_view text) {
    fuzz::NearSearch search(machine, covered_pmus(machine), focus, 1);
    const Program entrant =
        program_of("open a page-faults disabled sig_data=4242\nioctl a enable\nread a\n");
    EXPECT_TRUE(search.learn(entrant, {}, {true, {7}}));
    EXPECT_FALSE(search.learn(entrant, {}, {true, {7}}));
    int count = 0;
    for (int round = 0; round < 200; ++round) {
      const Program program = search.propose();
      EXPECT_EQ(obstacle_to(program, machine), std::nullopt);
      count += to_text(program).find(text) != std::string::npos ? 1 : 0;
    }
    return count;
  };
  EXPECT_GT(proposals_with({}, "sig_data=4242"), 120);
  EXPECT_GT(proposals_with(site_of_line(5).focus, "code_page_size"),
            3 * proposals_with({}, "code_page_size"));
}

TEST(Watch, NumbersTheCountersOfTheChosenFunctions) {
  const lab::KernelSymbols symbols(
      "1000 b __gcov0.one\n1010 b __gcov0.two\n1018 b __gcov0.three\n1020 b __gcov0.four\n1040 b "
      "data\n");
  const fuzz::Watch watch(symbols, [](const std::string& name) { return name != "three"; });
  EXPECT_EQ(watch.ranges(), (std::vector<protocol::Probes::Range>{{0x1000, 3}, {0x1020, 4}}));
  EXPECT_EQ(watch.function_of(1), "one");
  EXPECT_EQ(watch.function_of(2), "two");
  EXPECT_EQ(watch.function_of(3), "four");
}

TEST(StoredPrograms, ThoseThatEnterTheChangeComeFirst) {
  const ScratchDirectory scratch = must(ScratchDirectory::make());
  const Path file = scratch.path() / "corpus.json.gz";
  const std::vector<Program> programs = {program_of("work\n"), program_of("sleep\n"),
                                         program_of("touch\n")};
  must(fuzz::IndexedCorpus{programs, {{"f", {2, 1}}, {"g", {0}}}}.save(file));
  const StoredPrograms stored = StoredPrograms::sort({}, must(load_own_corpus(file)), {"f", "new"});
  EXPECT_THAT(stored.entering, testing::ElementsAre(programs[2], programs[1]));
  EXPECT_THAT(stored.others, testing::ElementsAre(programs[0]));

  put_file(file, must(read_file(file)).substr(0, 40));
  EXPECT_THAT(error_of(load_own_corpus(file)), testing::HasSubstr("unexpected end of file"));
  must(fuzz::IndexedCorpus{programs, {{"f", {3}}}}.save(file));
  EXPECT_THAT(error_of(load_own_corpus(file)), testing::HasSubstr("names a missing program"));
  EXPECT_THAT(error_of(load_own_corpus(scratch.path())), testing::HasSubstr("holds no .pmu file"));
}

TEST(StoredPrograms, EachLabShipsACorpusWithAnIndex) {
  for (const Architecture& architecture : architectures()) {
    const fuzz::IndexedCorpus corpus = must(load_shipped_corpus(architecture));
    EXPECT_GT(corpus.programs.size(), 1000U);
    EXPECT_FALSE(corpus.entering({"perf_mmap"}).empty());
  }
}

}  // namespace
}  // namespace pmucheck
