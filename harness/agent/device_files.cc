#include "agent/device_files.h"

#include <fcntl.h>
#include <linux/stm.h>
#include <sys/ioctl.h>

#include <chrono>
#include <thread>

#include "agent/signals.h"
#include "base/files.h"
#include "base/text.h"

namespace pmucheck::agent {
namespace {

bool write_attribute(std::string_view name, std::string_view value) {
  return write_setting(attribute_path(name), fmt::format("{}\n", value));
}

// An event lets go of its configuration a little after it has gone itself.
void write_when_free(std::string_view name, std::string_view value) {
  constexpr int kMostTries = 200;
  for (int tries = 0; !write_attribute(name, value) && errno == EBUSY && tries < kMostTries;
       ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

Fd open_sink(std::string_view sink) {
  return Fd(open(fmt::format("/dev/{}", sink).c_str(), O_RDONLY | O_CLOEXEC));
}

int64_t read_to_the_end(const Fd& file, size_t block_size, Bytes& content) {
  content.clear();
  if (!file) return -1;
  Bytes block(block_size);
  while (content.size() <= kLongestDump) {
    const ssize_t size = read(file.get(), block.data(), block.size());
    if (size < 0) return -1;
    if (size == 0) break;
    content.insert(content.end(), block.begin(), block.begin() + size);
  }
  return std::ssize(content);
}

int64_t send_message(const op::Emit& emit) {
  const Fd device(open(("/dev/" + emit.source).c_str(), O_WRONLY | O_CLOEXEC));
  alignas(stp_policy_id) char request[sizeof(stp_policy_id) + sizeof kStmPolicy] = {};
  const stp_policy_id header{.size = sizeof request, .width = 1};
  std::memcpy(request, &header, sizeof header);
  std::memcpy(request + sizeof header, kStmPolicy, sizeof kStmPolicy);
  const uint64_t options = emit.guaranteed ? kStmGuaranteed : kStmInvariant;
  if (!device || ioctl(device.get(), STP_POLICY_ID_SET, request) != 0 ||
      ioctl(device.get(), STP_SET_OPTIONS, &options) != 0)
    return -1;
  const std::string message(emit.bytes.value_or(kDefaultMessage), 'm');
  return write(device.get(), message.data(), message.size());
}

}  // namespace

void end_all_sessions(const Machine& machine) {
  for (const auto& [name, mode] : machine.attributes) {
    if (is_switch(name) || name.ends_with("/enable_sink")) write_attribute(name, "0");
  }
}

// Old values are read here, since a step may have a fault armed.
DeviceFiles::DeviceFiles(const Program& program, const Machine& machine) : machine_(machine) {
  for (const Step& step : program.steps) {
    if (const auto* store = step.as<op::Store>()) remember(store->file);
    if (const auto* dump = step.as<op::Dump>()) open_sinks_[dump->sink];
    // What a trace unit shows depends on its past, and showing its trace id allocates one.
    if (const auto* show = step.as<op::Show>();
        show != nullptr && AttributeName(show->file).root == "coresight")
      devices_.emplace(AttributeName(show->file).device);
  }
  // An earlier program's events have left their settings in the trace units.
  reset_devices();
}

DeviceFiles::~DeviceFiles() {
  close_sinks();
  for (const auto& [name, times] : times_on_) {
    for (int time = 0; time < times; ++time) write_attribute(name, "0");
  }
  for (const auto& [name, value] : old_values_) {
    write_when_free(name, value);
    // A TMC keeps its last trace until somebody has opened it.
    const AttributeName parts(name);
    if (parts.file == "enable_sink" && has_memory(parts.device)) open_sink(parts.device);
  }
  reset_devices();
}

void DeviceFiles::remember(const std::string& name) {
  const AttributeName parts(name);
  const auto has = [&](std::string_view file) {
    return machine_.has_attribute(coresight_attribute(parts.device, file), S_IWUSR);
  };
  if (parts.root == "coresight") devices_.emplace(parts.device);
  if (is_switch(name)) times_on_[name];
  if (is_switch(name) || has("reset") || has("channels/chan_xtrigs_reset")) return;
  // No preset is chosen at first, and there is no way back to that.
  if (parts.root == "syscfg" && name.ends_with("/preset")) write_attribute(name, "1");
  if (const auto value = read_file(attribute_path(name))) old_values_[name] = trim(*value);
}

void DeviceFiles::reset_devices() const {
  for (const std::string& device : devices_) {
    for (const auto& [file, value] : kCoreSightDefaults) {
      const std::string name = coresight_attribute(device, file);
      if (machine_.has_attribute(name, S_IWUSR)) write_attribute(name, value);
    }
  }
}

int64_t DeviceFiles::show(const op::Show& show, size_t step) {
  if (show.file.ends_with("traceid")) has_used_coresight_ = true;
  return read_to_the_end(Fd(open(attribute_path(show.file).c_str(), O_RDONLY | O_CLOEXEC)),
                         kDefaultDumpRead, content_of(step));
}

int64_t DeviceFiles::store(const op::Store& store) {
  if (AttributeName(store.file).root != "pmu") has_used_coresight_ = true;
  const Fd file(open(attribute_path(store.file).c_str(), O_WRONLY | O_CLOEXEC));
  const std::string line = store.value + "\n";
  const ssize_t written = file ? write(file.get(), line.data(), line.size()) : -1;
  if (written >= 0 && is_switch(store.file)) {
    std::atomic<int>& times = times_on_.at(store.file);
    if (switches_on(store.value) || --times < 0) ++times;
  }
  return written;
}

int64_t DeviceFiles::dump(const op::Dump& dump, size_t step) {
  has_used_coresight_ = true;
  Fd file = std::exchange(open_sinks_[dump.sink], Fd());
  if (!file) file = open_sink(dump.sink);
  if (file && dump.keep_open) file = out_of_the_way(file.release());
  const int64_t size =
      read_to_the_end(file, dump.bytes.value_or(kDefaultDumpRead), content_of(step));
  if (size >= 0 && dump.keep_open) open_sinks_[dump.sink] = std::move(file);
  return size;
}

// An STM takes messages only from writers that its policy names.
int64_t DeviceFiles::emit(const op::Emit& emit) {
  has_used_coresight_ = true;
  const std::string policy =
      fmt::format("{}/stp-policy/{}.{}", kConfigFsDirectory, emit.source, kStmPolicy);
  const std::string writer = fmt::format("{}/{}", policy, kStmPolicy);
  const bool has_policy = mkdir(policy.c_str(), 0755) == 0 && mkdir(writer.c_str(), 0755) == 0;
  const int64_t written = has_policy ? send_message(emit) : -1;
  const int error = errno;
  // An armed fault strikes only once.
  for (const std::string& directory : {writer, policy}) {
    if (rmdir(directory.c_str()) != 0) rmdir(directory.c_str());
  }
  errno = error;
  return written;
}

}  // namespace pmucheck::agent
