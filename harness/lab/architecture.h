#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/files.h"

namespace pmucheck::lab {

// All that differs between the labs.
struct Architecture {
  std::string name;
  std::string compiler_prefix;  // When cross-building.
  std::string image;            // Below the kernel's build directory.
  std::string emulator;

  std::vector<std::string> board;  // QEMU's arguments.
  std::string virtio_serial;
  std::string spare_serial;
  std::string kernel_arguments;
  bool has_device_tree = false;
  std::vector<std::string> variants;
  unsigned slowness = 1;  // Of its guests, against the quickest.

  bool is_native() const;
};

std::span<const Architecture> architectures();
const Architecture* find_architecture(std::string_view name);
const Architecture& native_architecture();
// From the magic numbers in a bootable image.
Result<const Architecture*> architecture_of_image(const Path& image);

}  // namespace pmucheck::lab
