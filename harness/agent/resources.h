#pragma once

#include "agent/actors.h"
#include "agent/device_files.h"
#include "agent/devices.h"
#include "agent/interleaver.h"
#include "agent/library.h"
#include "agent/models.h"
#include "agent/other_process.h"
#include "agent/ring.h"
#include "agent/settings.h"
#include "machine/machine.h"

namespace pmucheck::agent {

struct HeldEvent {
  std::string name;
  const Pmu* pmu = nullptr;
  Attr attr;  // As it was opened.
  Fd fd;
  Fd watcher;  // An epoll instance.
  Fd bpf_link;
  std::optional<uint64_t> tracepoint_id;  // Of its aim.
  Ring ring;
  uint64_t aux_offset = 0;
  // The event through which the ring that this one is redirected to is mapped.
  const HeldEvent* output = nullptr;

  // As close() returns. A link would keep the event alive.
  int close() {
    bpf_link = Fd();
    return fd ? ::close(fd.release()) : 0;
  }
  bool is_mapped() const { return ring.has_data() || ring.has_aux(); }
};

// Owns what one program's steps make.
class Resources {
 public:
  Resources(const Program& program, const Machine& machine, const Models& models, Devices& devices,
            Interleaver& interleaver);
  ~Resources();

  HeldEvent& event(const EventRef& name);
  // perf_event_open's pid argument. Nothing if that actor is not there.
  std::optional<int> task_for(const op::Open& open);
  // For `group` and `to`: -1 for none, and nothing if that event is not open.
  std::optional<int> descriptor_for(const EventRef& name);
  void redirect(HeldEvent& source, const EventRef& to);
  // On the calling thread's CPU. Gives the number of loops.
  uint64_t run(const op::Work& work) const;

  const Program& program;
  const Machine& machine;
  const Models& models;
  Devices& devices;
  Interleaver& interleaver;
  // As the step that races with work began.
  std::map<std::string, uint64_t> heads_seen;
  // In this order, since the actors must end first.
  std::vector<HeldEvent> events;
  DeviceFiles device_files;
  Settings settings;
  Fd cgroup;
  Library library;
  // One for the odd steps and one for the even, since two may race.
  std::array<std::optional<OtherProcess>, 2> other_processes;
  Actors actors;
};

}  // namespace pmucheck::agent
