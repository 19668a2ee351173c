#pragma once

#include <optional>
#include <string>
#include <vector>

namespace pmucheck {

// The first warning, oops or panic in a kernel log or console.
struct KernelReport {
  std::string title;  // Free of addresses and counts, as in "warning-in-perf_mmap".
  std::vector<std::string> lines;
  bool is_plain_warning = false;  // The kernel can go on, and will report the next one too.

  static std::optional<KernelReport> find(const std::vector<std::string>& log);
  // Whether it names both the agent and perf's code.
  bool implicates_agent() const;
};

// A message's words, joined by dashes, without numbers.
std::string slug_of(std::string_view message);
// Without its "<level>" or "[time]" prefix.
std::string_view message_of(std::string_view line);

}  // namespace pmucheck
