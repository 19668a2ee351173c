#pragma once

#include <array>
#include <atomic>
#include <map>
#include <set>

#include "base/fd.h"
#include "program/program.h"

namespace pmucheck::agent {

// For when a worker has died with sessions on.
void end_all_sessions(const Machine& machine);

// What one program does through devices' files, which is undone with this object.
class DeviceFiles {
 public:
  DeviceFiles(const Program& program, const Machine& machine);
  DeviceFiles(const DeviceFiles&) = delete;
  DeviceFiles& operator=(const DeviceFiles&) = delete;
  ~DeviceFiles();

  // Each returns as a system call does.
  int64_t show(const op::Show& show, size_t step);
  int64_t store(const op::Store& store);
  int64_t dump(const op::Dump& dump, size_t step);
  int64_t emit(const op::Emit& emit);

  // Whether CoreSight's drivers may hold something of the program's.
  bool has_used_coresight() const { return has_used_coresight_; }
  // What that step, a show or a dump, has read.
  Bytes take_content(size_t step) { return std::exchange(content_of(step), {}); }
  void close_sinks() { open_sinks_.clear(); }

 private:
  void remember(const std::string& name);
  void reset_devices() const;
  Bytes& content_of(size_t step) { return contents_[step % contents_.size()]; }

  const Machine& machine_;
  std::set<std::string> devices_;  // CoreSight's, where only a reset undoes a change.
  std::map<std::string, std::string> old_values_;
  // These two have all their entries from the start, so that steps can race.
  std::map<std::string, std::atomic<int>> times_on_;
  std::map<std::string, Fd> open_sinks_;
  std::array<Bytes, 2> contents_;  // Two steps may race.
  std::atomic<bool> has_used_coresight_ = false;
};

}  // namespace pmucheck::agent
