#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <span>
#include <string_view>

namespace pmucheck {

// perf_event_attr as the newest kernels know it, since system headers lag. A union goes by its
// first member's name.
struct Attr {
  uint32_t type = 0;
  uint32_t size = 0;
  uint64_t config = 0;
  uint64_t sample_period = 0;
  uint64_t sample_type = 0;
  uint64_t read_format = 0;
  uint64_t disabled : 1 = 0;
  uint64_t inherit : 1 = 0;
  uint64_t pinned : 1 = 0;
  uint64_t exclusive : 1 = 0;
  uint64_t exclude_user : 1 = 0;
  uint64_t exclude_kernel : 1 = 0;
  uint64_t exclude_hv : 1 = 0;
  uint64_t exclude_idle : 1 = 0;
  uint64_t mmap : 1 = 0;
  uint64_t comm : 1 = 0;
  uint64_t freq : 1 = 0;
  uint64_t inherit_stat : 1 = 0;
  uint64_t enable_on_exec : 1 = 0;
  uint64_t task : 1 = 0;
  uint64_t watermark : 1 = 0;
  uint64_t precise_ip : 2 = 0;
  uint64_t mmap_data : 1 = 0;
  uint64_t sample_id_all : 1 = 0;
  uint64_t exclude_host : 1 = 0;
  uint64_t exclude_guest : 1 = 0;
  uint64_t exclude_callchain_kernel : 1 = 0;
  uint64_t exclude_callchain_user : 1 = 0;
  uint64_t mmap2 : 1 = 0;
  uint64_t comm_exec : 1 = 0;
  uint64_t use_clockid : 1 = 0;
  uint64_t context_switch : 1 = 0;
  uint64_t write_backward : 1 = 0;
  uint64_t namespaces : 1 = 0;
  uint64_t ksymbol : 1 = 0;
  uint64_t bpf_event : 1 = 0;
  uint64_t aux_output : 1 = 0;
  uint64_t cgroup : 1 = 0;
  uint64_t text_poke : 1 = 0;
  uint64_t build_id : 1 = 0;
  uint64_t inherit_thread : 1 = 0;
  uint64_t remove_on_exec : 1 = 0;
  uint64_t sigtrap : 1 = 0;
  uint64_t defer_callchain : 1 = 0;
  uint64_t defer_output : 1 = 0;
  uint64_t reserved_1 : 24 = 0;
  uint32_t wakeup_events = 0;
  uint32_t bp_type = 0;
  uint64_t config1 = 0;
  uint64_t config2 = 0;
  uint64_t branch_sample_type = 0;
  uint64_t sample_regs_user = 0;
  uint32_t sample_stack_user = 0;
  uint32_t clockid = 0;
  uint64_t sample_regs_intr = 0;
  uint32_t aux_watermark = 0;
  uint16_t sample_max_stack = 0;
  uint16_t reserved_2 = 0;
  uint32_t aux_sample_size = 0;
  uint32_t aux_start_paused : 1 = 0;
  uint32_t aux_pause : 1 = 0;
  uint32_t aux_resume : 1 = 0;
  uint32_t reserved_3 : 29 = 0;
  uint64_t sig_data = 0;
  uint64_t config3 = 0;
  uint64_t config4 = 0;
  uint16_t sample_simd_regs_enabled = 0;
  uint16_t sample_simd_pred_reg_qwords = 0;
  uint16_t sample_simd_vec_reg_qwords = 0;
  uint16_t reserved_4 = 0;
  uint32_t sample_simd_pred_reg_intr = 0;
  uint32_t sample_simd_pred_reg_user = 0;
  uint64_t sample_simd_vec_reg_intr = 0;
  uint64_t sample_simd_vec_reg_user = 0;

  bool operator==(const Attr&) const = default;

  // config for 0, config1 for 1, and so on up to kConfigWords.
  uint64_t& config_word(unsigned index);
  // Whether it sets anything that came after the first 128 bytes, which older kernels refuse.
  bool has_late_fields() const;
};

constexpr unsigned kConfigWords = 5;
// Past this size, `attr-tail` has a byte to set.
constexpr uint64_t kAttrSizeWithoutTail = 144;

// The names of a mask's bits, lowest first.
using BitNames = std::span<const std::string_view>;

// A field that a program sets by name. The event's own text supplies the type and config words.
struct AttrField {
  std::string_view name;
  uint64_t (*get)(const Attr&);
  void (*set)(Attr&, uint64_t);
  BitNames bits;

  uint64_t largest() const;
};

std::span<const AttrField> attr_fields();

}  // namespace pmucheck
