#include "agent/operations/perform.h"
#include "base/text.h"

namespace pmucheck::agent {
namespace {

CallResult perform(const op::Show& show, const StepContext& context) {
  const auto [directory, below] = cut(show.file, '/');
  const auto [name, file] = cut(below, '/');
  const Pmu* pmu = directory == "pmu" ? context.resources.machine.find_pmu(name) : nullptr;
  if (pmu == nullptr) return context.resources.device_files.show(show, context.index);
  const Devices::LivePmu* live = context.resources.devices.find(*pmu);
  if (live == nullptr || (file == "type" && live->type != pmu->type)) return std::nullopt;
  return context.resources.device_files.show({fmt::format("pmu/{}/{}", live->name, file)},
                                             context.index);
}

CallResult perform(const op::Store& store, const StepContext& context) {
  return context.resources.device_files.store(store);
}

CallResult perform(const op::Dump& dump, const StepContext& context) {
  return context.resources.device_files.dump(dump, context.index);
}

CallResult perform(const op::Emit& emit, const StepContext& context) {
  return context.resources.device_files.emit(emit);
}

}  // namespace

CallResult perform_any(const op::AttributeFamily& family, const StepContext& context) {
  return std::visit([&](const auto& operation) { return perform(operation, context); }, family);
}

}  // namespace pmucheck::agent
