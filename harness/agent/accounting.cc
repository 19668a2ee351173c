#include "agent/accounting.h"

#include <fcntl.h>
#include <linux/hw_breakpoint.h>

#include <algorithm>
#include <array>
#include <bit>

#include "agent/perf_calls.h"
#include "base/files.h"
#include "base/mapping.h"
#include "base/text.h"
#include "program/program.h"

namespace pmucheck::agent {
namespace {

constexpr size_t kStrayDescriptors = 2;

bool is_open(int fd) {
  return fcntl(fd, F_GETFD) >= 0;
}

std::optional<std::string> reread(const Fd& file) {
  std::string content;
  std::array<char, 4096> block;
  for (ssize_t size = 0; (size = pread(file.get(), block.data(), block.size(),
                                       static_cast<off_t>(content.size()))) != 0;) {
    if (size < 0) return std::nullopt;
    content.append(block.data(), size);
  }
  return content;
}

}  // namespace

Accounting::Accounting()
    : status_(open("/proc/self/status", O_RDONLY)), maps_(open("/proc/self/maps", O_RDONLY)) {
  for (int fd = 0; free_descriptors_.size() < kMostEvents + kStrayDescriptors; ++fd) {
    if (is_open(fd)) {
      ++own_descriptors_;
    } else {
      free_descriptors_.push_back(fd);
    }
  }
}

uint64_t Accounting::descriptors(size_t events) const {
  return own_descriptors_ +
         std::ranges::count_if(std::span(free_descriptors_).first(events + kStrayDescriptors),
                               is_open);
}

std::optional<uint64_t> Accounting::perf_mappings() const {
  const auto maps = reread(maps_);
  if (!maps) return std::nullopt;
  uint64_t count = 0;
  for (size_t at = 0; (at = maps->find(kPerfMappingName, at)) != std::string::npos; ++at) ++count;
  return count;
}

std::optional<uint64_t> Accounting::pinned_pages() const {
  constexpr std::string_view kLabel = kPinnedLabel;
  const std::string status = reread(status_).value_or("");
  const size_t at = status.find(kLabel);
  if (at == std::string::npos) return std::nullopt;
  return std::strtoull(&status[at + kLabel.size()], nullptr, 10) / (getpagesize() / 1024);
}

std::optional<uint64_t> Accounting::user_charge(const Machine& machine) const {
  constexpr uint64_t kLargestProbe = 64 << 20;
  const auto before = pinned_pages();
  if (!before || machine.allowance_pages * machine.page_size > kLargestProbe) return std::nullopt;
  std::vector<Mapping> rings;
  for (uint64_t left = machine.allowance_pages; left > 0;) {
    const uint64_t pages = 1 + std::bit_floor(left - 1);
    const Fd event(open_dummy_event());
    if (!rings.emplace_back(pages * machine.page_size, PROT_READ, MAP_SHARED, event.get()))
      return std::nullopt;
    left -= pages;
  }
  const auto after = pinned_pages();
  if (!after) return std::nullopt;
  return *after - *before;
}

std::optional<uint64_t> Accounting::breakpoint_slots() const {
  constexpr size_t kMostSlots = 64;
  alignas(8) static uint64_t never_written = 0;
  Attr attr{.type = PERF_TYPE_BREAKPOINT,
            .size = sizeof(Attr),
            .disabled = 1,
            .exclude_kernel = 1,
            .bp_type = HW_BREAKPOINT_W,
            .config1 = reinterpret_cast<uint64_t>(&never_written),
            .config2 = HW_BREAKPOINT_LEN_8};
  std::vector<Fd> events;
  while (events.size() < kMostSlots) {
    Fd event(perf_event_open(&attr, 0, -1, -1, 0));
    if (!event) return errno == ENOSPC ? std::optional(events.size()) : std::nullopt;
    events.push_back(std::move(event));
  }
  return std::nullopt;
}

std::optional<uint64_t> Accounting::callchain_buffers(const Machine& machine) {
  if (write_setting(kMaxStackFile, std::to_string(machine.max_stack))) return 0;
  return errno == EBUSY ? std::optional(1) : std::nullopt;
}

uint64_t Accounting::bpf_programs() {
  uint64_t count = 0;
  for (bpf_attr walk{}; bpf(BPF_PROG_GET_NEXT_ID, walk, offsetof(bpf_attr, open_flags)) == 0;
       ++count)
    walk.start_id = std::exchange(walk.next_id, 0);
  return count;
}

}  // namespace pmucheck::agent
