#include "agent/actors.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>

#include "base/files.h"
#include "machine/snapshot.h"

namespace pmucheck::agent {
namespace {

constexpr size_t kQuit = ~size_t{0};
constexpr size_t kExec = kQuit - 1;
constexpr size_t kExecCompat = kQuit - 2;

// std::atomic's own wait is private to one process.
void wait_while(std::atomic<uint32_t>& word, uint32_t value, const timespec* limit = nullptr) {
  do {
    syscall(SYS_futex, &word, FUTEX_WAIT, value, limit);
  } while (limit == nullptr && word == value);
}

void wake(std::atomic<uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX);
}

void bump(std::atomic<uint32_t>& word) {
  ++word;
  wake(word);
}

// The raw calls, since libc's would change every thread.
bool become_user(uid_t uid, uint64_t capabilities) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  const auto low = static_cast<uint32_t>(capabilities);
  const auto high = static_cast<uint32_t>(capabilities >> 32);
  __user_cap_data_struct kept[] = {{low, low, 0}, {high, high, 0}};
  return prctl(PR_SET_KEEPCAPS, 1) == 0 && syscall(SYS_setresuid, uid, uid, uid) == 0 &&
         (uid == 0 || syscall(SYS_capset, &header, kept) == 0) && prctl(PR_SET_DUMPABLE, 1) == 0;
}

}  // namespace

void move_to_cpu(unsigned cpu, pid_t task) {
  std::vector<cpu_set_t> sets(cpu / CPU_SETSIZE + 1);
  const size_t size = sets.size() * sizeof(cpu_set_t);
  CPU_SET_S(cpu, size, sets.data());
  sched_setaffinity(task, size, sets.data());
}

Actors::Actors(const Program& program, Hooks hooks) : hooks_(std::move(hooks)) {
  for (const Step& step : program.steps) {
    if (const auto* spawn = step.as<op::Spawn>()) names_.push_back(spawn->name);
  }
  if (names_.empty()) return;
  mailboxes_ = Mapping(names_.size() * sizeof(Mailbox), PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS, -1);
}

Actors::~Actors() {
  for (const std::string& name : names_) {
    if (tid_of(name) != 0) dismiss(name);
  }
  reap();
}

void Actors::dismiss(const std::string& name) {
  if (!mailbox_of(name).has_execed) return begin(name, kQuit);
  kill(tid_of(name), SIGKILL);
}

int Actors::exec(const op::Exec& exec) {
  const std::string& name = exec.actor;
  mailbox_of(name).has_execed = true;
  begin(name, exec.compat ? kExecCompat : kExec);
  siginfo_t change{};
  if (waitid(P_PID, tid_of(name), &change, WSTOPPED | WEXITED | WNOWAIT) != 0) return -1;
  errno = ENOEXEC;
  return change.si_code == CLD_STOPPED ? 0 : -1;
}

int Actors::end(const std::string& name) {
  dismiss(name);
  const pid_t tid = std::exchange(mailbox_of(name).tid, 0);
  std::unique_lock held(own_mutex_);
  std::erase(children_, tid);
  const auto thread = threads_.extract(name);
  held.unlock();
  if (mailbox_of(name).is_process) return waitpid(tid, nullptr, 0) < 0 ? -1 : 0;
  thread.mapped().join();
  // A join returns before the kernel has taken the thread's events apart.
  while (tgkill(getpid(), tid, 0) == 0) sched_yield();
  return 0;
}

void Actors::reap() {
  for (auto& [name, thread] : threads_) thread.join();
  for (const pid_t child : children_) waitpid(child, nullptr, 0);
}

Actors::Mailbox& Actors::mailbox_of(const std::string& name) {
  return mailboxes_.as<Mailbox>()[std::ranges::find(names_, name) - names_.begin()];
}

pid_t Actors::tid_of(const std::string& name) {
  return mailboxes_ ? mailbox_of(name).tid : 0;
}

pid_t Actors::spawn(const op::Spawn& spawn) {
  if (!mailboxes_) {
    errno = ENOMEM;
    return -1;
  }
  Mailbox& mailbox = mailbox_of(spawn.name);
  mailbox.is_process = spawn.process;
  if (spawn.process) {
    const pid_t child = fork();
    if (child < 0) return -1;
    if (child == 0) {
      // The parent's threads are not ours to join, nor its children to wait for.
      new (&threads_) decltype(threads_)();
      new (&children_) decltype(children_)();
      new (&own_mutex_) std::mutex();
      hooks_.after_fork();
      live(spawn, mailbox);
      reap();
      _exit(0);
    }
    const std::scoped_lock held(own_mutex_);
    children_.push_back(child);
  } else {
    try {
      std::thread thread([this, &spawn, &mailbox] { live(spawn, mailbox); });
      const std::scoped_lock held(own_mutex_);
      threads_.emplace(spawn.name, std::move(thread));
    } catch (const std::system_error& error) {
      errno = error.code().value();
      return -1;
    }
  }
  wait_while(mailbox.replies, 0);
  errno = EPERM;
  return mailbox.tid != 0 ? mailbox.tid : -1;
}

void Actors::live(const op::Spawn& spawn, Mailbox& mailbox) {
  if (spawn.cgroup && !write_setting(kCgroupDirectory + "/cgroup.procs", "0"))
    return bump(mailbox.replies);
  if (spawn.uid && !become_user(*spawn.uid, spawn.kept_capabilities()))
    return bump(mailbox.replies);
  if (spawn.process) prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (spawn.cpu) move_to_cpu(*spawn.cpu);
  const pid_t tid = mailbox.tid = gettid();
  bump(mailbox.replies);
  for (uint32_t obeyed = 0;; ++obeyed) {
    constexpr timespec kPause{.tv_nsec = kBusyPauseNs};
    while (mailbox.orders == obeyed) {
      if (spawn.busy && mailbox.is_held != 0) wait_while(mailbox.is_held, 1);
      if (spawn.busy) hooks_.busy_round(spawn);
      wait_while(mailbox.orders, obeyed, spawn.busy ? &kPause : nullptr);
    }
    if (mailbox.step == kQuit) return;
    if (mailbox.step == kExec || mailbox.step == kExecCompat) {
      execl(mailbox.step == kExec ? "/proc/self/exe" : hooks_.compat_program, "pmucheck-agent",
            kStopArgument, nullptr);
      _exit(1);
    }
    mailbox.outcome = {.tid = static_cast<uint32_t>(tid)};
    hooks_.perform(mailbox.step, mailbox.outcome);
    bump(mailbox.replies);
  }
}

void Actors::hold(const std::string& but_for) {
  for (const std::string& name : names_) {
    if (name != but_for && tid_of(name) != 0) mailbox_of(name).is_held = 1;
  }
}

void Actors::release() {
  for (const std::string& name : names_) {
    if (mailboxes_ && mailbox_of(name).is_held.exchange(0) != 0) wake(mailbox_of(name).is_held);
  }
}

void Actors::begin(const std::string& name, size_t step) {
  Mailbox& mailbox = mailbox_of(name);
  mailbox.step = step;
  bump(mailbox.orders);
}

const StepOutcome& Actors::finish(const std::string& name) {
  Mailbox& mailbox = mailbox_of(name);
  wait_while(mailbox.replies, mailbox.orders);
  return mailbox.outcome;
}

}  // namespace pmucheck::agent
