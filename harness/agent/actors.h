#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "base/mapping.h"
#include "program/program.h"

namespace pmucheck::agent {

// What a step came to. It has no pointers, so that it can cross between processes.
struct StepOutcome {
  bool ran = false;
  bool fault_injected = false;
  int error = 0;
  int64_t result = 0;
  uint64_t value = 0;
  unsigned cpu = 0;
  uint32_t tid = 0;
  size_t data_size = 0;
  std::array<uint8_t, kLongestRead> data;
};

void move_to_cpu(unsigned cpu, pid_t task = 0);

// The threads and child processes of one program. A child holds its own copy of the program, so an
// order is only a step's index.
class Actors {
 public:
  struct Hooks {
    std::function<void(size_t step, StepOutcome&)> perform;
    std::function<void(const op::Spawn& spawn)> busy_round;
    const char* compat_program = nullptr;
    std::function<void()> after_fork;
  };

  Actors(const Program& program, Hooks hooks);
  Actors(const Actors&) = delete;
  Actors& operator=(const Actors&) = delete;
  ~Actors();

  // Returns once the actor exists, with its thread id, or -1 and errno.
  pid_t spawn(const op::Spawn& spawn);
  // Each returns once the kernel has finished with it, as the system call does.
  int exec(const op::Exec& exec);
  int end(const std::string& name);
  // 0 if it was never started, or has ended.
  pid_t tid_of(const std::string& name);

  // Busy actors, but for the one named, wait from hold() until release().
  void hold(const std::string& but_for);
  void release();

  void begin(const std::string& name, size_t step);
  const StepOutcome& finish(const std::string& name);

 private:
  struct Mailbox {
    std::atomic<uint32_t> orders;
    std::atomic<uint32_t> replies;  // The first says that the actor has started.
    std::atomic<uint32_t> is_held;
    size_t step;
    pid_t tid;
    bool is_process;
    bool has_execed;
    StepOutcome outcome;
  };

  Mailbox& mailbox_of(const std::string& name);
  void live(const op::Spawn& spawn, Mailbox& mailbox);
  void dismiss(const std::string& name);
  void reap();

  Hooks hooks_;
  std::vector<std::string> names_;
  Mapping mailboxes_;
  // Those that this process started. Two steps that race may each start or end one.
  std::mutex own_mutex_;
  std::map<std::string, std::thread> threads_;
  std::vector<pid_t> children_;
};

}  // namespace pmucheck::agent
