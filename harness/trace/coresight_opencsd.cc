#include "trace/coresight_opencsd.h"

#include <map>
#include <string>

#include "abi/model_abi.h"

namespace pmucheck::trace::coresight {
namespace {

constexpr uint32_t kConfigBranchBroadcast = 1U << 3;
constexpr uint32_t kConfigCycleCount = 1U << 4;
constexpr uint32_t kConfigContextId = 1U << 6;
constexpr uint32_t kConfigVirtualContextId = 1U << 7 | 1U << 15;
constexpr uint32_t kConfigTimestamp = 1U << 11;
constexpr uint32_t kDevarchIdMask = 0xffff;
constexpr uint32_t kDevarchEte = 0x5a13;
constexpr uint32_t kIdr1VersionMask = 0xff0;
constexpr uint32_t kIdr1MajorVersion5 = 0x500;
constexpr uint32_t kAnyTraceId = 0x10;
constexpr size_t kFunctionSize = PMUCHECK_ARM64_WORK_RETURN + 4;

uint64_t value_of(const std::map<std::string, uint64_t>& values, const std::string& name) {
  const auto found = values.find(name);
  return found == values.end() ? 0 : found->second;
}

// The return stack stays off. OpenCSD would fail to pop calls made in code that it lacks, whereas
// without the stack it waits for the next address, and the workload's entry always has one.
uint32_t configr_for(const Setup& setup) {
  const auto bits = [&](const char* term, uint32_t value) {
    return value_of(setup.terms, term) != 0 ? value : 0;
  };
  return bits("branch_broadcast", kConfigBranchBroadcast) | bits("cycacc", kConfigCycleCount) |
         bits("contextid", kConfigContextId) | bits("contextid1", kConfigContextId) |
         bits("contextid2", kConfigVirtualContextId) | bits("timestamp", kConfigTimestamp);
}

template <typename Config>
Config config_for(const Protocol& protocol) {
  Config config{};
  config.reg_configr = protocol.configr;
  config.reg_idr0 = protocol.idr0;
  config.reg_idr1 = protocol.idr1;
  config.reg_idr2 = protocol.idr2;
  config.reg_idr8 = protocol.idr8;
  config.reg_traceidr = kAnyTraceId;
  config.arch_ver = ARCH_AA64;
  config.core_prof = profile_CortexA;
  return config;
}

bool is_ete(const Protocol& protocol) {
  return (protocol.devarch & kDevarchIdMask) == kDevarchEte;
}

// OpenCSD 1.3 cannot attach a packet callback to an ETE decoder. ETE's packets are those of the
// ETMv4 decoder at version 5, so state the version where ETMv4 does.
Protocol as_etm(Protocol protocol) {
  if (is_ete(protocol)) {
    const uint32_t revision = protocol.devarch >> 16 & 0xf;
    protocol.idr1 = (protocol.idr1 & ~kIdr1VersionMask) | kIdr1MajorVersion5 | revision << 4;
    protocol.devarch = 0;
  }
  return protocol;
}

}  // namespace

Protocol Protocol::of(const IdRegisters& registers, const Setup& setup) {
  const auto word = [&](const char* name) {
    return static_cast<uint32_t>(value_of(registers, name));
  };
  return {.configr = configr_for(setup),
          .idr0 = word("trcidr0"),
          .idr1 = word("trcidr1"),
          .idr2 = word("trcidr2"),
          .idr8 = word("trcidr8"),
          .devarch = word("trcdevarch")};
}

OpenCsd::OpenCsd(const Protocol& protocol, int create_flags)
    : tree_(ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0), ocsd_destroy_dcd_tree) {
  if (!tree_) return;
  const auto create = [&](const char* name, const void* config) {
    return ocsd_dt_create_decoder(tree_.get(), name, create_flags, config, &channel_) == OCSD_OK;
  };
  if (is_ete(protocol)) {
    auto config = config_for<ocsd_ete_cfg>(protocol);
    config.reg_devarch = protocol.devarch;
    usable_ = create(OCSD_BUILTIN_DCD_ETE, &config);
  } else {
    const auto config = config_for<ocsd_etmv4_cfg>(protocol);
    usable_ = create(OCSD_BUILTIN_DCD_ETMV4I, &config);
  }
}

OpenCsd::OpenCsd(const Protocol& protocol, FnDefPktDataMon on_packet, void* context)
    : OpenCsd(as_etm(protocol), OCSD_CREATE_FLG_PACKET_PROC) {
  usable_ = usable_ &&
            ocsd_dt_attach_packet_callback(tree_.get(), channel_, OCSD_C_API_CB_PKT_MON,
                                           reinterpret_cast<void*>(on_packet), context) == OCSD_OK;
}

OpenCsd::OpenCsd(const Protocol& protocol, const Setup& setup, FnTraceElemIn on_element,
                 void* context)
    : OpenCsd(protocol, OCSD_CREATE_FLG_FULL_DECODER) {
  usable_ = usable_ && ocsd_dt_set_gen_elem_outfn(tree_.get(), on_element, context) == OCSD_OK;
  // The gaps between functions stay unknown, so that no walk runs from one into the next.
  const std::span<const uint8_t> code = setup.workload_code;
  for (size_t start = 0; start + kFunctionSize <= code.size(); start += PMUCHECK_WORK_STRIDE) {
    usable_ = usable_ && ocsd_dt_add_buffer_mem_acc(tree_.get(), setup.workload_address + start,
                                                    OCSD_MEM_SPACE_ANY, &code[start],
                                                    kFunctionSize) == OCSD_OK;
  }
}

bool OpenCsd::feed(std::span<const uint8_t> bytes, size_t position) {
  if (bytes.empty()) return true;
  uint32_t used = 0;
  const ocsd_datapath_resp_t response =
      ocsd_dt_process_data(tree_.get(), OCSD_OP_DATA, position, bytes.size(), bytes.data(), &used);
  return OCSD_DATA_RESP_IS_CONT(response) && used == bytes.size();
}

void OpenCsd::reset() {
  ocsd_dt_process_data(tree_.get(), OCSD_OP_RESET, 0, 0, nullptr, nullptr);
}

}  // namespace pmucheck::trace::coresight
