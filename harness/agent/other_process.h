#pragma once

#include <semaphore.h>
#include <sys/types.h>

#include "base/mapping.h"

namespace pmucheck::agent {

// A process that shares the agent's descriptors, but not its mappings. Make it before any event, so
// that it inherits none.
class OtherProcess {
 public:
  OtherProcess();
  OtherProcess(const OtherProcess&) = delete;
  OtherProcess& operator=(const OtherProcess&) = delete;
  ~OtherProcess();

  // On the caller's CPU. Returns as munmap() does, unless mmap() fails.
  int map_and_unmap(int fd, uint64_t size, uint64_t offset, int protection);

 private:
  struct Order {
    sem_t given;
    sem_t done;
    int fd;
    int protection;
    uint64_t size;
    uint64_t offset;
    int error;
  };

  Order& order() const { return *page_.as<Order>(); }
  [[noreturn]] void obey() const;

  Mapping page_;
  pid_t id_ = -1;
};

}  // namespace pmucheck::agent
