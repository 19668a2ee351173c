// Every rule holds on a transcript from the lab, and is tripped once that transcript is doctored.
#include <poll.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <random>

#include "abi/model_abi.h"
#include "program/admission.h"
#include "properties/judge.h"
#include "properties/state/run.h"
#include "tests/properties/doctor.h"

namespace pmucheck {
namespace {

struct Trip {
  const char* signature;  // Its start.
  const char* recording;
  void (*doctor)(Doctored&);
};

using D = Doctored;

// clang-format off
const Trip kTrips[] = {
    {"probe.open", "probes", [](D& d) { d.answer("open m", 0); }},
    {"probe.transparent:wrong-answer", "probes", [](D& d) { d.words("call")[0] = 1; }},
    {"probe.transparent:stale-memory", "probes", [](D& d) { d.words("call")[3] = 40; }},
    {"probe.transparent:counter-not-raised", "probes", [](D& d) { d.result("call").value = 0; }},
    {"probe.transparent:counter-left-raised", "probes", [](D& d) { d.result("call", 1).value = 1; }},
    {"bpf.attach", "probes", [](D& d) { d.answer("ioctl a set-bpf does=pass", 0); }},
    {"bpf.attach:program-left", "probes", [](D& d) { d.result("ioctl a query-bpf", 1).value = 1; }},
    {"bpf.steers", "probes", [](D& d) { d.operation<op::SetBpf>("ioctl a set-bpf does=pass", 1).does = op::SetBpf::kDrop; }},
    {"sysctl.callchain-limits", "throttle", [](D& d) { d.answer("set max-stack=3", 0); }},
    {"sample.throttled:never-throttled", "throttle", [](D& d) { d.header(PERF_RECORD_THROTTLE).type = PERF_RECORD_UNTHROTTLE; }},
    {"read.time-spent:enabled-too-short", "throttle", [](D& d) { d.result("linger").value *= 100; }},
    {"read.time-spent:enabled-too-long", "throttle", [](D& d) { d.words("expect a")[1] *= 100; }},
    {"data.starts-blank:data-ring", "throttle", [](D& d) { d.ring("map a").bytes_at_first = 9; }},
    {"ioctl.period:not-zero", "throttle", [](D& d) { d.result("ioctl a period").result = 1; }},
    {"user.expectation:result", "throttle", [](D& d) { d.step("ioctl a enable").expected.error = EBUSY; }},
    {"user.expectation:count", "throttle", [](D& d) { d.step("expect a").expected = {.least = 0, .most = 1}; }},
    {"user.expectation:step-skipped", "throttle", [](D& d) { d.result("expect a").ran = false; }},
    {"open.valid:valid-call-refused", "counters", [](D& d) { d.answer("open c", EINVAL); }},
    {"race.one-order:map-against-set-output", "race", [](D& d) { d.answer("map b", 0); d.answer("ioctl b set-output", 0); }},
    {"race.enable-after-truncation:switched-off", "race-truncation", [](D& d) { d.words("read a", 2)[1] = d.words("read a", 1)[1]; }},
    {"sysfs.show:changed", "cs-settings", [](D& d) { d.result("show file=\"pmu").data[0] = 'x'; }},
    {"sysfs.show:not-text", "cs-settings", [](D& d) { d.result("show file=\"pmu").data[0] = 0; }},
    {"sysfs.show:ends-in-zeros", "cs-settings", [](D& d) { d.result("show file=\"pmu").data.push_back(0); }},
    {"sysfs.show:refused", "cs-settings", [](D& d) { d.answer("show file=\"pmu", EINVAL); }},
    {"cs.read-back:cntrldvr", "cs-settings", [](D& d) { d.result("show file=\"coresight/etm1/cntrldvr").data[2] = '3'; }},
    {"cs.read-back:past-the-last", "cs-settings", [](D& d) { d.answer("store file=\"coresight/etm1/cntr_idx", 0, 1); }},
    {"cs.trace-ids:shared", "cs-settings", [](D& d) { d.result("show", 1).data = d.result("show").data; }},
    {"cs.trace-ids:changed", "cs-settings", [](D& d) { d.result("show", 2).data[3] = '7'; }},
    {"cs.sysfs-session:no-sink", "cs-session", [](D& d) { d.answer("store", 0); }},
    {"cs.sysfs-session:source-switch", "cs-session", [](D& d) { d.result("show").data[0] = '0'; }},
    {"cs.sink-dump:no-trace", "cs-session", [](D& d) { d.answer("dump", 0); }},
    {"cs.sink-dump:partial-frame", "cs-session", [](D& d) { d.result("dump", 1).data.pop_back(); }},
    {"cs.sink-dump:loops-lost", "cs-session", [](D& d) { d.result("dump", 1).data.clear(); }},
    {"cs.sink-dump:more-than-was-run", "cs-session", [](D& d) { d.step("work") = {op::Sleep{}}; }},
    {"cs.at-rest", "cs-session", [](D& d) { d.transcript.teardown_facts = {{.type = PMUCHECK_FACT_LEFT, .count = PMUCHECK_LEFT_IN_USE, .payload = {'x'}}}; }},
    {"cs.all-returned", "cs-session", [](D& d) { d.transcript.teardown_facts = {{.type = PMUCHECK_FACT_LEFT, .count = PMUCHECK_LEFT_COUNTED, .payload = {'x'}}}; }},
    {"cs.all-returned:runtime-pm-underflow", "cs-session", [](D& d) { d.transcript.kernel_log = {"<4>coresight-cti b00c000.cti: Runtime PM usage count underflow!"}; }},
    {"open.attr-size:below-first-version", "refusals", [](D& d) { d.answer("open size", EINVAL); }},
    {"open.attr-size:own-size-not-stored", "refusals", [](D& d) { d.result("open size").value = 63; }},
    {"open.bad-fields:sigtrap-alone", "refusals", [](D& d) { d.answer("open field", 0); }},
    {"open.bad-target:missing-task", "refusals", [](D& d) { d.answer("open task", EINVAL); }},
    {"open.unknown-type", "refusals", [](D& d) { d.answer("open type", EINVAL); }},
    {"open.exclusive-pmu:same-context", "refusals", [](D& d) { d.answer("open busy", 0); }},
    {"priv.paranoid:kernel", "refusals", [](D& d) { d.answer("open root", 0); }},
    {"pt.config:branch-without-pt", "refusals", [](D& d) { d.answer("open config", EBUSY); }},
    {"group.join-rules:pinned", "refusals", [](D& d) { d.answer("open pin", 0); }},
    {"group.mixed-pmu", "spe", [](D& d) { d.answer("open c", EINVAL); }},
    {"group.aux-gates-siblings:ran-after-failed-start", "spe-no-room", [](D& d) { d.words("read a", 1)[1] += 1; }},
    {"rec.sample-fields:register-abi", "skid", [](D& d) { d.open("a").attr.exclude_kernel = 0; }},
    {"group.aux-gates-siblings", "refusals", [](D& d) { d.words("read gated")[0] = 5; }},
    {"group.sibling-starts", "counters", [](D& d) { d.words("read late")[1] = 0; }},
    {"group.aux-sample:no-such-leader", "refusals", [](D& d) { d.answer("open lone", 0); }},
    {"group.aux-sample:oversized", "pt-snapshot", [](D& d) { d.open("s").attr.aux_sample_size = 8; }},
    {"system.refusals:sampling", "system", [](D& d) { d.answer("open sampler", 0); }},
    {"system.refusals:exclusion", "system", [](D& d) { d.open("a").attr.exclude_kernel = 1; }},
    {"system.refusals:task-event", "system", [](D& d) { d.open("a").target = ""; }},
    {"system.listed-events", "system-open", [](D& d) { d.answer("open a", EINVAL); }},
    {"system.sysfs:bad-format", "system-open", [](D& d) { d.machine.files[kPmuDirectory + "/acme/format/port"] = "config:9-8"; }},
    {"system.sysfs:fields-overlap", "system-open", [](D& d) { d.machine.files[kPmuDirectory + "/acme/format/port"] = "config:7-9"; }},
    {"system.sysfs:unknown-field", "system-open", [](D& d) { d.machine.files[kPmuDirectory + "/acme/events/odd"] = "port=1"; }},
    {"system.sysfs:bad-value", "system-open", [](D& d) { d.machine.files[kPmuDirectory + "/acme/events/odd"] = "event=0x100"; }},
    {"system.sysfs:fields-clash", "system-open", [](D& d) { d.machine.files[kPmuDirectory + "/acme/events/odd"] = "event=1,config=2"; }},
    {"system.sysfs:bad-cpumask", "system-open", [](D& d) { d.machine.files[kPmuDirectory + "/acme/cpumask"] = "-1"; }},
    {"system.groups", "system", [](D& d) { d.words("read a")[2] = 0; }},
    {"system.counts:too-low", "system", [](D& d) { d.words("read a", 1)[0] -= uint64_t{1} << 32; }},
    {"system.counts:too-high", "system", [](D& d) { d.words("read a")[0] += 1; }},
    {"system.counts:too-low:acme", "system", [](D& d) { auto& facts = d.result("work").facts; const auto told = facts; facts.insert(facts.end(), told.begin(), told.end()); }},
    {"system.counts:jumps", "system", [](D& d) { d.machine.models_take_requests = false; d.step("work effect") = {op::Work{}}; d.words("read a", 1)[0] += uint64_t{1} << 48; }},
    {"system.hotplug:offline-cpu-stays", "system", [](D& d) { d.result("offline").census->cpumasks["acme"] = "0"; }},
    {"system.hotplug:no-heir", "system", [](D& d) { d.result("offline").census->cpumasks["acme"] = ""; }},
    {"system.hotplug:several-heirs", "system", [](D& d) { d.result("offline").census->cpumasks["acme"] = "1-2"; }},
    {"system.hotplug:other-size-when-all-are-back", "system", [](D& d) { d.result("online").census->cpumasks["acme"] = "0-1"; }},
    {"life.calls:bind-fails", "system", [](D& d) { d.answer("bind", EBUSY, 1); }},
    {"life.calls:unloaded-under-events", "system", [](D& d) { d.answer("unload", 0); }},
    {"life.pmus:pmu-left", "system", [](D& d) { d.result("unbind").census->missing.clear(); }},
    {"life.pmus:pmu-not-back", "system", [](D& d) { d.result("bind", 1).census->missing = {"acme"}; }},
    {"life.leftovers:interrupts-after-failed-probe", "system", [](D& d) { ++d.result("bind").census->held["interrupts"]; }},
    {"life.leftovers:references-after-removal", "system", [](D& d) { ++d.result("unbind", 1).census->held["references"]; }},
    {"counter.count:too-low", "pmuv3", [](D& d) { d.words("read a")[0] -= 1; }},
    {"counter.count:too-high", "pmuv3", [](D& d) { d.words("read a")[0] += 1; }},
    {"counter.total:counts-lost", "pebs", [](D& d) { d.result("work").facts.push_back({.type = PMUCHECK_FACT_COUNTED, .entry = 1}); }},
    {"counter.periods:too-few-samples", "pebs", [](D& d) { d.open("a").attr.sample_period = 8000; }},
    {"counter.periods:too-many-samples", "pebs", [](D& d) { d.open("a").attr.sample_period = 20'000; }},
    {"counter.periods:other-period", "pebs", [](D& d) { d.sample()[1] += 1; }},
    {"counter.rdpmc:above-read", "pmuv3", [](D& d) { d.result("rdpmc").value += 1; }},
    {"counter.rdpmc:below-read", "pmuv3", [](D& d) { d.result("rdpmc").value -= 1; }},
    {"counter.rdpmc:offered-and-refused", "pmuv3", [](D& d) { d.answer("rdpmc", EPERM); }},
    {"counter.rdpmc:allowed-without-an-event", "pebs", [](D& d) { d.answer("bare-rdpmc", 0); }},
    {"counter.scheduling:accepted-group-waited", "pmuv3", [](D& d) { d.words("read a")[2] /= 2; }},
    {"counter.topdown:too-few", "topdown", [](D& d) { d.words("read a")[2] = 0; }},
    {"counter.topdown:too-many", "topdown", [](D& d) { d.words("read a")[2] *= 2; }},
    {"sample.precise:ip", "pebs", [](D& d) { d.sample()[0] += 1; }},
    {"sample.precise:records-lost", "pebs", [](D& d) { d.step("unmap a") = d.step("close a") = {op::Sleep{}}; d.result("work").facts.push_back(d.result("work").facts[0]); }},
    {"sample.user-only:skid", "pebs", [](D& d) { d.sample()[0] = 0xffffffff81000000; }},
    {"sample.branch-stack:kernel-address", "pebs", [](D& d) { d.sample()[3] = 0xffffffff81000000; }},
    {"sample.branch-stack:impossible-branch", "pebs", [](D& d) { d.sample()[4] += 1; }},
    {"sample.branch-stack:not-filtered", "pebs", [](D& d) { d.open("a").attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY_CALL; }},
    {"sample.branch-stack:newest", "pebs", [](D& d) { d.sample()[3] = d.sample()[4] = 4096; }},
    {"data.mmap-shape:not-a-power-of-two", "refusals", [](D& d) { d.answer("map a pages=3", ENOMEM); }},
    {"data.mmap-shape:data-size", "pt-full", [](D& d) { d.ring("map a").data_size *= 2; }},
    {"data.inherit-mmap", "refusals", [](D& d) { d.answer("map heir", EPERM); }},
    {"data.head-monotonic:moved-back", "pt-full", [](D& d) { d.ring("sleep").data_head = 0; }},
    {"data.no-overrun:head-past-tail", "pt-full", [](D& d) { d.ring("sleep").data_head += 4096; }},
    {"data.no-overrun:unread-changed", "pt-full", [](D& d) { d.ring("sleep").unread_data_digest ^= 1; }},
    {"aux.mmap-shape:other-size-announced", "refusals", [](D& d) { d.answer("map-aux a", ENOMEM); }},
    {"aux.head-monotonic", "pt-full", [](D& d) { d.ring("sleep").aux_head -= 1; }},
    {"aux.snapshot-head:record-disagrees", "pt-snapshot", [](D& d) { d.ring("ioctl a disable").aux_head += 1; }},
    {"aux.no-overrun:head-past-tail", "pt-full", [](D& d) { d.ring("work").aux_head = 1 << 20; }},
    {"aux.no-overrun:unread-changed", "pt-full", [](D& d) { d.ring("sleep").unread_aux_digest ^= 1; }},
    {"aux.record-tiling:gap", "pt-full", [](D& d) { d.aux_record().offset += 1; }},
    {"aux.record-tiling:head-without-record", "pt-full", [](D& d) { d.aux_record().size -= 1; }},
    {"aux.record-flags", "pt-full", [](D& d) { d.aux_record().flags |= PERF_AUX_FLAG_OVERWRITE; }},
    {"aux.quiescent:bytes-changed", "pt-snapshot", [](D& d) { d.ring("drain").unread_aux_digest ^= 1; }},
    {"aux.truncated-stops", "pt-stall", [](D& d) { d.words("read a", 1)[1] += 1; }},
    {"aux.resume", "pt-stall", [](D& d) { d.freeze_aux_head("ioctl a enable", 1); }},
    {"aux.unmap-live:valid-call-refused", "pt-restart", [](D& d) { d.answer("unmap-aux", EBUSY); }},
    {"aux.unmap-live:no-progress-in-later-area", "pt-restart", [](D& d) { d.freeze_aux_head("ioctl a enable", 2); }},
    {"partial.aux-before-buffer", "pt-restart", [](D& d) { d.transcript.steps.resize(d.index_of("ioctl a enable", 1)); d.freeze_aux_head("ioctl a enable"); }},
    {"partial.failed-call:valid-call-refused", "refusals", [](D& d) { d.answer("map a pages=1", EINVAL); }},
    {"partial.failed-call:descriptor-left", "refusals", [](D& d) { ++*d.result("open type").holdings.descriptors; }},
    {"partial.failed-call:mapping-left", "refusals", [](D& d) { ++*d.result("map-aux a").holdings.perf_mappings; }},
    {"partial.failed-call:charge-left", "refusals", [](D& d) { ++*d.result("map-aux a").holdings.pinned_pages; }},
    {"ioctl.enable-disable:counts-while-off", "counters", [](D& d) { d.words("read c", 2)[0] += 1; }},
    {"ioctl.enable-disable:unknown-command", "refusals", [](D& d) { d.answer("ioctl a unknown", 0); }},
    {"ioctl.reset:count-remains", "counters", [](D& d) { d.words("read c", 3)[0] = 1; }},
    {"ioctl.refresh", "refusals", [](D& d) { d.answer("ioctl a refresh", 0); }},
    {"ioctl.period", "refusals", [](D& d) { d.answer("ioctl a period", 0); }},
    {"ioctl.set-output", "refusals", [](D& d) { d.answer("ioctl a set-output", EBADF); }},
    {"ioctl.set-filter", "refusals", [](D& d) { d.answer("ioctl a set-filter", 0); }},
    {"ioctl.pause-output", "refusals", [](D& d) { d.answer("ioctl a pause-output", 0); }},
    {"read.layout:size", "counters", [](D& d) { d.result("read c").result += 8; }},
    {"read.layout:member-id", "counters", [](D& d) { d.words("read c")[3] += 1; }},
    {"read.times:running-above-enabled", "counters", [](D& d) { d.words("read c")[2] += 1; }},
    {"read.count-monotonic:decreased", "counters", [](D& d) { d.words("read c", 1)[0] = 1; }},
    {"read.count-advances:count-stood-still:core", "spe", [](D& d) { d.words("read c")[0] = 0; }},
    {"rec.framing:bad-size", "pt-full", [](D& d) { d.header(PERF_RECORD_AUX).size = 4; }},
    {"rec.framing:sample-layout", "counters", [](D& d) { d.open("b").attr.sample_type |= PERF_SAMPLE_TIME; }},
    {"rec.sample-owner:other-thread", "counters", [](D& d) { d.result("spawn t").value += 1; }},
    {"rec.sample-owner:other-function", "counters", [](D& d) { d.body<uint64_t>(PERF_RECORD_SAMPLE) += PMUCHECK_WORK_STRIDE; }},
    {"rec.sample-owner:outside-the-workload", "counters", [](D& d) { d.body<uint64_t>(PERF_RECORD_SAMPLE) = 1; }},
    {"rec.sample-count:hits-missing", "counters", [](D& d) { d.words("read b")[0] -= 1; }},
    {"rec.sample-count:samples-differ", "counters", [](D& d) { d.header(PERF_RECORD_SAMPLE).type = 99; }},
    {"rec.itrace-start", "pt-full", [](D& d) { d.header(PERF_RECORD_ITRACE_START).type = 99; }},
    {"rec.side-band", "counters", [](D& d) { d.ring("map b").records[0] = 99; }},
    {"poll.hup:without-a-ring", "refusals", [](D& d) { d.result("poll").value = 0; }},
    {"poll.in:after-truncation", "pt-stall", [](D& d) { d.result("poll").value = POLLIN; }},
    {"leak.descriptors:descriptors", "pt-full", [](D& d) { ++*d.transcript.after.descriptors; }},
    {"leak.descriptors:mappings", "pt-full", [](D& d) { ++*d.transcript.after.perf_mappings; }},
    {"leak.mlock-charge:wrong-split-after-second-mapping", "pt-full", [](D& d) { ++*d.result("map-aux").holdings.pinned_pages; d.step("unmap-aux") = d.step("map-aux"); }},
    {"leak.mlock-charge:wrong-split", "pt-full", [](D& d) { ++*d.result("map-aux").holdings.pinned_pages; }},
    {"leak.mlock-refund:pinned", "pt-full", [](D& d) { ++*d.transcript.after.pinned_pages; }},
    {"leak.mlock-refund:user-charge", "pt-full", [](D& d) { ++*d.transcript.after.user_charge; }},
    {"leak.last-ref:valid-call-refused", "pt-full", [](D& d) { d.answer("open b", EBUSY); }},
    {"leak.last-ref:cpu-wide-open-busy", "pt-full", [](D& d) { d.transcript.claims.back().error = EBUSY; }},
    {"kernel.log-clean:warning-in-f", "pt-full", [](D& d) { d.transcript.kernel_log = {"<4>WARNING: CPU: 0 PID: 1 at a.c:1 f+0x1/0x2"}; }},
    {"kernel.log-clean:error-bad-state", "pt-full", [](D& d) { d.transcript.kernel_log = {"<3>bad state 17"}; }},
    {"kernel.alive:hang", "pt-full", [](D& d) { d.transcript.ending = Ending::kHung; }},
    {"open.valid:not-an-event", "limit", [](D& d) { d.result("open a").value = 0; }},
    {"open.breakpoint-slots:slot-not-freed", "misuse", [](D& d) { d.words("crowd")[0] = ENOSPC; }},
    {"open.breakpoint-slots:never-full", "misuse", [](D& d) { d.answer("crowd", 0); }},
    {"group.join-rules:group-size", "lives", [](D& d) { d.result("crowd").value += 1; }},
    {"group.aux-output", "misuse", [](D& d) { d.answer("open output", EINVAL); }},
    {"group.aux-pause:no-such-leader", "misuse", [](D& d) { d.answer("open pause", EBUSY); }},
    {"group.leader-close:sibling-died", "lives", [](D& d) { d.result("read orphan").result = 0; }},
    {"data.no-split:split", "misuse", [](D& d) { d.answer("reshape", 0); }},
    {"data.read-only", "misuse", [](D& d) { d.answer("poke", 0); }},
    {"ioctl.modify-attr:no-breakpoint", "misuse", [](D& d) { d.answer("ioctl m modify", EINVAL); }},
    {"ioctl.bad-argument:pointer", "misuse", [](D& d) { d.answer("ioctl m bad-argument", 0); }},
    {"ioctl.refresh:never-stopped", "limit", [](D& d) { d.words("read a")[0] = 10; }},
    {"ioctl.refresh:stopped-early", "limit", [](D& d) { d.words("read a")[0] = 2; }},
    {"ioctl.pause-output:written-while-paused", "signals", [](D& d) { d.operation<op::PauseOutput>("ioctl a pause-output value=0").value = 1; }},
    {"ioctl.enable-disable:records-while-off", "signals", [](D& d) { d.step("ioctl a enable").operation = op::Disable{"a"}; }},
    {"read.layout:childs-group-differs", "lives", [](D& d) { d.answer("read heir", 0); }},
    {"read.count-known:missing", "lives", [](D& d) { d.words("read narrow")[0] = 7; }},
    {"exec.enables", "lives", [](D& d) { d.words("read a")[1] = 0; }},
    {"poll.hup:after-its-task", "lives", [](D& d) { d.result("poll").value = 0; }},
    {"poll.wakes:after-sample", "signals", [](D& d) { d.result("wait").value = 0; }},
    {"signal.io:after-sample", "signals", [](D& d) { d.result("work").signals.pop_back(); }},
    {"signal.trap:missing", "signals", [](D& d) { d.result("work", 2).signals.clear(); }},
    {"signal.trap:code", "signals", [](D& d) { d.result("work", 2).signals.front().code = 0; }},
    {"signal.trap:data", "signals", [](D& d) { d.open("a").attr.sig_data = 8; }},
    {"rec.lost:uncounted", "signals", [](D& d) { d.words("read a", 1)[1] += 1; }},
    {"rec.lost:untold", "signals", [](D& d) { d.body<std::array<uint64_t, 2>>(PERF_RECORD_LOST)[1] = 2; }},
    {"rec.requested:type-3", "lives", [](D& d) { d.open("a").attr.comm = 0; }},
    {"rec.side-band:no-exit-record", "lives", [](D& d) { d.header(PERF_RECORD_EXIT).type = 99; }},
    {"rec.side-band-fields:layout-of-type-3", "lives", [](D& d) { d.open("a").attr.sample_id_all = 0; }},
    {"rec.side-band-fields:other-process", "lives", [](D& d) { d.body<uint32_t>(PERF_RECORD_COMM) += 1; }},
    {"rec.sample-fields:address", "signals", [](D& d) { d.transcript.data_address += 8; }},
    {"rec.sample-fields:period", "signals", [](D& d) { d.body<std::array<uint64_t, 3>>(PERF_RECORD_SAMPLE)[2] = 2; }},
    {"rec.sample-fields:excluded-kernel", "signals", [](D& d) { d.header(PERF_RECORD_SAMPLE).misc = PERF_RECORD_MISC_KERNEL; }},
    {"relation.retry", "misuse", [](D& d) { d.answer("open again", ENOSPC); }},
    {"relation.order", "misuse", [](D& d) { d.transcript.steps.resize(d.index_of("close last")); d.answer("open last", EBUSY); }},
    {"relation.routes", "lives", [](D& d) { d.words("read narrow")[0] = 9; }},
    {"priv.memlock:past-the-limit", "misuse", [](D& d) { d.answer("map m pages=512", EAGAIN); }},
    {"partial.alloc-failure:wrong-errno-from-map", "misuse", [](D& d) { d.answer("map m pages=2", EINVAL); }},
    {"partial.alloc-failure:valid-call-refused", "misuse", [](D& d) { d.answer("map m pages=2", EBUSY, 1); }},
    {"leak.kernel-memory:grows-in-f", "limit", [](D& d) { d.transcript.memory = {{{"f", 1}}, {{"f", 4}}, {{"f", 7}}}; }},
    {"leak.kernel-memory:kmemleak", "limit", [](D& d) { d.transcript.kmemleak = {"unreferenced object"}; }},
    {"leak.last-ref:breakpoint-slots", "limit", [](D& d) { --*d.transcript.after.breakpoint_slots; }},
    {"leak.last-ref:callchain-buffers", "limit", [](D& d) { d.transcript.before.callchain_buffers = 0; d.transcript.after.callchain_buffers = 1; }},
    {"leak.last-ref:filter-file", "limit", [](D& d) { d.transcript.before.filter_file = 0; d.transcript.after.filter_file = 1; }},
    {"open.breakpoint-slots:slot-count", "misuse", [](D& d) { d.result("crowd").value -= 1; }},
    {"relation.times:less-time", "twins", [](D& d) { d.words("read wide")[1] = d.words("read wide")[2] = 1; }},
    {"read.times:enabled-but-not-running", "twins", [](D& d) { d.words("read narrow")[2] -= 1; }},
    {"data.control-page:size", "twins", [](D& d) { d.ring("map wide").page->size = 0; }},
    {"data.control-page:capabilities", "twins", [](D& d) { d.ring("map wide").page->capabilities ^= 2; }},
    {"data.control-page:time-ahead", "twins", [](D& d) { d.ring("map wide").page->time_enabled = d.words("read wide")[1] + 1; }},
    {"data.control-page:count-ahead", "twins", [](D& d) { d.ring("map wide").page->offset = d.words("read wide")[0] + 1; }},
    {"rec.sample-count:no-sample", "counters", [](D& d) { for (int sample = 0; sample < 5; ++sample) d.header(PERF_RECORD_SAMPLE).type = 99; }},
    {"rec.sample-fields:data-source", "store", [](D& d) { d.body<uint64_t>(PERF_RECORD_SAMPLE) = 0; }},
    {"rec.sample-fields:page-unknown", "store", [](D& d) { d.body<std::array<uint64_t, 2>>(PERF_RECORD_SAMPLE)[1] = 0; }},
    {"signal.io:limit-without-hangup", "store", [](D& d) { d.result("work").signals.front().code = POLL_IN; }},
    {"trace.decodes", "bts", [](D& d) { d.ring("ioctl a disable").aux[7] = 0x55; }},
    {"trace.workload-present:absent", "pt-full", [](D& d) { d.transcript.workload_address += 4096; }},
    {"trace.loss-explained", "bts", [](D& d) { d.result("work").value += 1; }},
    {"trace.instruction-count:more-than-was-run", "cs-etr", [](D& d) { d.result("work").value -= 1; }},
    {"trace.right-thread:other-function", "cs-trbe", [](D& d) { d.operation<op::Work>("work").function = 5; }},
    {"trace.right-thread:other-context-id", "cs-etr", [](D& d) { d.transcript.tid += 1; }},
    {"trace.switched-off:timestamps", "pt-full", [](D& d) { d.open("a").event.terms.clear(); }},
    {"trace.switched-off:user-addresses", "spe", [](D& d) { d.open("a").attr.exclude_user = 1; }},
    {"trace.switched-on:cycle-counts", "pt-full", [](D& d) { d.open("a").event.terms.push_back({"cyc"}); }},
    {"trace.address-filter:other-function", "pt-full", [](D& d) { d.operation<op::SetFilter>("ioctl a set-filter").filter = "filter {work2}"; }},
    {"model.register-use:x-with-aux-pause:cs_etm", "cs-etr", [](D& d) { auto& last = (d.step("ioctl a disable") = d.step("open a")).get<op::Open>(); last.name = "b"; last.attr.aux_pause = 1; ModelFact& fact = d.result("work").facts.at(0); fact.type = PMUCHECK_FACT_FORBIDDEN; fact.payload = {'x'}; }},
    {"model.register-use:bad-write:intel_pt", "pt-full", [](D& d) { d.result("sleep").facts = {{.type = PMUCHECK_FACT_FORBIDDEN, .payload = {'b', 'a', 'd', ' ', 'w', 'r', 'i', 't', 'e'}}}; }},
    {"model.bytes-delivered:bytes-differ", "pt-full", [](D& d) { d.result("work").facts.front().payload[0] ^= 0x80; }},
    {"model.bytes-delivered:snapshot-differs", "pt-snapshot", [](D& d) { d.ring("drain").aux[1] ^= 1; }},
    {"model.loops-delivered", "cs-etr", [](D& d) { d.result("work").facts.back().count += 1; }},
    {"bts.shape:partial-record", "bts", [](D& d) { d.aux_record().size -= 8; }},
    {"spe.open:frequency", "spe", [](D& d) { d.answer("open f", EOPNOTSUPP); }},
    {"spe.buffer:one-page", "spe", [](D& d) { d.answer("map-aux a pages=1", EINVAL); }},
    {"spe.buffer:loss-without-truncated", "spe", [](D& d) { d.aux_record().flags |= PERF_AUX_FLAG_PARTIAL; }},
    {"spe.min-latency", "spe", [](D& d) { d.open("a").event.terms = {{"min_latency", 300}}; }},
    {"cs.late-errors:no-path", "cs-trbe", [](D& d) { d.answer("map-aux far", EINVAL); }},
    {"cs.shared-sink:partial-frame-via-tmc_etr", "cs-etr", [](D& d) { d.aux_record().size += 4; d.ring("ioctl a disable").aux_head += 4; }},
    {"cs.trbe:format-flag-via-shared-tmc_etf-beside-other-sink:cs_etm", "cs-etr", [](D& d) { d.step("work") = program_of("open b cs_etm/@tmc_etr0/ disabled cpu=1\n").steps[0]; d.step("open a") = program_of("open a cs_etm/@tmc_etf0/ disabled cpu=0\n").steps[0]; d.aux_record().flags = kAuxFlagRawFormat; }},
    {"cs.sinks-listed", "cs-etr", [](D& d) { d.machine.files.erase(kPmuDirectory + "/cs_etm/sinks/etb0"); }},
    {"cs.trbe:format-flag", "cs-trbe", [](D& d) { d.aux_record().flags = 0; }},
};
// clang-format on

// Doctored records would otherwise also show as unread records that changed.
void refresh_data_digests(Doctored& recording) {
  std::map<std::string, Bytes> streams;
  for (StepResult& step : recording.transcript.steps) {
    for (RingView& ring : step.rings) {
      Bytes& stream = streams[ring.event];
      if (ring.data_tail == 0) ring.unread_data_digest = digest(stream);
      stream.insert(stream.end(), ring.records.begin(), ring.records.end());
    }
  }
}

std::vector<std::string> signatures_in(const Recording& recording) {
  std::vector<std::string> signatures;
  for (const Violation& violation :
       judge(Machine(recording.machine), recording.program, recording.transcript).violations) {
    signatures.push_back(violation.signature());
  }
  return signatures;
}

// With the former signatures too.
std::vector<std::string> names_in(const Recording& recording) {
  std::vector<std::string> names;
  for (const Violation& violation :
       judge(Machine(recording.machine), recording.program, recording.transcript).violations) {
    names.push_back(violation.signature());
    names.insert(names.end(), violation.former_signatures.begin(),
                 violation.former_signatures.end());
  }
  return names;
}

std::vector<std::string_view> abstentions_of(std::string_view rule, const Recording& recording) {
  std::vector<std::string_view> reasons;
  for (const Abstention& abstention :
       judge(Machine(recording.machine), recording.program, recording.transcript).abstentions) {
    if (abstention.rule->id == rule) reasons.push_back(abstention.reason);
  }
  return reasons;
}

std::string rule_of(const Trip& trip) {
  return std::string(trip.signature, std::strcspn(trip.signature, ":"));
}

class Rules : public testing::TestWithParam<size_t> {};

TEST_P(Rules, HoldsThenTrips) {
  const Trip& trip = kTrips[GetParam()];
  Doctored recording(trip.recording);
  EXPECT_THAT(signatures_in(recording), testing::IsEmpty());
  EXPECT_TRUE(judge(Machine(recording.machine), recording.program, recording.transcript)
                  .has_applied(rule_of(trip)));
  trip.doctor(recording);
  if (rule_of(trip) != "data.no-overrun") refresh_data_digests(recording);
  EXPECT_THAT(names_in(recording), testing::Contains(testing::StartsWith(trip.signature)));
}

INSTANTIATE_TEST_SUITE_P(Doctored, Rules, testing::Range(size_t{0}, std::size(kTrips)),
                         [](const auto& test) {
                           std::string name = kTrips[test.param].signature;
                           std::ranges::replace_if(
                               name, [](unsigned char letter) { return std::isalnum(letter) == 0; },
                               '_');
                           return name;
                         });

TEST(Catalogue, EveryRuleHasATripAndAFullEntry) {
  for (const Rule* rule : all_rules()) {
    EXPECT_NE(std::ranges::count(kTrips, rule->id, rule_of), 0) << rule->id;
    EXPECT_FALSE(rule->statement.empty() || rule->exceptions.empty() || rule->source.empty())
        << rule->id;
  }
}

TEST(Judge, ABusyMachineIsNoFinding) {
  Doctored recording("pt-full");
  recording.machine.emulated = false;
  recording.machine.tier = Tier::kSystem;
  recording.answer("open b", EBUSY);
  recording.transcript.claims.back().error = EBUSY;
  recording.transcript.kernel_log = {"<4>WARNING: CPU: 0 PID: 9 at net/x.c:1 poll_queue+0x1/0x2",
                                     "<4>Comm: someone"};
  EXPECT_THAT(signatures_in(recording), testing::IsEmpty());
}

TEST(Judge, AClockThatOnlyTicksMayStandStill) {
  Doctored recording("twins");
  for (StepResult& step : recording.transcript.steps) {
    for (RingView& ring : step.rings) ring.page.reset();
  }
  for (const char* read : {"read narrow", "read wide"}) std::fill_n(recording.words(read), 3, 0);
  EXPECT_THAT(signatures_in(recording),
              testing::Contains(testing::StartsWith("read.count-advances")));
  recording.machine.clock_is_coarse = true;
  EXPECT_THAT(signatures_in(recording), testing::IsEmpty());
}

TEST(Judge, AClockThatOnlyTicksDoesNotClearATruncatedEvent) {
  Doctored recording("pt-stall");
  const auto applied = [&] {
    return judge(Machine(recording.machine), recording.program, recording.transcript)
        .has_applied("aux.truncated-stops");
  };
  EXPECT_TRUE(applied());
  recording.machine.clock_is_coarse = true;
  EXPECT_FALSE(applied());
}

TEST(Judge, ASecondMappingIsNamedEvenPastARace) {
  Doctored recording("pt-full");
  recording.step("work").race = true;
  ++*recording.transcript.after.user_charge;
  EXPECT_THAT(signatures_in(recording),
              testing::ElementsAre("leak.mlock-refund:user-charge:kernel"));
  recording.step("unmap-aux") = recording.step("map-aux");
  EXPECT_THAT(names_in(recording),
              testing::Contains("leak.mlock-refund:user-charge-after-second-mapping:kernel"));
}

TEST(Judge, OnlyAFlagExcusesASnapshotThatAFaultOverwrote) {
  Doctored recording("cs-fault");
  EXPECT_THAT(signatures_in(recording), testing::IsEmpty());
  Bytes& records = recording.ring("work", 1).records;
  reinterpret_cast<AuxRecord*>(records.data() + records.size())[-1].flags &=
      ~PERF_AUX_FLAG_TRUNCATED;
  refresh_data_digests(recording);
  EXPECT_THAT(signatures_in(recording), testing::Contains(testing::StartsWith("trace.decodes")));
}

TEST(Judge, AChangePastAShortAttrIsNone) {
  Doctored recording("signals");
  recording.open("a").attr.sig_data = 0;
  for (StepResult& step : recording.transcript.steps) {
    for (Signal& signal : step.signals) signal.data = 0;
  }
  recording.step("ioctl a enable").operation = op::Modify{"a", op::Modify::kSignalData};
  EXPECT_THAT(signatures_in(recording), testing::ElementsAre("signal.trap:data:kernel"));
  recording.open("a").attr_size = PERF_ATTR_SIZE_VER5;
  EXPECT_THAT(signatures_in(recording), testing::IsEmpty());
}

TEST(Judge, OnlyAFaultExcusesASignalWithoutItsInfo) {
  Doctored recording("signals");
  recording.result("work", 2).signals.front().code = SI_USER;
  EXPECT_THAT(signatures_in(recording), testing::ElementsAre("signal.trap:code:kernel"));
  recording.step("work", 2).fail_nth = 1;
  EXPECT_THAT(signatures_in(recording), testing::IsEmpty());
}

TEST(Judge, ARetriedReadNeedsRoomLikeAnyOther) {
  Doctored recording("counters");
  const auto first = static_cast<ptrdiff_t>(recording.index_of("read c"));
  Step faulted = recording.step("read c");
  faulted.fail_nth = 1;
  Step retried = recording.step("read c");
  retried.retry = true;
  retried.get<op::Read>().bytes = 0;
  recording.program.steps.insert(recording.program.steps.begin() + first, {faulted, retried});
  StepResult failure = recording.transcript.steps[first];
  failure.data.clear();
  recording.transcript.steps.insert(recording.transcript.steps.begin() + first, 2, failure);
  recording.answer("read c", ENOMEM);
  recording.result("read c").fault_injected = true;
  recording.answer("read c", ENOSPC, 1);
  EXPECT_THAT(signatures_in(recording), testing::IsEmpty());
  recording.operation<op::Read>("read c", 1).bytes.reset();
  EXPECT_THAT(signatures_in(recording),
              testing::ElementsAre(testing::StartsWith("read.layout:refused:")));
}

TEST(Judge, ARetryMustSucceedThoughNoOtherRulePredictsTheCall) {
  Doctored recording("counters");
  const auto first = static_cast<ptrdiff_t>(recording.index_of("read c"));
  Step faulted{op::Watch{"c"}};
  Step retried = faulted;
  faulted.fail_nth = 1;
  retried.retry = true;
  recording.program.steps.insert(recording.program.steps.begin() + first, {faulted, retried});
  StepResult success = recording.transcript.steps[first];
  success.data.clear();
  recording.transcript.steps.insert(recording.transcript.steps.begin() + first, 2, success);
  recording.answer("watch c", ENOMEM);
  recording.result("watch c").fault_injected = true;
  EXPECT_THAT(signatures_in(recording), testing::IsEmpty());
  recording.answer("watch c", ENOMEM, 1);
  EXPECT_THAT(
      signatures_in(recording),
      testing::ElementsAre(testing::StartsWith("partial.alloc-failure:valid-call-refused")));
}

TEST(Judge, AFormerSignatureNamesEveryTriggerOfASample) {
  Doctored recording("counters");
  recording.open("faults").attr.sample_period = 1000;
  recording.open("faults").attr.sample_type = PERF_SAMPLE_STACK_USER;
  recording.open("late").event = recording.open("faults").event;
  recording.open("late").attr.sample_period = 1000;
  recording.header(PERF_RECORD_MMAP).size = 4;
  EXPECT_THAT(
      names_in(recording),
      testing::Contains("rec.framing:bad-size-beside-another-sampler-with-empty-stack:software"));
}

TEST(Judge, OnlyDiscardModeRunsWithoutABuffer) {
  Doctored recording("spe-discard");
  EXPECT_THAT(signatures_in(recording), testing::IsEmpty());
  recording.open("a").event.terms.clear();
  EXPECT_THAT(signatures_in(recording),
              testing::ElementsAre("group.aux-gates-siblings:sibling-ran:arm_spe"));
}

TEST(Judge, ListsWhatMayOnlyFollowUnderItsCause) {
  Doctored recording("pt-full");
  recording.result("work").facts.push_back({.type = PMUCHECK_FACT_FORBIDDEN, .payload = {'x'}});
  recording.ring("sleep").aux_head -= 1;
  const Judgement judgement =
      judge(Machine(recording.machine), recording.program, recording.transcript);
  ASSERT_EQ(judgement.violations.size(), 1U);
  EXPECT_EQ(judgement.violations[0].signature(), "model.register-use:x:intel_pt");
  EXPECT_THAT(judgement.violations[0].consequences,
              testing::Contains("aux.head-monotonic:moved-back:intel_pt"));
}

TEST(Judge, ABadRecordIsNoCauseOfAWrongCount) {
  Doctored recording("counters");
  recording.open("b").attr.sample_type |= PERF_SAMPLE_TIME;
  recording.result("read b").result += 8;
  EXPECT_THAT(signatures_in(recording),
              testing::IsSupersetOf(
                  {"rec.framing:sample-layout:breakpoint", "read.layout:size:breakpoint"}));
}

TEST(Judge, OnlyBroadwellMayTakeAPreciseSampleEarly) {
  Doctored recording("pebs");
  recording.open("a").attr.sample_period = (recording.words("read a")[0] / 2 + 2) | 1;
  const auto has_too_many = testing::Contains("counter.periods:too-many-samples:core");
  EXPECT_THAT(signatures_in(recording), has_too_many);
  recording.machine.files["/sys/bus/event_source/devices/cpu/caps/pmu_name"] = "broadwell";
  EXPECT_THAT(signatures_in(recording), testing::Not(has_too_many));
}

TEST(Judge, NoBranchIsOwedToAFilterForTransactions) {
  Doctored recording("pebs");
  recording.sample()[3] = recording.sample()[4] = 4096;
  const auto lacks_branches = testing::Contains("sample.branch-stack:newest:core");
  EXPECT_THAT(signatures_in(recording), lacks_branches);
  recording.open("a").attr.branch_sample_type |= PERF_SAMPLE_BRANCH_IN_TX;
  EXPECT_THAT(signatures_in(recording), testing::Not(lacks_branches));
}

TEST(Judge, AnAttrTooShortForItsOffsetAimsAtNoProbeSite) {
  const Machine machine(recorded("probes").machine);
  const auto site_with = [&](const std::string& size) {
    return State{.machine = &machine}
        .describe(program_of("open a uprobe/plain/ attr-size=" + size).steps[0])
        .aim.site;
  };
  EXPECT_NE(site_with("72"), nullptr);
  EXPECT_EQ(site_with("0"), nullptr);
}

TEST(Judge, ACounterMayStillWaitForItsTurnOnceItsRivalHasGone) {
  const auto counting_nothing = [](const std::string& before_work) {
    Recording recording = recorded("pebs");
    recording.program = program_of("open a branches:u\n" + before_work + "work\nread a");
    recording.transcript = {};
    for (size_t index = 0; index < recording.program.steps.size(); ++index)
      recording.transcript.steps.push_back({.ran = true, .value = index + 1});
    recording.transcript.steps.back().value = sizeof(uint64_t);
    recording.transcript.steps.back().data = Bytes(sizeof(uint64_t));
    return signatures_in(recording);
  };
  const auto is_too_low = testing::Contains("counter.count:too-low:core");
  const std::string rival = "open b branches:u\nclose b\n";
  EXPECT_THAT(counting_nothing(""), is_too_low);
  EXPECT_THAT(counting_nothing(rival), testing::Not(is_too_low));
  EXPECT_THAT(counting_nothing(rival + "ioctl a disable\nioctl a enable\n"), is_too_low);
}

TEST(Judge, AWatchdogFromTheBootKeepsItsCounter) {
  Doctored recording("pebs");
  const std::string left = "left a counter running";
  recording.result("work").facts.push_back({.type = PMUCHECK_FACT_COUNTED, .entry = 1});
  recording.transcript.teardown_facts = {{.type = PMUCHECK_FACT_FORBIDDEN,
                                          .model = PMUCHECK_MODEL_CORE,
                                          .payload = {left.begin(), left.end()}}};
  EXPECT_THAT(signatures_in(recording), testing::Not(testing::IsEmpty()));
  recording.machine.files[kWatchdogFile] = "1";
  EXPECT_THAT(signatures_in(recording), testing::IsEmpty());
  EXPECT_THAT(obstacle_to(program_of("work effect=long model"), Machine(recording.machine)),
              testing::Optional(testing::HasSubstr("watchdog")));
}

TEST(Judge, OnlyACoreSightAreaExcusesAReferenceThatARemovalLeaves) {
  const auto after_removals = [](const std::string& name) {
    Recording recording = recorded(name);
    uint64_t references = 0;
    for (const Step& step : program_of("unbind device=x\nbind device=x\nunbind device=x").steps) {
      recording.program.steps.push_back(step);
      recording.transcript.steps.push_back(
          {.ran = true, .census = Census{.held = {{"references", ++references}}}});
    }
    return recording;
  };
  const auto is_leftover = testing::StartsWith("life.leftovers:references-after-removal");
  EXPECT_THAT(signatures_in(after_removals("spe")), testing::Contains(is_leftover));
  EXPECT_THAT(signatures_in(after_removals("cs-etr")),
              testing::Not(testing::Contains(is_leftover)));
  EXPECT_THAT(abstentions_of("life.leftovers", after_removals("cs-etr")), testing::SizeIs(1));
}

TEST(Judge, AnUnusualFieldExcusesOnlyItsOwnErrnos) {
  Doctored recording("pt-full");
  recording.open("b").attr.exclude_guest = 1;
  recording.answer("open b", EOPNOTSUPP);
  EXPECT_THAT(signatures_in(recording), testing::IsEmpty());
  EXPECT_THAT(abstentions_of("leak.last-ref", recording), testing::SizeIs(1));
  recording.answer("open b", EFAULT);
  EXPECT_THAT(signatures_in(recording),
              testing::ElementsAre("leak.last-ref:valid-call-refused:intel_pt"));
}

// Puts steps that succeeded before all others. A read among them gives these words.
void put_first(Doctored& recording, const std::string& text,
               const std::vector<uint64_t>& words = {}) {
  const std::vector<Step> steps = program_of(text).steps;
  std::vector<StepResult> results(steps.size(), {.ran = true, .value = 999});
  for (size_t index = 0; index < steps.size(); ++index) {
    if (!steps[index].is<op::Read>()) continue;
    const auto* bytes = reinterpret_cast<const uint8_t*>(words.data());
    results[index].data.assign(bytes, bytes + words.size() * sizeof(uint64_t));
    results[index].result = std::ssize(results[index].data);
  }
  recording.program.steps.insert(recording.program.steps.begin(), steps.begin(), steps.end());
  recording.transcript.steps.insert(recording.transcript.steps.begin(), results.begin(),
                                    results.end());
}

TEST(Judge, OnlyALiveCounterMayHaveTakenAnothersTurn) {
  Doctored recording("spe");
  recording.words("read c")[0] = 0;
  put_first(recording, "open y cycles:u\nclose y\n");
  EXPECT_THAT(signatures_in(recording),
              testing::Contains("read.count-advances:count-stood-still:core"));
  recording.program.steps[1] = program_of("sleep\n").steps[0];
  EXPECT_THAT(signatures_in(recording),
              testing::Not(testing::Contains(testing::StartsWith("read."))));
  EXPECT_THAT(abstentions_of("read.count-advances", recording),
              testing::ElementsAre(kMayNotHaveRun));
}

TEST(Judge, OnASharedMachineACounterMustRunIfItJustRanAlone) {
  const auto signatures_after_running = [](uint64_t time_running) {
    Doctored recording("spe");
    recording.machine.emulated = false;
    recording.machine.tier = Tier::kSafe;
    recording.words("read c")[0] = 0;
    put_first(recording, "open y cycles:u read_format=time_enabled+time_running\nread y\nclose y\n",
              {5, 100, time_running});
    return signatures_in(recording);
  };
  const auto stood_still = testing::Contains("read.count-advances:count-stood-still:core");
  EXPECT_THAT(signatures_after_running(100), stood_still);
  EXPECT_THAT(signatures_after_running(50), testing::Not(stood_still));
}

TEST(Judge, HardwareOwesItsContextIdsOnlyToTheFirstPidNamespace) {
  const auto signatures_in_namespace = [](const char* link) {
    Doctored recording("cs-etr");
    recording.machine.emulated = false;
    recording.machine.files[kPidNamespace] = link;
    recording.transcript.tid += 1;
    return signatures_in(recording);
  };
  const auto other_id =
      testing::Contains(testing::StartsWith("trace.right-thread:other-context-id"));
  EXPECT_THAT(signatures_in_namespace("pid:[4026531836]"), other_id);
  EXPECT_THAT(signatures_in_namespace("pid:[4026532201]"), testing::Not(other_id));
}

TEST(Judge, ACoreSightAreaMayBeRefusedWhileADeviceIsAway) {
  Doctored recording("cs-etr");
  recording.answer("map-aux", ENOMEM);
  const auto refused = testing::Contains("aux.mmap-shape:valid-call-refused:cs_etm");
  EXPECT_THAT(signatures_in(recording), refused);
  put_first(recording, "unbind device=\"funnel0\"\n");
  EXPECT_THAT(signatures_in(recording), testing::Not(refused));
}

TEST(State, ALinkedProgramGoesWithItsEventsDescriptor) {
  const Machine machine(recorded("probes").machine);
  const auto program_left_by = [&](const std::string& attachment) {
    State state{.machine = &machine};
    const Program program = program_of("open a task-clock sample_period=100000\nmap a pages=1\n" +
                                       attachment + "\nclose a\n");
    for (const Step& step : program.steps) state.apply(step, true);
    return state.events.front().bpf;
  };
  EXPECT_EQ(program_left_by("ioctl a set-bpf does=drop"), op::SetBpf::kDrop);
  EXPECT_FALSE(program_left_by("ioctl a set-bpf does=drop link"));
}

TEST(Judge, AThrottledSamplerMayStopItsGroupOnlyOnNewerKernels) {
  const auto is_excused_on = [](const char* kernel, uint32_t first_record) {
    Doctored recording("spe");
    recording.machine.kernel = kernel;
    recording.open("c").attr.sample_period = 1000;
    recording.header(PERF_RECORD_ITRACE_START).type = first_record;
    const Machine machine(recording.machine);
    const pmucheck::Run run(machine, recording.program, recording.transcript);
    return run.watched(run.final_state().find("a"), run.works.at(0)) == Tri::kMaybe;
  };
  EXPECT_TRUE(is_excused_on("6.16.0", PERF_RECORD_THROTTLE));
  EXPECT_FALSE(is_excused_on("6.16.0", PERF_RECORD_ITRACE_START));
  EXPECT_FALSE(is_excused_on("6.12.0", PERF_RECORD_THROTTLE));
}

TEST(Judge, AMemberCountsOnlyWhileItsLeadersCgroupRuns) {
  const auto signatures_under = [](const std::string& target) {
    Doctored recording("probes");
    recording.program = {};
    recording.transcript.steps.clear();
    put_first(
        recording,
        "open a dummy disabled cpu=0 target=" + target +
            "\nopen b kprobe/rename/ group=a target=all cpu=0\nioctl a enable\nrename\nread b\n",
        {0});
    return signatures_in(recording);
  };
  const auto missed = testing::Contains("read.count-known:missing:kprobe");
  EXPECT_THAT(signatures_under("all"), missed);
  EXPECT_THAT(signatures_under("cgroup"), testing::Not(missed));
}

TEST(Judge, AnExecEndsTheCopyOfAKernelWorker) {
  const auto signatures_after = [](const std::string& step) {
    Doctored recording("probes");
    recording.program = {};
    recording.transcript.steps.clear();
    put_first(recording, "open a dummy inherit\nspawn t process\n" + step +
                             " by=t\nexec t\nopen b dummy inherit group=a\n");
    recording.answer("open b", ENODEV);
    return signatures_in(recording);
  };
  const auto refused = testing::Contains(testing::HasSubstr("valid-call-refused"));
  EXPECT_THAT(signatures_after("sleep"), refused);
  EXPECT_THAT(signatures_after("offload"), testing::Not(refused));
}

TEST(Judge, A32BitProgramMustOutliveItsProbe) {
  Doctored recording("probes");
  put_first(recording, "spawn p process\nopen y uprobe/compat,retprobe/ target=p\nexec p compat\n");
  const auto failed = testing::Contains("probe.transparent:32-bit-program-failed:uprobe");
  EXPECT_THAT(signatures_in(recording), testing::Not(failed));
  recording.answer("exec p", ENOEXEC);
  EXPECT_THAT(signatures_in(recording), failed);
}

TEST(Judge, AFlagExcusesOnlyWhatTheModelDropped) {
  Doctored recording("cs-etr");
  recording.aux_record().flags |= PERF_AUX_FLAG_TRUNCATED;
  refresh_data_digests(recording);
  std::vector<ModelFact>& facts = recording.result("work").facts;
  const auto lost =
      testing::Contains(testing::StartsWith("model.loops-delivered:more-lost-than-dropped"));
  EXPECT_THAT(signatures_in(recording), testing::Not(lost));
  facts.back().count += 24'000;
  facts.push_back({.type = PMUCHECK_FACT_DROPPED, .model = PMUCHECK_MODEL_CORESIGHT, .count = 100});
  EXPECT_THAT(signatures_in(recording), lost);
  facts.back().count = 1000;
  EXPECT_THAT(signatures_in(recording), testing::Not(lost));
}

TEST(Judge, GivesTheErrnoIfNoEventOpened) {
  const Machine machine(recorded("spe").machine);
  const auto errno_of = [&](const std::string& steps, std::vector<StepResult> results) {
    return judge(machine, program_of(steps), {.steps = std::move(results)}).never_opened();
  };
  const StepResult refused{.ran = true, .error = ENOENT};
  EXPECT_EQ(errno_of("open a cycles:u\n", {refused}), ENOENT);
  EXPECT_EQ(errno_of("open a unowned//\n", {refused}), 0);
  EXPECT_EQ(errno_of("open a cycles:u\nopen b dummy:u\n", {refused, {.ran = true, .value = 1}}), 0);
}

// Whatever a broken kernel reports is a finding at worst, never a crash or an endless loop.
TEST(Judge, SurvivesScrambledTranscripts) {
  std::mt19937_64 random(7);
  size_t findings = 0;
  for (const char* name : {"pt-full", "pt-snapshot", "pt-stall", "bts", "counters", "refusals",
                           "spe", "cs-etr", "cs-trbe", "lives", "misuse", "signals", "limit",
                           "twins", "store", "pebs", "pmuv3", "system", "topdown"}) {
    const Recording original = recorded(name);
    for (int round = 0; round < 150; ++round) {
      Recording recording = original;
      for (StepResult& step : recording.transcript.steps) {
        if (random() % 12 == 0) step.error = step.error == 0 ? EIO : 0;
        if (random() % 40 == 0) step.ran = !step.ran;
        for (RingView& ring : step.rings) {
          for (uint64_t* number :
               {&ring.aux_head, &ring.aux_tail, &ring.data_head, &ring.data_tail})
            *number ^= random() % 30 == 0 ? random() >> random() % 64 : 0;
          for (Bytes* bytes : {&ring.records, &ring.aux, &step.data}) {
            if (!bytes->empty() && random() % 3 == 0) (*bytes)[random() % bytes->size()] = random();
          }
        }
      }
      findings += signatures_in(recording).size();
    }
  }
  EXPECT_GT(findings, 1000U);
}

}  // namespace
}  // namespace pmucheck
