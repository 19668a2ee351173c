// Steps that the scenarios of counting PMUs share.
#include <fmt/core.h>

#include "properties/scenario.h"

namespace pmucheck {

// Each spawn returns once its thread exists.
std::string attach_to_threads(std::string_view event, std::string_view spawn_options,
                              std::string_view work_options) {
  std::string spawns = "spawn p process\n";
  std::string opens;
  std::string runs;
  for (unsigned thread = 1; thread <= 2; ++thread) {
    const auto with_function = [thread](std::string_view options) {
      return options.empty() ? "" : fmt::format("{} function={}", options, thread);
    };
    spawns += fmt::format("spawn t{} by=p {}\n", thread, with_function(spawn_options));
    opens += fmt::format(
        "open e{0} {1} disabled sample_type=ip+tid+id target=t{0}\nmap e{0} pages=8\nioctl e{0} "
        "enable\n",
        thread, event);
    runs += fmt::format("work by=t{0} {1}\nwork by=t{0} {1}\nioctl e{0} disable\nread e{0}\n",
                        thread, with_function(work_options));
  }
  return spawns + opens + runs;
}

std::string count_twice(std::string_view event) {
  return fmt::format("open a {} disabled read_format=time_enabled+time_running+id\n", event) +
         "ioctl a enable\nwork\nread a\nwork\nioctl a disable\nread a\nwork\nread a\nioctl a "
         "reset\nread a\n";
}

}  // namespace pmucheck
