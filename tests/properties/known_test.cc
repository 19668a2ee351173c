// Each known defect claims its own symptoms after its own trigger, and nothing else. No kernel ran
// any of these programs: their transcripts are made up.
#include "base/text.h"
#include "properties/generators/generator.h"
#include "properties/known/triage.h"
#include "tests/properties/doctor.h"

namespace pmucheck {
namespace {

// The example's PMU goes by each of these names, and its driver by the last.
void rename_example(Snapshot& machine, const std::vector<std::string_view>& names) {
  const std::string old = kPmuDirectory + "/acme/";
  for (const auto& [path, text] : std::map(machine.files)) {
    if (text == "acme-pmu") machine.files[path] = names.back();
    for (const std::string_view name : std::span(names).first(names.size() - 1)) {
      if (path.starts_with(old))
        machine.files[replace_all(path, "/acme/", "/" + std::string(name) + "/")] = text;
    }
  }
}

// Every call ends as predicted. `machine_of` may go on with names for rename_example().
Doctored made_up(const std::string& machine_of, const std::string& steps) {
  const auto [recording, names] = cut(machine_of, ' ');
  Doctored run{std::string(recording)};
  if (!names.empty()) rename_example(run.machine, split(names, ' '));
  const Machine machine(run.machine);
  run.program = program_of(steps);
  run.transcript = {.is_thorough = true,
                    .before = {.descriptors = 3, .pinned_pages = 0, .user_charge = 0}};
  run.transcript.after = run.transcript.before;
  State state{.machine = &machine};
  for (const Step& step : run.program.steps) {
    const Prediction prediction = predict(step, state);
    const int error = prediction.refusals.empty() ? 0 : prediction.refusals.front().error;
    state.apply(step, error == 0);
    run.transcript.steps.push_back(
        {.ran = true, .error = error, .value = static_cast<uint64_t>(state.steps)});
  }
  return run;
}

void fault(Doctored& run, std::string_view start, int error) {
  run.step(start).fail_nth = 1000;
  run.result(start).fault_injected = true;
  run.answer(start, error);
}

void truncate_at(Doctored& run, uint64_t offset) {
  const struct {
    perf_event_header header;
    AuxRecord body;
  } record{{PERF_RECORD_AUX, 0, sizeof record}, {offset, 16, PERF_AUX_FLAG_TRUNCATED}};
  const auto* bytes = reinterpret_cast<const uint8_t*>(&record);
  run.result("ioctl a enable").rings = {{.event = "a",
                                         .data_head = sizeof record,
                                         .records = {bytes, bytes + sizeof record},
                                         .has_aux = true}};
}

std::string area_of(const std::string& name, const std::string& event) {
  return "open " + name + " " + event + " disabled\nmap " + name + " pages=1\nmap-aux " + name +
         " pages=2\n";
}

struct TriggerCase {
  const char* id;
  const char* machine_of;
  std::string steps;
  // Completes the trigger, where the steps alone must not.
  void (*doctor)(Doctored&) = [](Doctored&) {};
};

void remap_on_the_same_ring(Doctored& run) {
  run.step("unmap a") = run.step("map a", 1) = {op::Poll{"a"}};
}

void share_the_etr(Doctored& run) {
  run.open("b").event = run.open("a").event;
}

const std::vector<TriggerCase>& trigger_cases() {
  using R = Doctored;
  const std::string remap = "unmap-aux a\nunmap a\nmap a pages=1\nmap-aux a pages=2\n";
  const std::string two_sinks = area_of("a", "cs_etm/@tmc_etr0/ cpu=0") + "spawn t\n" +
                                area_of("b", "cs_etm/@etb0/ target=t");
  const auto store = [](const std::string& file, const char* value = "1") {
    return "store file=coresight/" + file + " value=" + value + "\n";
  };
  const auto session = [&](const std::string& source, const std::string& sink) {
    return store(sink + "/enable_sink") + store(source + "/enable_source");
  };
  const auto wide = [](const std::string& rest) { return "open " + rest + " target=all cpu=0\n"; };
  const auto two_of = [&](const std::string& pmu) {
    return wide("a " + pmu + "//") + wide("b " + pmu + "// group=a");
  };
  const std::string rebind = "unbind device=acme\nbind device=acme\n";
  const std::string long_run = "work effect=long model\n";
  // clang-format off
  static const std::vector<TriggerCase> kCases = {
      {"enable-lost-to-truncation", "pt-full", "spawn t\n" + area_of("a", "intel_pt//") + "work race\nioctl a enable by=t\n"},
      {"bts-snapshot-rewinds", "pebs", area_of("a", "intel_bts//") + "open b cycles\nwork\n", [](R& r) { r.operation<op::MapAux>("map-aux").readonly = true; }},
      {"fork-misses-disable", "pt-full", "open a page-faults inherit\nspawn t\nspawn p process by=t race\nioctl a disable\n"},
      {"fork-during-close", "pebs", "spawn r\nopen a cycles inherit sample_type=branch_stack branch_sample_type=call_stack\nopen b dummy\nclose b by=r race\nspawn t\n"},
      {"raced-mapping-charge", "pt-full", "spawn t\nopen a dummy\nmap a pages=1\nmap-elsewhere a race\npoll a by=t\n", [](R& r) { r.step("poll a").operation = op::Unmap{"a"}; }},
      {"update-delays-sample", "pebs", "open a cycles sample_period=1000\nread a inject=overflow at=x86_perf_event_update\n"},
      {"update-adds-a-lap", "pebs", "open a cycles\nread a inject=overflow at=x86_perf_event_update\n"},
      {"mmap-times-unlocked", "pt-full", "spawn t\nopen a dummy\nmap a pages=1 race\nread a by=t\n"},
      {"etf-session-beside-event", "cs-session", area_of("a", "cs_etm/@tmc_etf0/") + "ioctl a enable\n" + session("etm0", "etb0"), [](R& r) { r.operation<op::Store>("store").file = "coresight/tmc_etf0/enable_sink"; }},
      {"etf-session-in-both-roles", "cs-session", session("etm0", "etb0") + session("etm1", "tmc_etf0")},
      {"tmc-stays-on-after-read", "cs-session", session("etm0", "tmc_etr0") + "dump sink=tmc_etr0\n", [](R& r) { r.operation<op::Dump>("dump").keep_open = true; }},
      {"cs-helper-stays-on", "cs-session", session("etm1", "etb0"), [](R& r) { r.answer("store", EBUSY, 1); }},
      {"catu-session-sleeps", "cs-session", session("etm1", "tmc_etr1")},
      {"cti-disable-unbalanced", "cs-session", session("etm1", "etb0") + store("cti_cpu1/enable", "0")},
      {"cti-disabled-while-offline", "cs-session", store("cti_cpu1/enable") + "offline cpu=1\n" + store("cti_cpu1/enable", "0")},
      {"etm-offline-register", "cs-session", "sleep\nshow file=coresight/etm1/trcidr/trcidr0\n", [](R& r) { r.step("sleep") = {op::Offline{1}}; }},
      {"cs-late-helper", "cs-session", "unbind device=cti_cpu1\n" + area_of("a", "cs_etm//")},
      {"cs-named-sink-held", "cs-session", "unbind device=tmc_etr0\n"},
      {"cs-clocks-stay-on", "cs-session", "unbind device=etb0\n"},
      {"cs-probe-fault-leaks", "cs-session", "unbind device=etm0\nbind device=etm0\n", [](R& r) { fault(r, "bind", ENOMEM); }},
      {"cs-probe-fault-dangles", "cs-session", "unbind device=etm0\nbind device=etm0\n", [](R& r) { fault(r, "bind", ENOMEM); }},
      {"cs-session-fault-leaks", "cs-session", session("etm0", "etb0"), [](R& r) { fault(r, "store file=\"coresight/etm0", ENOMEM); }},
      {"uncore-fixed-event-listed", "system uncore_cbox_1 -", wide("a uncore_cbox_1/reads/"), [](R& r) { r.machine.files[kPmuDirectory + "/uncore_cbox_1/events/clockticks"] = "event=0xff"; r.open("a").event.terms = {{"clockticks"}}; }},
      {"uncore-clock-uses-msr-0", "system uncore_clock -", wide("a uncore_clock//")},
      {"uncore-links-share-a-box", "system uncore_upi_0 uncore_upi_1 -", wide("a uncore_upi_0//") + wide("b uncore_upi_1//")},
      {"uncore-memory-box-offline", "system uncore_imc -", wide("a uncore_imc//") + "offline cpu=1\n"},
      {"uncore-imc-failed-probe", "system uncore_imc skl_uncore", rebind, [](R& r) { fault(r, "bind", 0); }},
      {"uncore-links-not-reset", "system uncore_m3upi icx_uncore", rebind},
      {"uncore-links-held", "system uncore_upi_0 icx_uncore", "remove device=\"0000:7e:02.1\"\n", [](R& r) { r.answer("remove", 0); }},
      {"uncore-dead-after-rescan", "system uncore_imc skx_uncore", rebind},
      {"rapl-offline-package", "system power -", "offline cpu=2\nsleep\nopen a power// target=all cpu=2\n", [](R& r) { r.step("sleep") = {op::Offline{3}}; }},
      {"amd-uncore-half-lap", "system amd_df -", wide("a amd_df//") + long_run},
      {"uncore-disabled-members", "system", wide("a acme//") + wide("b acme// disabled group=a") + wide("d acme// group=a")},
      {"migration-leaks-slot", "system", wide("a acme//") + wide("b breakpoint/write-data/ group=a") + "offline cpu=0\n"},
      {"open-misses-migration", "system", "spawn t\noffline cpu=0 by=t race\n" + wide("a acme//")},
      {"migration-enables", "system", wide("a acme// disabled") + "offline cpu=0\n"},
      {"dmc620-overflow", "system arm_dmc620_0 -", two_of("arm_dmc620_0") + long_run},
      {"hisi-early-interrupt", "system hisi_sccl0_l3c0 -", "unbind device=acme\nbind device=acme pending\n", [](R& r) { r.operation<op::Bind>("bind").device = "hisi_sccl0_l3c0"; }},
      {"starlink-overflow", "system starfive_starlink_pmu -", wide("a starfive_starlink_pmu//") + "work loops=3\nclose a\n"},
      {"cmn-watchpoint", "system arm_cmn_0 -", wide("a arm_cmn_0//"), [](R& r) { r.machine.files[kPmuDirectory + "/arm_cmn_0/format/type"] = r.machine.files[kPmuDirectory + "/arm_cmn_0/format/wp_dev_sel"] = "config:0-15"; r.open("a").event.terms = {{"type", 0x7770}}; }},
      {"marvell-ddr-event", "system mrvl_ddr_pmu_0 -", wide("a mrvl_ddr_pmu_0/event=9/")},
      {"imx9-ddr-event", "system imx9_ddr0 -", wide("a imx9_ddr0/config=-1/")},
      {"starlink-takes-any-type", "system starfive_starlink_pmu -", "open a unowned//\n"},
      {"starlink-exclusions", "system starfive_starlink_pmu -", wide("a starfive_starlink_pmu//u")},
      {"alibaba-cpumask", "system ali_drw_0 -", wide("a ali_drw_0//") + "offline cpu=0\n"},
      {"alibaba-lock-order", "system ali_drw_0 -", "offline cpu=0\n"},
      {"alibaba-cycles-wrap", "system ali_drw_0 -", wide("a ali_drw_0//") + long_run},
      {"ccn-stale-overflow", "system ccn -", wide("a ccn//") + long_run},
      {"alibaba-stale-overflow", "system ali_drw_1 -", wide("a ali_drw_1//") + long_run},
      {"lap-lost", "system", wide("a acme//") + long_run},
      {"pair-shares-a-counter", "system", two_of("acme")},
      {"group-unchecked", "system", two_of("acme")},
      {"alibaba-shared-control", "system ali_drw_0 -", two_of("ali_drw_0")},
      {"marvell-ddr-shared-control", "system mrvl_ddr_pmu_0 -", two_of("mrvl_ddr_pmu_0")},
      {"starlink-shared-control", "system starfive_starlink_pmu -", two_of("starfive_starlink_pmu")},
      {"count-lost-at-restart", "system", wide("a acme//") + "ioctl a disable\nioctl a enable\n"},
      {"bts-fault-warns", "bts", "open a intel_bts//\n", [](R& r) { fault(r, "open a", ENOMEM); }},
      {"bts-fault-oopses", "bts", "open a intel_bts//\n", [](R& r) { fault(r, "open a", 0); }},
      {"bts-later-area", "bts", area_of("a", "intel_bts//") + remap, remap_on_the_same_ring},
      {"pt-aux-sample-warns", "pt-full", "open a intel_pt//\nopen b dummy group=a aux_sample_size=8\n"},
      {"pt-area-after-fault", "pt-full", area_of("a", "intel_pt//"), [](R& r) { fault(r, "map-aux", 0); }},
      {"pt-filled-from-mid-area", "pt-full", area_of("a", "intel_pt//") + "ioctl a enable\n", [](R& r) { truncate_at(r, 4096); }},
      {"pt-unaligned-tail", "pt-full", area_of("a", "intel_pt//") + "drain a bytes=5\n", [](R& r) {
         r.result("map-aux").rings = {{.event = "a", .has_aux = true}};
         r.result("drain").rings = {{.event = "a", .has_aux = true, .aux_tail = 5}}; }},
      {"spe-later-area-misaligned", "spe", area_of("a", "arm_spe//") + remap, remap_on_the_same_ring},
      {"trbe-later-area-oopses", "cs-session", area_of("a", "cs_etm//") + remap, remap_on_the_same_ring},
      {"spe-later-area-oopses", "spe", area_of("a", "arm_spe//") + remap, remap_on_the_same_ring},
      {"cs-fault-leaks", "cs-etr", area_of("a", "cs_etm//"), [](R& r) { fault(r, "map-aux", ENOMEM); }},
      {"cs-opener-exited", "cs-etr", "spawn t\nspawn u\nopen a cs_etm// by=t\nexit u\nmap a pages=1\nmap-aux a pages=2\n", [](R& r) { r.operation<op::Exit>("exit").actor = "t"; }},
      {"etm-excludes-nothing", "cs-etr", "open a cs_etm//u\n", [](R& r) { r.open("a").attr.exclude_user = 1; }},
      {"spe-offline-head", "spe", area_of("a", "arm_spe// cpu=0") + "sleep\n", [](R& r) { r.step("sleep") = {op::Offline{0}}; }},
      {"etb-partial-frame", "cs-etr", area_of("a", "cs_etm/@etb0/") + "ioctl a enable\n", [](R& r) { truncate_at(r, 0); }},
      {"etr-free-warns", "cs-etr", two_sinks, share_the_etr},
      {"etr-shared-warns", "cs-etr", two_sinks, share_the_etr},
      {"etf-sink-and-link", "cs-etr", area_of("a", "cs_etm/@tmc_etf0/ cpu=0") + area_of("b", "cs_etm/@tmc_etr0/ cpu=1")},
      {"tmc-restart-after-pause", "cs-etr", "open a cs_etm//\nopen b dummy group=a\n", [](R& r) { r.open("b").attr.aux_pause = 1; }},
      {"pebs-new-period", "pebs", "open a cycles disabled precise_ip=1 sample_period=9000\nioctl a enable\nioctl a period value=5000\n"},
      {"rdpmc-offset-unsigned", "pebs", "open a cycles\nioctl a reset\n"},
      {"pebs-into-trace-uncounted", "pebs", "open a intel_pt//\nopen b branches aux_output precise_ip=1 sample_period=9000 group=a\n"},
      {"hybrid-event-padded", "pebs", "show file=\"pmu/cpu_atom/events/slots\"\n"},
      {"lbr-second-filter", "pebs", "open a cycles sample_period=9000 sample_type=branch_stack branch_sample_type=any\nopen b cycles sample_period=9000 sample_type=branch_stack branch_sample_type=cond\n"},
      {"pebs-stale-read", "pebs", "open a cycles sample_period=9000 precise_ip=1\nopen b branches sample_period=9000 precise_ip=1\n"},
      {"empty-branch-stack", "pebs", "open a cycles sample_period=9000 sample_type=branch_stack branch_sample_type=any+hw_index\n"},
      {"lbr-filter-unset", "pebs", "open a instructions sample_period=9000 precise_ip=3 sample_type=branch_stack branch_sample_type=any\n"},
      {"disabled-members-uncounted", "pebs", "open a cycles disabled\nopen b branches group=a\n"},
      {"hybrid-offline-enomem", "pebs", "offline cpu=1\nopen a cpu/cycles/\nonline cpu=1\n", [](R& r) {
         r.machine.files["/sys/bus/event_source/devices/cpu/cpus"] = "1";
         r.answer("open a", ENOMEM); }},
      {"pebs-after-hotplug", "pebs", "offline cpu=1\nonline cpu=1\n"},
      {"pebs-huge-period", "pebs", "open a cycles precise_ip=1 sample_period=0x4000000000000\n"},
      {"precise-stack-dump", "pebs", "open a cycles precise_ip=1 sample_period=9000 sample_type=stack_user sample_stack_user=64\n"},
      {"arm-unasked-access", "pmuv3", "open a task-clock sample_period=5000000\n"},
      {"arm-user-access", "pmuv3", "open a core/cycles,rdpmc/\n"},
      {"skid-shows-kernel", "pebs", "open a cycles:u sample_period=9000\n"},
      {"huge-ring", "pt-full", "open a dummy\nmap a pages=1\n", [](R& r) { r.operation<op::Map>("map a").pages = uint64_t{1} << 40; }},
      {"huge-area-warns", "pt-full", area_of("a", "intel_pt//"), [](R& r) { r.operation<op::MapAux>("map-aux").pages = 1 << 30; r.answer("map-aux", ENOMEM); }},
      {"filter-lock-order", "pt-full", "open a intel_pt//\nioctl a set-filter filter=\"start 1@/proc/x/y\"\n"},
      {"orphan-revived", "pt-full", "open a intel_pt//\nopen b page-faults aux_resume group=a\nclose a\nopen d dummy group=b\n", [](R& r) { r.answer("open b", 0); r.answer("open d", 0); }},
      {"second-mapping-charge", "pt-full", "open a dummy\nmap a pages=1\nmap a pages=1\n"},
      {"aux-fault-leaks", "pt-full", area_of("a", "intel_pt//"), [](R& r) { fault(r, "map-aux", ENOMEM); }},
      {"failed-sibling-leaks", "pt-full", "open a intel_pt//\nopen b dummy group=a aux_sample_size=8\n", [](R& r) { fault(r, "open b", ENOMEM); }},
      {"empty-stack-dump", "pt-full", "open a page-faults sample_period=1 sample_type=stack_user sample_stack_user=64 attr-size=72\n"},
      {"largest-stack-dump", "pt-full", "open a page-faults sample_period=1 sample_type=stack_user sample_stack_user=65528\n"},
      {"second-sampler", "pt-full", "open a page-faults sample_period=1\nopen b page-faults sample_period=1\n"},
      {"inherit-stat-swap", "pt-full", "open a page-faults inherit inherit_stat\nopen b dummy inherit\nspawn t\n"},
      {"uprobe-fault-leaks", "probes", "open a uprobe/plain/\ncall entry=plain\n", [](R& r) { fault(r, "call", 0); }},
      {"uprobe-inherit-swap", "probes", "open a uprobe/plain/ inherit\nspawn p process\n"},
      {"wakeup-counts-while-off", "probes", "open a tracepoint/sched:sched_waking/ disabled cpu=0\n"},
      {"side-band-unlisted", "pt-full", "open a dummy cgroup target=all cpu=0\n"},
      {"child-time-lost", "pt-full", "open a task-clock inherit read_format=time_enabled cpu=0\nspawn t cpu=1\nexit t\n"},
      {"idle-after-cgroup-event", "pt-full", "open b dummy target=cgroup cpu=0\nopen a task-clock disabled target=all cpu=0\n"},
      {"open-during-switch", "pt-full", "spawn t busy\nopen a dummy target=t\n"},
      {"read-during-switch", "pt-full", "spawn t\nopen a task-clock target=t\nwork by=t\nread a\n"},
      {"late-sibling-idle", "pt-full", "open a task-clock\nopen b page-faults group=a\n"},
      {"truncated-keeps-running", "pt-full", area_of("a", "intel_pt//") + "ioctl a enable\n", [](R& r) { truncate_at(r, 0); }},
  };
  // clang-format on
  return kCases;
}

class EachDefect : public testing::TestWithParam<const Defect*> {
 protected:
  const Defect& defect() const { return *GetParam(); }

  // The defect's trigger between other steps, on the first kernel that has the defect.
  Doctored triggered(const std::string& before = "", const std::string& after = "") const {
    const auto found = std::ranges::find(trigger_cases(), defect().id, &TriggerCase::id);
    if (found == trigger_cases().end()) throw std::runtime_error("it has no case");
    Doctored run = made_up(found->machine_of, before + found->steps + after);
    found->doctor(run);
    if (!defect().may_be_in(Machine(run.machine)))
      run.machine.kernel =
          std::to_string(defect().since.first) + "." + std::to_string(defect().since.second) + ".0";
    return run;
  }

  bool is_suspected(const Doctored& recording, const Violation& violation) const {
    const Machine machine(recording.machine);
    const pmucheck::Run run(machine, recording.program, recording.transcript);
    std::vector<Violation> violations = {violation};
    name_suspects(Timeline(run), violations);
    return std::ranges::count(KnownDefects(machine).suspects_of(violations.front()), &defect()) !=
           0;
  }

  Violation symptom_at(int step) const {
    const Symptom& symptom = defect().symptoms.front();
    return {std::string(symptom.rule),
            std::string(symptom.clause),
            "kernel",
            "",
            {.left = {.value = std::max<int64_t>(symptom.least_observed, 0), .step = step}}};
  }
};

TEST_P(EachDefect, HidesNeitherALeakNorAWrongCount) {
  const std::string counter = "open c task-clock:u\nread c\nread c\nclose c\n";
  for (Doctored run : {triggered(counter, ""), triggered("", counter)}) {
    run.result("read c").data = {9, 0, 0, 0, 0, 0, 0, 0};
    run.result("read c", 1).data = {1, 0, 0, 0, 0, 0, 0, 0};
    run.transcript.after = {.descriptors = 4, .pinned_pages = 1, .user_charge = 1};
    const Machine machine(run.machine);
    const Judgement judgement = judge(machine, run.program, run.transcript);
    EXPECT_THAT(judgement.triggered, testing::Contains(&defect()));
    for (const char* signature :
         {"read.count-monotonic:decreased:software", "leak.descriptors:descriptors:kernel",
          "leak.mlock-refund:pinned:kernel", "leak.mlock-refund:user-charge:kernel"}) {
      const Violation* violation = judgement.find(signature);
      ASSERT_NE(violation, nullptr) << signature;
      // Those whose symptom this is. Only a second run can tell them apart.
      if (defect().id.ends_with("mapping-charge") && violation->clause == "user-charge") continue;
      EXPECT_THAT(KnownDefects(machine).suspects_of(*violation), testing::IsEmpty()) << signature;
    }
  }
}

TEST_P(EachDefect, ClaimsItsSymptomOnlyAfterItsTrigger) {
  const Doctored run = triggered("work\n", "work\n");
  EXPECT_TRUE(is_suspected(run, symptom_at(static_cast<int>(run.program.steps.size()) - 1)));
  EXPECT_FALSE(is_suspected(run, symptom_at(0)));
  Doctored untriggered = made_up("pt-full", "open a dummy\nwork\n");
  untriggered.machine = run.machine;
  EXPECT_FALSE(is_suspected(untriggered, symptom_at(1)));
}

TEST_P(EachDefect, HasATriggerThatCanBeTakenOut) {
  const Doctored run = triggered("open c task-clock:u\n", "read c\n");
  const Machine machine(run.machine);
  const Program program = without_triggers(machine, run.program, run.transcript,
                                           symptom_at(kNoStep), std::array{&defect()});
  EXPECT_NE(program, run.program);
  EXPECT_EQ(program.steps.front(), run.program.steps.front());
  EXPECT_EQ(program.steps.back(), run.program.steps.back());
  // The late start stays, and the leader's restart after it undoes it.
  if (defect().id == "late-sibling-idle") return;
  EXPECT_THAT(judge(machine, program, {.ending = Ending::kTargetDied}).triggered,
              testing::Not(testing::Contains(&defect())));
}

TEST_P(EachDefect, NamesOnlyRulesThatExist) {
  EXPECT_FALSE(defect().summary.empty() || defect().symptoms.empty());
  for (const Symptom& symptom : defect().symptoms)
    EXPECT_NE(find_rule(symptom.rule), nullptr) << symptom.rule;
}

INSTANTIATE_TEST_SUITE_P(Known, EachDefect,
                         testing::ValuesIn(all_defects().begin(), all_defects().end()),
                         [](const auto& test) {
                           std::string name(test.param->id);
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

bool is_live(const char* id, const char* kernel) {
  Snapshot snapshot;
  snapshot.kernel = kernel;
  return KnownDefects(Machine(snapshot)).has(*find_defect(id));
}

TEST(KnownDefects, ASymptomOfARaceIsNotClaimedWithoutOne) {
  const auto suspects_after = [](const std::string& work) {
    const Doctored made =
        made_up("pt-full", "spawn t\nopen a task-clock target=t\n" + work + "\nread a\n");
    const Machine machine(made.machine);
    const pmucheck::Run run(machine, made.program, made.transcript);
    std::vector<Violation> violations = {
        {"read.times", "enabled-but-not-running", "software", "a", {.left = {.step = 3}}}};
    name_suspects(Timeline(run), violations);
    return violations.front().suspects;
  };
  EXPECT_THAT(suspects_after("work by=t race"), testing::Contains("read-during-switch"));
  EXPECT_THAT(suspects_after("work by=t"), testing::IsEmpty());
}

TEST(KnownDefects, LastUntilTheyAreFixed) {
  for (const char* kernel :
       {"6.12.122", "6.18.2", "7.4.0-rc1-next-20261201", "6.12.0-55.el10.x86_64"})
    EXPECT_TRUE(is_live("late-sibling-idle", kernel)) << kernel;
  EXPECT_FALSE(is_live("late-sibling-idle", "6.1.195"));
  EXPECT_TRUE(is_live("truncated-keeps-running", "6.15.9"));
  EXPECT_FALSE(is_live("truncated-keeps-running", "6.16.0"));
}

TEST(KnownDefects, AProbeShowsAFixOnlyIfItsRuleAppliedAndHeld) {
  const Defect& defect = *find_defect("truncated-keeps-running");
  const auto shows_it = [&](const Doctored& run) {
    return shows_fix(defect, judge(Machine(run.machine), run.program, run.transcript));
  };
  Doctored stall("pt-stall");
  EXPECT_TRUE(fix_probe(defect, Machine(stall.machine)));
  EXPECT_TRUE(fix_probe(defect, Machine(recorded("spe").machine)));
  EXPECT_TRUE(shows_it(stall));
  stall.words("read a", 1)[1] += 1;
  EXPECT_FALSE(shows_it(stall));
  EXPECT_FALSE(shows_it(Doctored("pt-full")));
}

TEST(KnownDefects, ADeathIsNotBlamedOnATriggerThatWasNotSeen) {
  Doctored run = made_up("bts", area_of("a", "intel_bts//") +
                                    "unmap-aux a\nunmap a\nmap a pages=1\nmap-aux a pages=2\n");
  remap_on_the_same_ring(run);
  const Machine machine(run.machine);
  const KnownDefects known(machine);
  const auto death = [&](size_t reported, bool is_thorough) {
    Transcript transcript = run.transcript;
    transcript.ending = Ending::kTargetDied;
    transcript.is_thorough = is_thorough;
    transcript.steps.resize(reported);
    return *judge(machine, run.program, transcript).find("kernel.alive:silent-death:kernel");
  };
  EXPECT_THAT(known.suspects_of(death(0, false)), testing::IsEmpty());
  EXPECT_THAT(known.suspects_to_try(death(0, false)),
              testing::ElementsAre(find_defect("bts-later-area")));
  EXPECT_THAT(known.suspects_to_try(death(2, true)), testing::IsEmpty());
  EXPECT_THAT(known.suspects_of(death(6, true)),
              testing::ElementsAre(find_defect("bts-later-area")));
  EXPECT_TRUE(death(0, false).is_called("kernel.alive:silent-death-with-later-bts-area:kernel"));
}

TEST(KnownDefects, GeneratorsSteerAroundMostLiveTriggers) {
  const Machine machine(recorded("pt-full").machine);
  const auto count_triggers = [&](const KnownDefects& avoided) {
    size_t count = 0;
    for (uint64_t index = 0; index < 600; ++index) {
      const Program program =
          generate(machine, covered_pmus(machine), 1, index, kManyMoves, avoided).program;
      count += std::ranges::count_if(
          judge(machine, program, {.ending = Ending::kTargetDied}).triggered,
          [&](const Defect* defect) { return defect->is_avoided && defect->may_be_in(machine); });
    }
    return count;
  };
  const size_t steered = count_triggers(KnownDefects(machine));
  EXPECT_GT(steered, 0U);
  EXPECT_LT(steered * 3, count_triggers({}));
}

}  // namespace
}  // namespace pmucheck
