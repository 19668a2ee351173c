#pragma once

#include <array>
#include <atomic>

#include "base/fd.h"
#include "base/mapping.h"
#include "program/resolve.h"

namespace pmucheck::agent {

// Has the library show through an overlay. Only for a guest's init.
void mount_overlay();

// The files of program/library.h, made afresh for a program that uses them.
class Library {
 public:
  explicit Library(const Program& program);

  // For a probe's attr. It stays good in every child, since the kernel reads it again at a fork.
  const char* place_of(const Aim& aim) const;
  const char* compat_program() const { return compat_.path.c_str(); }

  // Gives the semaphore, or -1 and errno.
  int64_t call(const op::Call& call, CallReport& report);

 private:
  struct File {
    Fd fd;
    std::string path;
  };
  struct Loaded {
    Mapping code;
    Mapping data;
  };

  static File in_memory(ByteView image);

  std::array<File, 2> files_;  // The second is on the overlay.
  bool has_uprobe_;
  File compat_;
  std::array<Loaded, 2> kept_;
  // No lock, which a fork in a race could leave held.
  std::array<std::atomic<bool>, 2> is_claimed_{};
  std::array<std::atomic<bool>, 2> is_kept_{};
};

}  // namespace pmucheck::agent
