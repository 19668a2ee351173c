#include "export/c_runtime.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "export/c_text.h"

namespace pmucheck {
namespace {

// Those outside comments and literals, and not after a dot.
void collect_names(std::string_view code, std::set<std::string, std::less<>>& names) {
  const auto is_letter = [](unsigned char letter) { return std::isalnum(letter) || letter == '_'; };
  for (size_t at = 0; at < code.size(); ++at) {
    if (code.substr(at, 2) == "/*") {
      at = code.find("*/", at + 2) + 1;
    } else if (code[at] == '"' || code[at] == '\'') {
      for (const char quote = code[at++]; code[at] != quote; ++at) at += code[at] == '\\' ? 1 : 0;
    } else if (is_letter(code[at])) {
      const size_t start = at;
      while (at + 1 < code.size() && is_letter(code[at + 1])) ++at;
      if (start == 0 || code[start - 1] != '.') names.emplace(code.substr(start, at + 1 - start));
    }
  }
}

// Each header that is needed if the code has a name that starts so.
std::string includes_for(const std::set<std::string, std::less<>>& names) {
  constexpr std::pair<std::string_view, std::string_view> kHeaders[] = {
      {"errno.h", "errno"},
      {"fcntl.h", "O_ F_ creat"},
      {"glob.h", "glob"},
      {"linux/bpf.h", "BPF_"},
      {"linux/capability.h", "_LINUX_CAP"},
      {"linux/hw_breakpoint.h", "HW_BREAKPOINT"},
      {"linux/io_uring.h", "IORING_"},
      {"linux/perf_event.h", "perf_event_ PERF_ __u"},
      {"linux/stm.h", "STP_"},
      {"poll.h", "poll POLL"},
      {"pthread.h", "pthread_"},
      {"sched.h", "sched_ unshare"},
      {"semaphore.h", "sem_"},
      {"setjmp.h", "setjmp sigsetjmp"},
      {"signal.h", "SIG"},
      {"stdarg.h", "va_"},
      {"stdint.h", "uintptr_t"},
      {"stdio.h", "printf snprintf FILE"},
      {"stdlib.h", "exit atoi strtoull"},
      {"string.h", "str memset"},
      {"sys/epoll.h", "epoll_"},
      {"sys/ioctl.h", "ioctl"},
      {"sys/mman.h", "mmap munmap memfd_"},
      {"sys/mount.h", "mount"},
      {"sys/prctl.h", "prctl"},
      {"sys/resource.h", "RLIMIT_"},
      {"sys/stat.h", "mkdir"},
      {"sys/syscall.h", "SYS_"},
      {"sys/wait.h", "wait"},
      {"time.h", "timespec"},
      {"unistd.h", "syscall getpagesize usleep close fork"}};
  const auto is_used = [&](std::string_view start) {
    const auto next = names.lower_bound(start);
    return next != names.end() && next->starts_with(start);
  };
  std::string lines = "#define _GNU_SOURCE\n";
  for (const auto& [header, starts] : kHeaders) {
    if (std::ranges::any_of(split(starts, ' '), is_used))
      lines += fmt::format("#include <{}>\n", header);
  }
  return lines;
}

// As macros, by name.
std::vector<std::pair<std::string_view, std::string>> shared_constants() {
  const auto hex = [](uint64_t value) { return fmt::format("{:#x}", value); };
  const auto assembly = [](std::string_view text) {
    std::string lines;
    for (const std::string_view line : split(trim(text), '\n'))
      lines += " \\\n\t" + c_string(fmt::format("{}; ", line));
    return lines;
  };
  std::vector<std::string> fault_settings;
  for (const char* setting : kFaultSettings) fault_settings.push_back(c_string(setting));
  std::vector<std::string> defaults;
  for (const auto& [file, value] : kCoreSightDefaults)
    defaults.push_back(fmt::format("{{ {}, {} }}", c_string(file), c_string(value)));
  return {{"UNOWNED_TYPE", hex(kUnownedType)},
          {"NO_SUCH_TASK", hex(kNoSuchTask)},
          {"UNKNOWN_COMMAND", hex(kUnknownCommand)},
          {"BAD_ARGUMENT", fmt::format("({}L)", kBadArgument)},
          {"KERNEL_FILTER_RANGE", c_string(kKernelFilterRange)},
          {"FILTER_MARGIN", c_number(kFilterMargin)},
          {"MOST_COPIES", c_number(kMostCopies)},
          {"LONGEST_READ", c_number(kLongestRead)},
          {"POLLED_EVENTS", hex(kPolledEvents)},
          {"SLEEP_NS", c_number(kSleepNs)},
          {"BUSY_PAUSE_NS", c_number(kBusyPauseNs)},
          {"STOP_ARGUMENT", c_string(kStopArgument)},
          {"PARANOID_FILE", c_string(kParanoidFile)},
          {"FAIL_NTH_FILE", c_string(kFailNthFile)},
          {"PROBE_FAULT_FILE", c_string(kProbeFaultFile)},
          {"WARN_ONCE_FILE", c_string(kWarnOnceFile)},
          {"FAULT_SETTINGS", join(fault_settings, ", \\\n\t")},
          {"PERF_MAPPING_NAME", c_string(kPerfMappingName)},
          {"PINNED_LABEL", c_string(kPinnedLabel)},
          {"PMU_DIRECTORY", c_string(kPmuDirectory)},
          {"CORESIGHT_DEVICES", c_string(kCoreSightDirectory)},
          {"PCI_DEVICES", c_string(kPciDirectory)},
          {"LAB_PARAMETERS", c_string(kLabParameters)},
          {"CORESIGHT_DEFAULTS", join(defaults, ", \\\n\t")},
          {"CONFIGFS", c_string(kConfigFsDirectory)},
          {"STM_POLICY", c_string(kStmPolicy)},
          {"LONGEST_DUMP", c_number(kLongestDump)},
          {"LONGEST_MESSAGE", c_number(kLongestMessage)},
          {"CGROUP", c_string(kCgroupDirectory)},
          {"INNER_CGROUP", c_string(kInnerCgroupDirectory)},
          {"LIBRARY_NAME", c_string(kLibraryName)},
          {"LIBRARY_BYTES", c_number(kLibraryBytes)},
          {"SEMAPHORE_OFFSET", c_number(kSemaphoreOffset)},
          {"LIBRARY_HEADER", assembly(PMUCHECK_LIBRARY_HEADER)},
          {"LIBRARY_X86_64", assembly(PMUCHECK_LIBRARY_X86_64)},
          {"LIBRARY_ARM64", assembly(PMUCHECK_LIBRARY_ARM64)},
          {"COMPAT_PROGRAM", assembly(PMUCHECK_COMPAT_PROGRAM)},
          {"WORK_FUNCTIONS", c_number(PMUCHECK_WORK_FUNCTIONS)},
          {"WORK_STRIDE", c_number(PMUCHECK_WORK_STRIDE)},
          {"WORK_MARK", fmt::format("({:#x}L)", PMUCHECK_WORK_MARK)},
          {"MODEL_DEVICE", c_string(PMUCHECK_MODEL_DEVICE)},
          {"MODEL_IOC_RUN", hex(PMUCHECK_IOC_RUN)}};
}

}  // namespace

std::string c_support_for(std::string_view code, std::string_view runtime, std::string_view more) {
  constexpr std::string_view kMark = "\n@@ ";
  std::set<std::string, std::less<>> needed;
  collect_names(code, needed);
  std::string support;
  for (size_t at = 0; (at = runtime.rfind(kMark)) != std::string_view::npos;
       runtime = runtime.substr(0, at)) {
    const auto [names, piece] = cut(runtime.substr(at + kMark.size()), '\n');
    const auto is_needed = [&](std::string_view name) { return needed.contains(name); };
    if (std::ranges::none_of(split(names, ' '), is_needed)) continue;
    collect_names(piece, needed);
    support.insert(0, fmt::format("{}\n\n", trim(piece)));
  }
  std::string macros;
  for (const auto& [name, value] : shared_constants()) {
    if (needed.contains(name)) macros += fmt::format("#define {} {}\n", name, value);
  }
  return fmt::format("{}\n{}{}{}", includes_for(needed), more, macros.empty() ? "" : macros + "\n",
                     support);
}

}  // namespace pmucheck
