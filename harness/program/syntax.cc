#include "program/syntax.h"

#include <algorithm>

#include "abi/model_abi.h"

namespace pmucheck {
namespace {

constexpr OpSyntax kOps[] = {
    {Op::kOpen, "open", Subject::kNewEvent},
    {Op::kMap, "map", Subject::kEvent},
    {Op::kMapAux, "map-aux", Subject::kEvent},
    {Op::kUnmap, "unmap", Subject::kEvent},
    {Op::kUnmapAux, "unmap-aux", Subject::kEvent},
    {Op::kClose, "close", Subject::kEvent},
    {Op::kEnable, "ioctl", Subject::kEvent, "enable"},
    {Op::kDisable, "ioctl", Subject::kEvent, "disable"},
    {Op::kReset, "ioctl", Subject::kEvent, "reset"},
    {Op::kRefresh, "ioctl", Subject::kEvent, "refresh"},
    {Op::kPeriod, "ioctl", Subject::kEvent, "period"},
    {Op::kSetOutput, "ioctl", Subject::kEvent, "set-output"},
    {Op::kSetFilter, "ioctl", Subject::kEvent, "set-filter"},
    {Op::kPauseOutput, "ioctl", Subject::kEvent, "pause-output"},
    {Op::kUnknownIoctl, "ioctl", Subject::kEvent, "unknown"},
    {Op::kModify, "ioctl", Subject::kEvent, "modify"},
    {Op::kBadArgument, "ioctl", Subject::kEvent, "bad-argument"},
    {Op::kWork, "work", Subject::kNone},
    {Op::kSleep, "sleep", Subject::kNone},
    {Op::kDrain, "drain", Subject::kEvent},
    {Op::kDrainData, "drain-data", Subject::kEvent},
    {Op::kRead, "read", Subject::kEvent},
    {Op::kPoll, "poll", Subject::kEvent},
    {Op::kSpawn, "spawn", Subject::kNewActor},
    {Op::kExit, "exit", Subject::kActor},
    {Op::kExec, "exec", Subject::kActor},
    {Op::kTouch, "touch", Subject::kNone},
    {Op::kRename, "rename", Subject::kNone},
    {Op::kEnableAll, "enable-all", Subject::kNone},
    {Op::kDisableAll, "disable-all", Subject::kNone},
    {Op::kReshape, "reshape", Subject::kEvent},
    {Op::kPoke, "poke", Subject::kEvent},
    {Op::kNotify, "notify", Subject::kEvent},
    {Op::kWatch, "watch", Subject::kEvent},
    {Op::kWait, "wait", Subject::kEvent},
    {Op::kCrowd, "crowd", Subject::kEvent},
    {Op::kOffline, "offline", Subject::kNone},
    {Op::kOnline, "online", Subject::kNone},
    {Op::kSet, "set", Subject::kNone},
};

template <typename... Ops>
constexpr uint64_t of(Ops... ops) {
  return ((uint64_t{1} << static_cast<unsigned>(ops)) | ...);
}

constexpr uint64_t kEveryOp = ~uint64_t{0};
constexpr uint64_t kMaps = of(Op::kMap, Op::kMapAux);
constexpr uint64_t kMostPages = uint64_t{1} << 32;
constexpr uint64_t kLargestInt = 0x7fffffff;

constexpr std::string_view kOpenFlags[] = {"no_group", "output", "cgroup", "cloexec"};
constexpr std::string_view kEffects[] = {"lose", "collide", "fault", "late"};
constexpr std::string_view kChanges[] = {"disabled", "access", "address",
                                         "period",   "type",   "sig-data"};
constexpr std::string_view kCommands[] = {"period", "id",      "set-filter",
                                          "modify", "set-bpf", "query-bpf"};
constexpr std::string_view kReshapes[] = {"move", "unmap-part", "protect-part", "move-part",
                                          "grow"};

const OptionSyntax kOptions[] = {
    {.name = "group", .ops = of(Op::kOpen), .member = &Step::group, .refers = Refers::kEvent},
    {.name = "target", .ops = of(Op::kOpen), .member = &Step::target, .refers = Refers::kActor},
    {"cpu", of(Op::kOpen, Op::kSpawn), &Step::cpu, kLargestInt},
    {"flags", of(Op::kOpen), &Step::flags, ~uint64_t{0}, kOpenFlags},
    {"attr-size", of(Op::kOpen), &Step::attr_size, 0xffffffff},
    {"attr-tail", of(Op::kOpen), &Step::attr_tail},
    {.name = "pages",
     .ops = kMaps,
     .member = &Step::pages,
     .largest = kMostPages,
     .required = true},
    {"offset", of(Op::kMapAux), &Step::offset, kMostPages},
    {"claimed-pages", of(Op::kMapAux), &Step::claimed_pages, kMostPages},
    {"claimed-offset", of(Op::kMapAux), &Step::claimed_offset, kMostPages},
    {"readonly", kMaps, &Step::readonly},
    {"private", kMaps, &Step::is_private},
    {"group", of(Op::kEnable, Op::kDisable, Op::kReset, Op::kCrowd), &Step::whole_group},
    {"change", of(Op::kModify), &Step::how, 63, kChanges},
    {"format", of(Op::kCrowd), &Step::value, PERF_FORMAT_MAX - 1},
    {"command", of(Op::kBadArgument), &Step::how, 32, kCommands, Refers::kNothing, true, true},
    {"how", of(Op::kReshape), &Step::how, 16, kReshapes, Refers::kNothing, true, true},
    {"aux", of(Op::kReshape, Op::kPoke), &Step::aux},
    {"pages", of(Op::kTouch), &Step::pages, 64},
    {"code", of(Op::kTouch), &Step::code},
    {.name = "cpu",
     .ops = of(Op::kOffline, Op::kOnline),
     .member = &Step::cpu,
     .largest = kLargestInt,
     .required = true},
    {"paranoid", of(Op::kSet), &Step::paranoid},
    {"memlock", of(Op::kSet), &Step::memlock, kMostPages},
    {.name = "value",
     .ops = of(Op::kRefresh, Op::kPeriod, Op::kPauseOutput),
     .member = &Step::value,
     .required = true},
    {.name = "to", .ops = of(Op::kSetOutput), .member = &Step::to, .refers = Refers::kEvent},
    {.name = "filter", .ops = of(Op::kSetFilter), .member = &Step::filter, .required = true},
    {"process", of(Op::kSpawn), &Step::process},
    {"busy", of(Op::kSpawn), &Step::busy},
    {"cgroup", of(Op::kSpawn), &Step::cgroup},
    {"uid", of(Op::kSpawn), &Step::uid, kLargestInt},
    {"function", of(Op::kWork, Op::kSpawn), &Step::function, PMUCHECK_WORK_FUNCTIONS - 1},
    {"loops", of(Op::kWork, Op::kSpawn), &Step::loops, PMUCHECK_RUN_MAX_LOOPS},
    {"bytes", of(Op::kWork, Op::kRead), &Step::bytes, PMUCHECK_RUN_MAX_BYTES},
    {"bytes", of(Op::kDrain), &Step::bytes},
    {"effect", of(Op::kWork), &Step::effects, 15, kEffects},
    {"model", of(Op::kWork), &Step::needs_model},
    {.name = "by", .ops = kEveryOp, .member = &Step::by, .refers = Refers::kActor},
    {"on", kEveryOp, &Step::on, kLargestInt},
    {"fail-nth", kEveryOp, &Step::fail_nth, kLargestInt},
    {"race", kEveryOp, &Step::race},
    {"retry", kEveryOp, &Step::retry},
};

}  // namespace

bool OptionSyntax::is_set(const Step& step) const {
  return std::visit(
      [&](auto pointer) { return step.*pointer != std::remove_cvref_t<decltype(step.*pointer)>(); },
      member);
}

void OptionSyntax::clear(Step& step) const {
  std::visit([&](auto pointer) { step.*pointer = {}; }, member);
}

std::span<const OpSyntax> op_table() {
  return kOps;
}

const OpSyntax& syntax_of(Op op) {
  return *std::ranges::find(kOps, op, &OpSyntax::op);
}

std::span<const OptionSyntax> option_table() {
  return kOptions;
}

std::string_view name_of(Op op) {
  const OpSyntax& syntax = syntax_of(op);
  return syntax.command.empty() ? syntax.keyword : syntax.command;
}

}  // namespace pmucheck
