#include "export/operations/c_call.h"

namespace pmucheck {
namespace {

CCall c_attribute_call(std::string expression, const std::string& file) {
  CCall call{.expression = std::move(expression),
             .setup = {fmt::format("need_file({});", c_string(attribute_path(file)))}};
  if (const AttributeName name(file); name.root == "coresight")
    call.setup.push_back(fmt::format("reset_device({});", c_string(name.device)));
  return call;
}

CCall c_call(const op::Show& show, const CStepContext& /*context*/) {
  return c_attribute_call(fmt::format("show({})", c_string(attribute_path(show.file))), show.file);
}

CCall c_call(const op::Store& store, const CStepContext& /*context*/) {
  return c_attribute_call(fmt::format("store({}, {})", c_string(attribute_path(store.file)),
                                      c_string(store.value + "\n")),
                          store.file);
}

CCall c_call(const op::Dump& dump, const CStepContext& /*context*/) {
  const std::string path = c_string("/dev/" + dump.sink);
  return {
      .expression = fmt::format("dump({}, {}, {:d})", path,
                                c_number(dump.bytes.value_or(kDefaultDumpRead)), dump.keep_open),
      .setup = {fmt::format("need_file({});", path)}};
}

CCall c_call(const op::Emit& emit, const CStepContext& /*context*/) {
  return {.expression = fmt::format("emit({}, {}, {})", c_string(emit.source),
                                    emit.bytes.value_or(kDefaultMessage),
                                    emit.guaranteed ? kStmGuaranteed : kStmInvariant),
          .setup = {fmt::format("need_file({});", c_string("/dev/" + emit.source))}};
}

}  // namespace

CCall c_call_any(const op::AttributeFamily& family, const CStepContext& context) {
  return std::visit([&](const auto& operation) { return c_call(operation, context); }, family);
}

}  // namespace pmucheck
