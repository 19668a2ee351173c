#include "fuzzers/campaign.h"

#include <sys/resource.h>

#include <csignal>

#include "base/text.h"
#include "fuzzers/in_flight.h"
#include "report/campaign_render.h"
#include "tests/examine/fake_target.h"

namespace pmucheck::fuzz {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;

CorpusEntry entry_of(unsigned loops, Features features, std::string build = "one") {
  return {to_text(program_of(fmt::format("work loops={}", loops))), std::move(build),
          std::move(features)};
}

void add(CampaignStore& store, const CorpusEntry& entry) {
  store.keep(name_for(entry), entry);
}

std::vector<std::string> texts_in(const Corpus& corpus) {
  std::vector<std::string> texts;
  for (const auto& [name, entry] : corpus) texts.push_back(entry.text);
  return texts;
}

TEST(Corpus, DistilsToWhatAddsCoverageOnEachBuild) {
  const Corpus corpus = {
      {"part", entry_of(1, {1, 2})},        {"whole", entry_of(2, {1, 2, 3})},
      {"longer", entry_of(200, {1, 2, 3})}, {"elsewhere", entry_of(3, {1, 2}, "two")},
      {"unmeasured", entry_of(4, {}, "")},  {"barren", entry_of(5, {})}};
  EXPECT_THAT(distil(corpus), ElementsAre("whole", "elsewhere", "unmeasured"));
}

TEST(WorkDirectory, ReadsVersionOne) {
  const ScratchDirectory scratch = must(ScratchDirectory::make());
  put_file(scratch.path() / "campaign.json",
           R"({"format":"pmucheck-campaign","version":1,"id":"1","kernel":"6.12","efforts":{"p":
           {"seconds":2.5,"programs":9,"rules":{"r":{"applied":0}},"sightings":{"r:c:k":4}}},
           "history":[{"seconds":2.5,"edges":7}],"coverage":[{"file":"a.c","covered":[1],"missed":[2]}]})");
  put_file(
      scratch.path() / "findings/x/finding.json",
      R"({"format":"pmucheck-finding","version":1,"signature":"r:c:k","step":null,"replays":2})");
  put_file(scratch.path() / "corpus/a.pmu", "pmucheck-program 1\nwork\n");
  put_file(scratch.path() / "features/a", "pmucheck-features 1 one 2\n0x5\n0x80000001\n");
  put_file(scratch.path() / "corpus/cut.pmu", "pmucheck-program 1\nsleep\n");
  put_file(scratch.path() / "features/cut", "pmucheck-features 1 one 2\n0x5\n");
  put_file(scratch.path() / "corpus/bad.pmu", "nonsense");

  const WorkDirectory directory = must(WorkDirectory::open(scratch.path()));
  const Campaign campaign = must(directory.load_campaign());
  EXPECT_EQ(campaign.total().sightings.at("r:c:k"), 4U);
  EXPECT_THAT(campaign.idle_rules(), ElementsAre("r"));
  EXPECT_EQ(campaign.reach().edges, 7U);
  EXPECT_EQ(campaign.coverage.at(0).percent(), 50);
  EXPECT_EQ(campaign.findings.at(0).replays, 2U);
  const Corpus corpus = directory.load_corpus();
  ASSERT_EQ(corpus.size(), 2U);
  EXPECT_THAT(corpus.at("a").features, ElementsAre(5, kStateBit | 1));
  EXPECT_EQ(corpus.at("cut").build, "");
}

TEST(WorkDirectory, LeavesAloneWhatItDoesNotUnderstand) {
  const ScratchDirectory scratch = must(ScratchDirectory::make());
  put_file(scratch.path() / "thesis.tex", "");
  EXPECT_THAT(error_of(WorkDirectory::claim(scratch.path())), HasSubstr("has files in it"));
  EXPECT_EQ(list_directory(scratch.path()).size(), 1U);
  const std::string newer = R"({"format":"pmucheck-campaign","version":2})";
  put_file(scratch.path() / "campaign.json", newer);
  EXPECT_THAT(error_of(WorkDirectory::claim(scratch.path())), HasSubstr("version 1, not '2'"));
  EXPECT_EQ(must(read_file(scratch.path() / "campaign.json")), newer);
}

TEST(WorkDirectory, BelongsToOneProcessUntilThatIsKilled) {
  const ScratchDirectory scratch = must(ScratchDirectory::make());
  Child owner = must(Child::start([&](const Channel& channel) {
    const auto claimed = WorkDirectory::claim(scratch.path());
    channel.send(static_cast<bool>(claimed));
    channel.receive<bool>();
  }));
  ASSERT_EQ(owner.channel().receive<bool>(), true);
  EXPECT_TRUE(must(WorkDirectory::open(scratch.path())).is_claimed_by_another());
  EXPECT_THAT(error_of(WorkDirectory::claim(scratch.path())), HasSubstr("in use by process"));
  owner.stop();
  EXPECT_EQ(error_of(WorkDirectory::claim(scratch.path())), "no error");
}

TEST(CampaignStore, HoldsWhatAFullDiskRefusesUntilThereIsRoom) {
  const ScratchDirectory scratch = must(ScratchDirectory::make());
  CampaignStore store = must(CampaignStore::claim(scratch.path()));
  store.keep(Finding{.signature = "r:c:k", .program = "long"}, {"first", "second"});
  must(store.save_all());
  store.keep(Finding{.signature = "r:c:k", .minimized = true, .reproduced = 1, .program = "short"});
  add(store, entry_of(1, {1}));

  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tiny{2, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tiny);
  const Status refused = store.save_all();
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  const WorkDirectory& directory = store.directory();
  EXPECT_THAT(error_of(refused), HasSubstr("cannot write"));
  const Finding old = must(directory.load_campaign()).findings.at(0);
  EXPECT_EQ(old.program, "long");
  EXPECT_THAT(directory.load_programs_before(old), ElementsAre("first", "second"));
  must(store.save_all());
  EXPECT_EQ(must(directory.load_campaign()).findings.at(0).program, "short");
  EXPECT_TRUE(directory.load_programs_before(old).empty());
  EXPECT_EQ(directory.load_corpus().size(), 1U);
}

TEST(Merge, KeepsWhatAddsCoverageAndCountsNothingTwice) {
  const ScratchDirectory scratch = must(ScratchDirectory::make());
  const auto make = [&](const std::string& name, const std::vector<CorpusEntry>& entries,
                        const Finding& finding, const SourceCoverage& lines) {
    CampaignStore store = must(CampaignStore::claim(scratch.path() / name));
    for (const CorpusEntry& entry : entries) add(store, entry);
    store.keep(finding);
    store.campaign.efforts[name] = {.seconds = 1, .programs = 10, .sightings = {{"r:c:k", 3}}};
    store.campaign.cover(lines);
    must(store.save_all());
    return must(WorkDirectory::open(scratch.path() / name));
  };
  std::vector<WorkDirectory> sources;
  sources.push_back(
      make("a", {entry_of(1, {1}), entry_of(2, {3})},
           {.signature = "r:c:k", .minimized = true, .reproduced = 9, .program = "shrunk"},
           {"x86_64", "core.c", {1}, {2, 3}}));
  sources.push_back(make("b", {entry_of(3, {1, 2})}, {.signature = "r:c:k", .program = "raw"},
                         {"x86_64", "core.c", {2}, {1, 3}}));
  CampaignStore out = must(CampaignStore::claim(scratch.path() / "out"));
  for (int time = 0; time < 2; ++time) {
    must(merge(out, sources));
    const Campaign merged = must(out.directory().load_campaign());
    EXPECT_THAT(texts_in(out.directory().load_corpus()),
                UnorderedElementsAre(entry_of(2, {}).text, entry_of(3, {}).text));
    EXPECT_EQ(merged.total().programs, 20U);
    EXPECT_EQ(merged.total().sightings.at("r:c:k"), 6U);
    EXPECT_EQ(merged.findings.at(0).program, "shrunk");
    EXPECT_THAT(merged.coverage.at(0).missed, ElementsAre(3));
    EXPECT_EQ(merged.reach().edges, 3U);
  }
}

TEST(Campaign, HistoryStaysSmallAndEven) {
  Campaign campaign;
  for (int second = 0; second <= 20'000; ++second) campaign.mark({.seconds = 1.0 * second});
  ASSERT_LE(campaign.history.size(), 240U);
  EXPECT_EQ(campaign.history.front().seconds, 0);
  EXPECT_EQ(campaign.reach().seconds, 20'000);
  for (size_t index = 1; index < campaign.history.size(); ++index)
    EXPECT_LT(campaign.history[index].seconds - campaign.history[index - 1].seconds, 300);
}

TEST(Campaign, ForeignTextStaysTextInThePage) {
  const std::string markup = "<img src=\"x\">\x1b";
  const Campaign campaign{.target = markup,
                          .kernel = markup,
                          .architecture = markup,
                          .backing = {{markup, markup}},
                          .efforts = {{"p", {.rules = {{markup, {}}}}}},
                          .coverage = {{markup, markup, {3}, {1, 2, 4}}},
                          .findings = {{.signature = markup,
                                        .note = markup,
                                        .expected = markup,
                                        .observed = markup,
                                        .evidence = {markup},
                                        .kernel = markup,
                                        .backing = markup,
                                        .variant = markup,
                                        .program = markup}}};
  const std::string page = to_html(campaign);
  EXPECT_THAT(page, Not(HasSubstr("<img")));
  EXPECT_THAT(page, HasSubstr("&lt;img src=&quot;x&quot;&gt;"));
  EXPECT_THAT(page, HasSubstr("Lines never run: 1-2, 4"));
  EXPECT_THAT(to_summary(campaign, false), Not(HasSubstr("\x1b")));
}

// Stands in for a board without KCOV. Its agent makes no system calls, and hangs up where told to.
Result<Connection> connect_to_pretend_board(const Snapshot& machine,
                                            bool (*hangs_up)(const Program&)) {
  auto [port, far_port] = TRY(make_socket_pair());
  auto [console, far_console] = TRY(make_socket_pair());
  if (fork() == 0) {
    port = Fd();
    write_all(far_port.get(), protocol::frame(protocol::Message::kHello, machine));
    for (Bytes header(sizeof(protocol::Header)); read_exactly(far_port.get(), header);) {
      Bytes body(ByteReader(header).read<protocol::Header>().size);
      read_exactly(far_port.get(), body);
      const protocol::Request request = wire::decode<protocol::Request>(body).value();
      if (hangs_up(request.program)) break;
      Transcript transcript;
      for (const Step& step : request.program.steps)
        transcript.steps.push_back({.ran = step.is<op::Sleep, op::Rename>()});
      write_all(far_port.get(), protocol::frame(protocol::Message::kTranscript, transcript));
    }
    _exit(0);
  }
  std::vector<Fd> ports;
  ports.push_back(std::move(port));
  return Connection(Process(), std::move(ports), std::move(console));
}

// Ends the campaign, which is the parent of the job that calls this.
void interrupt_campaign() {
  kill(getppid(), SIGINT);
}

// In a child, since an interrupt is remembered for good.
Campaign campaign_in(const Path& path, const CampaignSettings& settings) {
  Child child = must(Child::start([&](const Channel& channel) {
    CampaignStore store = must(CampaignStore::claim(path));
    channel.send(error_of(run_campaign(settings, store)));
  }));
  EXPECT_EQ(child.channel().receive<std::string>(), "no error");
  return must(must(WorkDirectory::open(path)).load_campaign());
}

TEST(Campaign, NamesTheProgramInFlightAndGoesOnWhenABoardDropsOutAndComesBack) {
  const ScratchDirectory scratch = must(ScratchDirectory::make());
  const Path work = scratch.path() / "work";
  const Path calls = scratch.path() / "calls";
  Snapshot machine = recorded("counters").machine;
  machine.emulated = false;
  const Program fatal = program_of("sleep\nwork loops=777");
  CampaignSettings settings{.seeds = {program_of("sleep"), fatal}, .runs_scenarios = false};
  // The first call is answered, the next two are not, and the fourth is again.
  const Launcher launcher = [&]() -> Result<Connection> {
    const size_t earlier = list_directory(calls).size();
    put_file(calls / std::to_string(earlier), "");
    if (earlier == 1 || earlier == 2) return tool_error("no route to the board");
    if (earlier == 3) interrupt_campaign();
    return connect_to_pretend_board(machine, [](const Program& program) {
      return !program.steps.empty() && program.steps.back() == Step{op::Work{.loops = 777}};
    });
  };
  settings.start_target = [&](size_t, uint64_t) { return start_agent(launcher, Seconds(60)); };

  const Campaign campaign = campaign_in(work, settings);
  EXPECT_EQ(list_directory(calls).size(), 4U);
  EXPECT_EQ(campaign.guidance, "states");
  EXPECT_EQ(must(load_program(work / "lost/00000001.pmu")), fatal);
  EXPECT_THAT(texts_in(must(WorkDirectory::open(work)).load_corpus()),
              testing::Contains(to_text(program_of("sleep"))));
}

TEST(Campaign, ListsEachDefectOnceAndANewFindingOfTheSameSignatureApart) {
  const ScratchDirectory scratch = must(ScratchDirectory::make());
  CampaignStore store = must(CampaignStore::claim(scratch.path()));
  for (const char* signature : {"r:one:k", "r:other:k"}) {
    Finding finding{.signature = signature};
    attribute(finding, find_defect("empty-stack-dump"));
    store.keep(finding);
  }
  EXPECT_TRUE(store.keep(Finding{.signature = "r:one:k"}));
  must(store.save_all());
  const Campaign campaign = must(store.directory().load_campaign());
  const std::vector<Bug> list = campaign.bugs();
  ASSERT_EQ(list.size(), 2U);
  EXPECT_FALSE(list[0].finding->known);
  EXPECT_THAT(list[1].signatures, ElementsAre("r:one:k", "r:other:k"));
  EXPECT_THAT(to_summary(campaign, false), HasSubstr("1 new, 1 known"));
  EXPECT_THAT(to_summary(campaign, false), HasSubstr("known empty-stack-dump, seen 2 times"));
}

TEST(Campaign, OneOfTheFirstReleaseResumes) {
  const ScratchDirectory scratch = must(ScratchDirectory::make());
  std::filesystem::copy(lab::data_directory() / "tests/released/0.1/campaign", scratch.path(),
                        std::filesystem::copy_options::recursive);
  const Campaign before = must(must(WorkDirectory::open(scratch.path())).load_campaign());
  FakeKernel kernel;
  kernel.bug = [&](const Program&, Transcript& transcript) {
    for (StepResult& result : transcript.steps) result = {};
    if (kernel.programs.size() == 20) interrupt_campaign();
  };
  CampaignSettings settings{.known = must(KnownFindings::load(std::nullopt)),
                            .runs_scenarios = false};
  settings.start_target = [&](size_t, uint64_t) -> Result<std::unique_ptr<Target>> {
    return std::unique_ptr<Target>(std::make_unique<FakeTarget>(kernel));
  };
  const Campaign after = campaign_in(scratch.path(), settings);
  EXPECT_GE(after.total().programs, before.total().programs + 20);
  for (const Finding& old : before.findings) {
    const auto now = std::ranges::find(after.findings, old.signature, &Finding::signature);
    ASSERT_NE(now, after.findings.end());
    EXPECT_TRUE(now->known && now->defect);
    EXPECT_EQ(after.total().sightings.at(old.signature),
              before.total().sightings.at(old.signature));
  }
}

TEST(InFlight, TellsAKilledCampaignFromAMachineThatWentDown) {
  const ScratchDirectory scratch = must(ScratchDirectory::make());
  const Path file = scratch.path() / "0";
  const InFlight in_flight(file, true);
  in_flight.note(program_of("work loops=12345\nsleep\nsleep"));
  in_flight.note(program_of("sleep"));
  const std::string content = must(read_file(file));
  const InFlight::Remains remains = InFlight::collect(file).value();
  EXPECT_EQ(remains.program, to_text(program_of("sleep")));
  EXPECT_FALSE(remains.machine_went_down);
  put_file(file, replace_all(content, "# boot ", "# boot earlier-"));
  EXPECT_TRUE(InFlight::collect(file).value().machine_went_down);
}

}  // namespace
}  // namespace pmucheck::fuzz
