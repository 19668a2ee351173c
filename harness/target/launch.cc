#include "target/launch.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <memory>
#include <thread>

#include "base/log.h"
#include "base/text.h"
#include "lab/guest_image.h"
#include "lab/places.h"

namespace pmucheck {
namespace {

using Arguments = std::vector<std::string>;

void append(Arguments& arguments, const Arguments& more) {
  arguments.insert(arguments.end(), more.begin(), more.end());
}

// Always emulated: /dev/kvm can open and then hang a guest for good, and the models need no more.
// The CPUs take turns on one thread, except in a free-running lab. That is quicker, more
// repeatable, and on a busy host neither spins on a lock of the other. On two threads, QEMU 7.2 can
// also run code that the kernel has since patched, so one with jump labels dies of a stale int3.
Arguments machine_arguments(const Guest& guest) {
  const Architecture& architecture = *guest.architecture;
  Arguments arguments = {architecture.emulator,
                         "-accel",
                         guest.free_running ? "tcg,thread=multi" : "tcg,thread=single",
                         "-m",
                         "1024",
                         "-nodefaults",
                         "-no-user-config",
                         "-display",
                         "none",
                         "-nic",
                         "none",
                         "-no-reboot"};
  append(arguments, architecture.board);
  if (const Variant* variant = architecture.find_variant(guest.variant))
    append(arguments, variant->board);
  return arguments;
}

// For a kernel without sockets, such as a lab's.
Result<Connection> start_over_pipes(Command command) {
  std::vector<Fd> ours;
  std::vector<Fd> theirs;
  for (int* stream : {&command.input, &command.output, &command.errors}) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return system_error("cannot make a pipe");
    if (stream == &command.input) std::swap(ends[0], ends[1]);
    fcntl(ours.emplace_back(ends[0]).get(), F_SETFL, O_NONBLOCK);
    *stream = theirs.emplace_back(ends[1]).get();
  }
  Fd console = std::move(ours.back());
  ours.pop_back();
  return Connection(TRY(Process::start(command)), std::move(ours), std::move(console));
}

// An emulated x86's TSC runs at the host's rate. On a busy host the guest fails to measure that,
// and falls back to a clock that ticks every 4 ms.
uint64_t guest_tsc_khz() {
#if defined(__x86_64__)
  const auto started = std::chrono::steady_clock::now();
  const uint64_t first = __builtin_ia32_rdtsc();
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  const auto ticks = static_cast<double>(__builtin_ia32_rdtsc() - first);
  return static_cast<uint64_t>(ticks / Seconds(std::chrono::steady_clock::now() - started).count() /
                               1000);
#else
  return 1'000'000;  // Elsewhere QEMU counts nanoseconds.
#endif
}

std::string kernel_arguments(const Guest& guest) {
  // The console shows warnings, since after a death it is all that is left of the log.
  // Mapping a ring can wait for a grace period, which is otherwise most of a program's time.
  std::string text = guest.architecture->kernel_arguments +
                     " loglevel=5 no_console_suspend panic=-1 oops=panic kasan_multi_shot nokaslr"
                     " rcupdate.rcu_expedited=1";
  if (guest.architecture->has_tsc) text += fmt::format(" tsc_early_khz={}", guest_tsc_khz());
  if (!guest.looks_for_lost_memory) text += " kmemleak=off";
  if (!guest.variant.empty()) {
    text +=
        fmt::format(" pmucheck.variant={} pmucheck.free_running={} pmucheck.seed={}", guest.variant,
                    guest.free_running ? 1 : 0, static_cast<uint32_t>(guest.seed));
    // An emulated interrupt is so slow that the kernel would keep lowering its sample rate.
    text += " nmi_watchdog=0 sysctl.kernel.perf_cpu_time_max_percent=0";
    const Variant& variant = *guest.architecture->find_variant(guest.variant);
    text += fmt::format(" pmucheck.system={} {}", variant.is_system() ? 1 : 0,
                        variant.kernel_arguments);
  }
  if (!guest.append.empty()) text += " " + guest.append;
  return fmt::format("{} rdinit={} -- guest", text, protocol::kGuestAgent);
}

Result<Connection> start_emulator(Command command, size_t window) {
  std::vector<Fd> ours;
  std::vector<Fd> theirs;
  for (const char* name : {"virtio", "spare", "console"}) {
    auto [near, far] = TRY(make_socket_pair());
    append(command.arguments, {"-chardev", fmt::format("socket,id={},fd={}", name, far.get())});
    command.inherited.push_back(far.get());
    ours.push_back(std::move(near));
    theirs.push_back(std::move(far));
  }
  // QEMU's own complaints then appear with the console.
  command.errors = theirs.back().get();
  logging::debug("starting {}", join(command.arguments, " "));
  Process process = TRY(Process::start(command));
  Fd console = std::move(ours.back());
  ours.pop_back();
  Connection connection(std::move(process), std::move(ours), std::move(console));
  connection.window = window;
  connection.is_emulator = true;
  return connection;
}

}  // namespace

Launcher local_launcher(Tier tier) {
  return [tier]() -> Result<Connection> {
    const Path agent = TRY(lab::agent_for(native_architecture()));
    Command command{.arguments = {agent, "serve", std::string(name_of(tier))}, .shielded = true};
    auto sockets = make_socket_pair();
    if (!sockets) return start_over_pipes(std::move(command));
    auto [console, agents_errors] = TRY(make_socket_pair());
    command.input = command.output = sockets->second.get();
    command.errors = agents_errors.get();
    Process process = TRY(Process::start(command));
    std::vector<Fd> ports;
    ports.push_back(std::move(sockets->first));
    return Connection(std::move(process), std::move(ports), std::move(console));
  };
}

Result<Launcher> guest_launcher(const Guest& guest) {
  // The kernel would hand all that follows to the agent, or take the agent's name into a string.
  if (contains(" " + guest.append + " ", " -- ") || std::ranges::count(guest.append, '"') % 2 != 0)
    return input_error("--append: {} has -- or an open quote in it", excerpt(guest.append));
  const Architecture& architecture = *guest.architecture;
  Command command{.arguments = machine_arguments(guest), .shielded = true};
  // Copies in memory: nothing to clean up, and a rebuilt lab cannot change under a running check.
  const auto files = std::make_shared<std::vector<Fd>>();
  const auto attach = [&](const char* option, const std::string& content) -> Status {
    files->push_back(TRY(make_memory_file(content)));
    append(command.arguments, {option, path_of(files->back())});
    command.inherited.push_back(files->back().get());
    return {};
  };
  if (architecture.has_device_tree && !guest.variant.empty()) {
    const bool takes_devices = architecture.find_variant(guest.variant)->is_system();
    TRY(attach("-dtb",
               TRY(lab::make_device_tree(architecture, guest.variant,
                                         takes_devices ? guest.devices : std::vector<Path>(),
                                         command.arguments))));
  }
  TRY(attach("-kernel", TRY(read_file(guest.kernel))));
  TRY(attach("-initrd",
             TRY(lab::make_initramfs(architecture, {guest.modules, guest.files}, guest.command))));
  append(command.arguments,
         {"-append", kernel_arguments(guest), "-serial", "chardev:console", "-device",
          architecture.virtio_serial + ",max_ports=2", "-device", "virtserialport,chardev=virtio",
          "-device", architecture.spare_serial + ",chardev=spare"});
  // A serial line, which a kernel from elsewhere may need, keeps answers in the guest for a while.
  const size_t window = guest.variant.empty() ? 1 : 24;
  return Launcher([command, files, window] { return start_emulator(command, window); });
}

}  // namespace pmucheck
