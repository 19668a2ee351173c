#include "abi/attr.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>

namespace pmucheck {
namespace {

static_assert(sizeof(Attr) == 176);
static_assert(offsetof(Attr, wakeup_events) == offsetof(perf_event_attr, wakeup_events));
static_assert(offsetof(Attr, config2) == offsetof(perf_event_attr, config2));
static_assert(offsetof(Attr, aux_watermark) == offsetof(perf_event_attr, aux_watermark));
static_assert(offsetof(Attr, sig_data) == offsetof(perf_event_attr, sig_data));

constexpr std::string_view kSampleBits[] = {"ip",
                                            "tid",
                                            "time",
                                            "addr",
                                            "read",
                                            "callchain",
                                            "id",
                                            "cpu",
                                            "period",
                                            "stream_id",
                                            "raw",
                                            "branch_stack",
                                            "regs_user",
                                            "stack_user",
                                            "weight",
                                            "data_src",
                                            "identifier",
                                            "transaction",
                                            "regs_intr",
                                            "phys_addr",
                                            "aux",
                                            "cgroup",
                                            "data_page_size",
                                            "code_page_size",
                                            "weight_struct"};
constexpr std::string_view kReadBits[] = {"time_enabled", "time_running", "id", "group", "lost"};

constexpr std::string_view kBranchBits[] = {
    "user",     "kernel",    "hv",        "any",      "any_call",   "any_return", "ind_call",
    "abort_tx", "in_tx",     "no_tx",     "cond",     "call_stack", "ind_jump",   "call",
    "no_flags", "no_cycles", "type_save", "hw_index", "priv_save",  "counters"};

#define MASK(member, bit_names)                                            \
  AttrField {                                                              \
    #member, [](const Attr& attr) -> uint64_t { return attr.member; },     \
        [](Attr& attr, uint64_t value) { attr.member = value; }, bit_names \
  }
#define FIELD(member) MASK(member, BitNames())

constexpr AttrField kFields[] = {
    FIELD(disabled),
    FIELD(sample_period),
    FIELD(freq),
    MASK(sample_type, kSampleBits),
    MASK(read_format, kReadBits),
    FIELD(inherit),
    FIELD(pinned),
    FIELD(exclusive),
    FIELD(exclude_user),
    FIELD(exclude_kernel),
    FIELD(exclude_hv),
    FIELD(exclude_idle),
    FIELD(mmap),
    FIELD(comm),
    FIELD(inherit_stat),
    FIELD(enable_on_exec),
    FIELD(task),
    FIELD(watermark),
    FIELD(precise_ip),
    FIELD(mmap_data),
    FIELD(sample_id_all),
    FIELD(exclude_host),
    FIELD(exclude_guest),
    FIELD(exclude_callchain_kernel),
    FIELD(exclude_callchain_user),
    FIELD(mmap2),
    FIELD(comm_exec),
    FIELD(use_clockid),
    FIELD(context_switch),
    FIELD(write_backward),
    FIELD(namespaces),
    FIELD(ksymbol),
    FIELD(bpf_event),
    FIELD(aux_output),
    FIELD(cgroup),
    FIELD(text_poke),
    FIELD(build_id),
    FIELD(inherit_thread),
    FIELD(remove_on_exec),
    FIELD(sigtrap),
    FIELD(defer_callchain),
    FIELD(defer_output),
    // Stored programs count its bits from where defer_callchain now is.
    {"reserved_1", [](const Attr& attr) { return static_cast<uint64_t>(attr.reserved_1) << 2; },
     [](Attr& attr, uint64_t value) {
       attr.defer_callchain |= value & 1;
       attr.defer_output |= value >> 1 & 1;
       attr.reserved_1 = value >> 2;
     }},
    FIELD(wakeup_events),
    MASK(branch_sample_type, kBranchBits),
    FIELD(sample_regs_user),
    FIELD(sample_stack_user),
    FIELD(clockid),
    FIELD(sample_regs_intr),
    FIELD(aux_watermark),
    FIELD(sample_max_stack),
    FIELD(reserved_2),
    FIELD(aux_sample_size),
    FIELD(aux_start_paused),
    FIELD(aux_pause),
    FIELD(aux_resume),
    FIELD(reserved_3),
    FIELD(sig_data),
    FIELD(sample_simd_regs_enabled),
    FIELD(sample_simd_pred_reg_qwords),
    FIELD(sample_simd_vec_reg_qwords),
    FIELD(reserved_4),
    FIELD(sample_simd_pred_reg_intr),
    FIELD(sample_simd_pred_reg_user),
    FIELD(sample_simd_vec_reg_intr),
    FIELD(sample_simd_vec_reg_user),
};

}  // namespace

uint64_t& Attr::config_word(unsigned index) {
  return *std::array{&config, &config1, &config2, &config3, &config4}.at(index);
}

bool Attr::has_late_fields() const {
  const auto bytes = std::bit_cast<std::array<uint8_t, sizeof(Attr)>>(*this);
  return std::any_of(bytes.begin() + offsetof(Attr, config3), bytes.end(), std::identity());
}

uint64_t AttrField::largest() const {
  Attr scratch;
  set(scratch, ~uint64_t{0});
  return ~uint64_t{0} >> std::countl_zero(get(scratch));
}

std::span<const AttrField> attr_fields() {
  return kFields;
}

}  // namespace pmucheck
