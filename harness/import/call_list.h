#pragma once

#include <set>

#include "import/import.h"
#include "program/validate.h"

namespace pmucheck::importing {

// A report does not say what the reporter's was.
constexpr uint64_t kPageSize = 4096;

// perf_event_open's arguments. A descriptor is any text that stands for it.
struct OpenCall {
  Attr attr;
  int64_t task = 0;
  int64_t cpu = -1;
  std::string group;
  uint64_t flags = 0;
  std::string descriptor;  // Empty if it failed.
  // Where the log gives them.
  std::string pmu;
  std::string tracepoint;
};

// Makes steps of another program's system calls. Those on other descriptors are passed over.
class CallList {
 public:
  explicit CallList(PmuNames names) : names_(std::move(names)) {}

  void open(const OpenCall& call);
  // Gives it its name, its target, and a descriptor that is that name.
  EventRef open(op::Open open, int64_t task);
  // Lengths are in bytes. `address` is any text that stands for it.
  void map(const std::string& descriptor, uint64_t length, uint64_t offset, bool is_writable,
           bool is_private = false, const std::string& address = "");
  void unmap(const std::string& address);
  // `text` is a filter, or SET_OUTPUT's descriptor.
  void ioctl(const std::string& descriptor, uint64_t command, uint64_t value,
             const std::string& text = "");
  void read(const std::string& descriptor, Number bytes = {});
  void close(const std::string& descriptor);
  // Has the last step's nth allocation fail.
  void fail_last(uint64_t nth);

  bool knows(const std::string& descriptor) const { return events_.contains(descriptor); }
  void remark(const std::string& text);
  void leave_out(const std::string& what) { remark("Left out: " + what); }
  Imported finish();

 private:
  bool add(Step step);
  ActorRef actor_for(int64_t task);
  EventName event_of(const OpenCall& call);
  // Stands in for whatever the reporter's tasks ran.
  void work();

  PmuNames names_;
  Imported imported_;
  Validator validator_;
  std::map<std::string, EventRef> events_;  // By descriptor.
  std::map<std::string, Step> unmappings_;  // By address.
  std::map<int64_t, ActorRef> actors_;
  std::set<int64_t> cpus_;
  std::vector<EventRef> awaiting_exec_;
  bool has_idle_events_ = false;  // One was opened or enabled since the last work.
};

}  // namespace pmucheck::importing
