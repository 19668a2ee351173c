#include "agent/guest.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <termios.h>

#include <algorithm>
#include <thread>

#include "agent/devices.h"
#include "agent/library.h"
#include "agent/serve.h"
#include "agent/workload_file.h"
#include "base/process.h"
#include "base/text.h"
#include "program/constants.h"
#include "transcript/protocol.h"

namespace pmucheck::agent {
namespace {

void mount_file_systems() {
  const auto attach = [](const char* type, const char* place) {
    mkdir(place, 0755);
    mount(type, place, type, 0, nullptr);
  };
  attach("devtmpfs", "/dev");
  attach("proc", "/proc");
  attach("sysfs", "/sys");
  attach("debugfs", "/sys/kernel/debug");
  attach("configfs", kConfigFsDirectory.c_str());
  attach("tracefs", "/sys/kernel/tracing");
  // In version 2, perf's controller is missing until some other one has been switched on.
  mount("cgroup", "/sys/fs/cgroup", "cgroup", 0, "perf_event");
  mkdir(kCgroupDirectory.c_str(), 0755);
  attach("tmpfs", "/tmp");
  mount_workload_file();
  mount_overlay();
}

void arm_fault_injection() {
  for (const char* setting : kFaultSettings) write_setting(setting, "0");
}

std::optional<Path> entry_starting_with(const Path& directory, std::string_view prefix) {
  for (const Path& entry : list_directory(directory)) {
    if (entry.filename().string().starts_with(prefix)) return entry;
  }
  return std::nullopt;
}

Result<Fd> open_virtio_port() {
  // The port appears only after the driver and QEMU have talked. The controller bounds the wait.
  while (!entry_starting_with("/dev", "vport"))
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  Fd port(open(entry_starting_with("/dev", "vport")->c_str(), O_RDWR | O_CLOEXEC));
  if (!port) return system_error("cannot open the virtio port");
  return port;
}

// For kernels whose virtio drivers are modules. The console is ttyS0 on x86, and ttyAMA0 on Arm.
Result<Fd> open_spare_serial_port() {
  const char* path = path_exists("/dev/ttyAMA0") ? "/dev/ttyS0" : "/dev/ttyS1";
  Fd port(open(path, O_RDWR | O_NOCTTY | O_CLOEXEC));
  termios modes{};
  if (!port || tcgetattr(port.get(), &modes) != 0) {
    return system_error(
        fmt::format("the kernel has no built-in virtio console, and {} does not open", path));
  }
  cfmakeraw(&modes);
  cfsetspeed(&modes, B4000000);
  modes.c_cflag |= CLOCAL;
  tcsetattr(port.get(), TCSANOW, &modes);
  return port;
}

Status run_command(int port, std::string_view arguments) {
  Command command{.environment = {"PATH=/usr/bin:/bin:/usr/sbin:/sbin", "HOME=/tmp"}};
  for (const std::string_view word : split(arguments, '\0')) command.arguments.emplace_back(word);
  command.arguments.pop_back();
  const auto send = [port](std::string_view text) {
    write_all(port, protocol::frame(protocol::Message::kOutput, std::string(text)));
  };
  const auto finished =
      run_to_end(command, [&](std::string_view line) { send(fmt::format("{}\n", line)); });
  // What follows the last newline has not been sent.
  send(finished ? finished->output.substr(finished->output.rfind('\n') + 1)
                : finished.error().message + "\n");
  write_all(port, protocol::frame(protocol::Message::kExit, finished ? finished->status : 127));
  // If init ended now, the panic could overtake the status.
  Bytes until_hangup(1);
  read_exactly(port, until_hangup);
  return {};
}

}  // namespace

Status run_as_init() {
  mount_file_systems();
  arm_fault_injection();
  load_all_modules();
  const bool has_virtio =
      entry_starting_with("/sys/bus/virtio/drivers/virtio_console", "virtio").has_value();
  const Fd port = TRY(has_virtio ? open_virtio_port() : open_spare_serial_port());
  if (const auto arguments = read_file(protocol::kGuestCommand))
    return run_command(port.get(), *arguments);
  return serve(
      {.input = port.get(), .output = port.get(), .tier = Tier::kDisruptive, .emulated = true});
}

}  // namespace pmucheck::agent
