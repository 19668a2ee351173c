#pragma once

#include <memory>

#include "agent/actors.h"
#include "agent/models.h"
#include "agent/ring.h"
#include "agent/settings.h"
#include "machine/machine.h"

namespace pmucheck::agent {

// Carries out one program's steps, and owns what they make.
class Operations {
 public:
  struct Event {
    std::string name;
    const Pmu* pmu = nullptr;
    Attr attr;  // As it was opened.
    Fd fd;
    Fd watcher;  // An epoll instance.
    Ring ring;
    // The event through which the ring that this one is redirected to is mapped.
    const Event* output = nullptr;

    bool is_mapped() const { return ring.has_data() || ring.has_aux(); }
  };

  Operations(const Program& program, const Machine& machine, const Models& models);
  ~Operations();

  // On the calling thread, whatever the step's actor.
  void perform(size_t index, Outcome& outcome);

  Actors& actors() { return actors_; }
  std::span<Event> events() { return events_; }

 private:
  // Each gives the call's result, or nothing if what it needs is not there.
  using Call = std::optional<int64_t>;

  Call dispatch(const Step& step, Outcome& outcome);
  Call on_event(const Step& step, Event& event, Outcome& outcome);
  Call open(const Step& step, Event& event, Outcome& outcome);
  Call crowd(const Step& step, const Event& event, Outcome& outcome);
  Call wait(const Event& event, Outcome& outcome) const;
  Call map(const Step& step, Event& event);
  Call map_aux(const Step& step, Event& event);
  Call unmap(const Step& step, Event& event);
  Call control(const Step& step, Event& event);
  Call set_output(const Step& step, Event& event);
  Call work(const Step& step, Outcome& outcome);

  Event& event_named(const std::string& name);
  // perf_event_open's pid argument. Nothing if that actor is not there.
  std::optional<int> task_for(const Step& open);
  // For `group` and `to`: -1 for none, and nothing if that event is not open.
  std::optional<int> descriptor_for(const std::string& name);
  void redirect(Event& event, const std::string& to);
  uint64_t loops_for(const Step& step) const;

  const Program& program_;
  const Machine& machine_;
  const Models& models_;
  std::vector<Event> events_;
  Settings settings_;
  Fd cgroup_;
  Actors actors_;
};

}  // namespace pmucheck::agent
