#include "report/survey.h"

#include "base/text.h"
#include "report/divergence.h"
#include "report/render.h"
#include "report/tarball.h"
#include "tests/support.h"

namespace pmucheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string small_survey() {
  const ScratchDirectory scratch = must(ScratchDirectory::make());
  const Recording recording = recorded("pt-full");
  must(make_directories(scratch.path() / "saved"));
  must(save_recording(scratch.path() / "saved/one.transcript.json", recording));
  must(save_survey(scratch.path() / "a", recording.machine, to_json(RunResult{.programs = 7}),
                   scratch.path() / "saved"));
  return must(read_file(scratch.path() / "a"));
}

Result<Survey> load(std::string_view tarball) {
  const ScratchDirectory scratch = must(ScratchDirectory::make());
  put_file(scratch.path() / "a", tarball);
  return load_survey(scratch.path() / "a");
}

std::string error_after(const std::function<void(Members&)>& edit) {
  Members members = must(unpack_tarball(small_survey(), SIZE_MAX));
  edit(members);
  return error_of(load(must(pack_tarball(members))));
}

TEST(Survey, ReadsBackWhatWasSaved) {
  const Survey survey = must(load(small_survey()));
  EXPECT_EQ(survey.machine.files, recorded("pt-full").machine.files);
  EXPECT_EQ(survey.result.programs, 7U);
  EXPECT_EQ(survey.recordings.at("one").program, recorded("pt-full").program);
}

TEST(Survey, IsRefusedWhereverItIsCut) {
  const std::string whole = small_survey();
  for (size_t part = 1; part < 20; ++part) {
    EXPECT_THAT(error_of(load(whole.substr(0, whole.size() * part / 20))),
                HasSubstr("cut short or damaged"));
  }
  EXPECT_THAT(error_of(load("")), HasSubstr("not a gzipped tar file"));
}

TEST(Survey, NamesTheMemberThatIsWrong) {
  const std::string one = "pmucheck-survey/transcripts/one.transcript.json";
  EXPECT_THAT(error_after([&](Members& members) { members[one] += " "; }),
              HasSubstr("transcripts/one.transcript.json was changed"));
  EXPECT_THAT(error_after([&](Members& members) { members.erase(one); }),
              HasSubstr("transcripts/one.transcript.json is missing"));
  EXPECT_THAT(error_after([](Members& members) { members = {{"other", ""}}; }),
              HasSubstr("not a survey"));
}

TEST(Survey, OfAnotherVersionIsRefused) {
  EXPECT_THAT(error_after([](Members& members) {
                std::string& manifest = members["pmucheck-survey/manifest.json"];
                manifest = replace_all(manifest, "\"version\": 1", "\"version\": 2");
              }),
              HasSubstr("version 1, not 2"));
}

TEST(Tarball, IsNotUnpackedPastTheLimit) {
  const std::string tarball = must(pack_tarball({{"zeros", std::string(1 << 20, '\0')}}));
  EXPECT_THAT(error_of(unpack_tarball(tarball, 1 << 19)), HasSubstr("limit"));
}

TEST(Divergence, ListsCapabilitiesFormatsAndPmus) {
  const Machine model(recorded("pt-full").machine);
  EXPECT_THAT(compare_machines(model, model), testing::IsEmpty());
  Snapshot surveyed = model;
  surveyed.files[kPmuDirectory + "/intel_pt/caps/novel"] = "1";
  surveyed.files.erase(kPmuDirectory + "/intel_pt/format/tsc");
  surveyed.files.erase(kPmuDirectory + "/intel_bts/type");
  EXPECT_THAT(
      compare_machines(Machine(surveyed), model),
      testing::UnorderedElementsAre(Divergence{"capability", "intel_pt/novel", "1", "absent"},
                                    Divergence{"format", "intel_pt/tsc", "absent", "config:10"},
                                    Divergence{"pmu", "intel_bts", "absent", "present"}));
}

TEST(Divergence, ListsTheEventsThatOnlyOneSideHas) {
  const Snapshot base = recorded("pt-full").machine;
  const auto with_events = [&](const std::map<std::string, std::string>& events) {
    Snapshot snapshot = base;
    snapshot.files[kPmuDirectory + "/uncore_imc_0/type"] = "77";
    snapshot.files[kPmuDirectory + "/uncore_imc_0/cpumask"] = "0";
    snapshot.files[kPmuDirectory + "/uncore_imc_0/format/event"] = "config:0-7";
    for (const auto& [name, terms] : events)
      snapshot.files[fmt::format("{}/uncore_imc_0/events/{}", kPmuDirectory, name)] = terms;
    return Machine(snapshot);
  };
  const Machine surveyed = with_events({{"reads", "event=1"}, {"writes", "event=2"}});
  EXPECT_THAT(compare_machines(surveyed, with_events({{"reads", "event=1"}}), {"uncore_imc"}),
              ElementsAre(Divergence{"events", "uncore_imc", "writes (event=2)", "no others"}));
  EXPECT_THAT(compare_machines(surveyed, Machine(base), {"uncore_imc"}),
              ElementsAre(Divergence{"pmu", "uncore_imc", "present", "absent"}));
}

TEST(Divergence, ListsEachValueOfAnIdRegisterOnUnlikeCpus) {
  Snapshot model = recorded("cs-trbe").machine;
  Snapshot surveyed = model;
  for (const char* source : {"/ete0", "/ete1"}) {
    const std::string file = kCoreSightDirectory + source + "/trcidr/trcidr1";
    model.files[file] = "0x10";
    surveyed.files[file] = source == std::string("/ete0") ? "0x10" : "0x20";
  }
  EXPECT_THAT(compare_machines(Machine(surveyed), Machine(model)),
              ElementsAre(Divergence{"id-register", "cs_etm/trcidr1", "0x10, 0x20", "0x10"}));
}

TEST(Divergence, NamesTheFirstWayInWhichAScenarioWentOtherwise) {
  const Program program = program_of("work\nsleep");
  const ScenarioRun model{{.steps = {{.ran = true}, {.ran = true}}}, true};
  ScenarioRun surveyed = model;
  const auto divergence = [&] { return compare_scenario_runs("s", program, surveyed, model); };
  EXPECT_EQ(divergence(), std::nullopt);
  surveyed.signatures = {"r:c:p"};
  EXPECT_EQ(divergence(), (Divergence{"scenario", "s, findings", "r:c:p", "none"}));
  surveyed.has_trace = false;
  EXPECT_EQ(divergence(), (Divergence{"scenario", "s, trace", "none", "some"}));
  surveyed.transcript.steps[1].error = EINVAL;
  EXPECT_EQ(divergence(), (Divergence{"scenario", "s, step 2 (sleep)", "EINVAL", "success"}));
}

TEST(Backing, IsNeverHardwareWhereTheFirmwareNamesQemu) {
  const auto backing_with = [](const std::string& file, const std::string& content) {
    const Machine machine({.files = {{kPmuDirectory + "/breakpoint/type", "5"}, {file, content}}});
    return machine.pmus.at(0).backing;
  };
  EXPECT_EQ(backing_with("/sys/class/dmi/id/sys_vendor", "Other"), "hardware");
  EXPECT_EQ(backing_with("/sys/class/dmi/id/sys_vendor", "QEMU"), "model");
  EXPECT_EQ(backing_with("/sys/firmware/devicetree/base/compatible", "linux,dummy-virt"), "model");
}

}  // namespace
}  // namespace pmucheck
