#include "agent/other_process.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "agent/actors.h"

namespace pmucheck::agent {

OtherProcess::OtherProcess()
    : page_(sizeof(Order), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1) {
  if (!page_) return;
  sem_init(&order().given, 1, 0);
  sem_init(&order().done, 1, 0);
  id_ = static_cast<pid_t>(syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0));
  if (id_ == 0) obey();
}

OtherProcess::~OtherProcess() {
  if (id_ < 0) return;
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

void OtherProcess::obey() const {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (Order& next = order();;) {
    if (sem_wait(&next.given) != 0) continue;
    Mapping mapping(next.size, next.protection, MAP_SHARED, next.fd, next.offset);
    next.error = mapping && mapping.unmap() == 0 ? 0 : errno;
    sem_post(&next.done);
  }
}

int OtherProcess::map_and_unmap(int fd, uint64_t size, uint64_t offset, int protection) {
  errno = EAGAIN;
  if (id_ < 0) return -1;
  Order& next = order();
  next.fd = fd;
  next.protection = protection;
  next.size = size;
  next.offset = offset;
  move_to_cpu(sched_getcpu(), id_);
  sem_post(&next.given);
  while (sem_wait(&next.done) != 0) {
  }
  errno = next.error;
  return next.error == 0 ? 0 : -1;
}

}  // namespace pmucheck::agent
