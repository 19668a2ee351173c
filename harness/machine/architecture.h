#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"

namespace pmucheck {

// The parts of perf's ABI that each architecture defines for itself. The defaults claim nothing,
// and are what an architecture without a record gets.
struct ArchitectureAbi {
  // These three are masks, as in sample_regs_user.
  uint64_t plain_registers = 0;                // Every PMU can sample them.
  uint64_t extended_registers = ~uint64_t{0};  // A PMU may refuse them with EOPNOTSUPP.
  uint64_t program_counter = 0;
  uint64_t code_breakpoint_length = 0;
  // A data breakpoint covers any bytes of one word. Otherwise its length must divide its address.
  bool watches_any_bytes = false;
  bool core_pmu_may_output_to_aux = true;
  // Offsets in a function of the workload.
  uint64_t work_loop = 0;
  uint64_t work_branch = 0;
  uint64_t work_system_call = 0;
  uint64_t work_return = 0;
};

// One set of modelled hardware, which is chosen when a lab boots.
struct Variant {
  std::string name;
  std::string chip;  // Another name for it, if any.
  // Every command boots these. The others are there for their core PMUs if they have core_sources,
  // else for their system PMUs if they have system_sources, and else for their trace hardware.
  bool is_usual = false;
  std::vector<std::string> core_pmus;
  std::vector<std::string> trace_kinds;
  std::vector<std::string> core_sources;  // How the paths of its core PMUs' drivers start.
  std::vector<std::string> system_sources;
  std::vector<std::string> system_pmus;  // As globs. It may have more.
  std::vector<std::string> board;        // QEMU's arguments, after the architecture's.
  std::string kernel_arguments;
  // If there are any, it is booted only by name, or for a change to a path that starts so.
  std::vector<std::string> only_for;

  bool is_system() const { return !system_sources.empty(); }
};

// It has room for the largest AUX area.
constexpr std::string_view kRoomyVariant = "large-memory";

// All that pmucheck knows of one architecture.
struct Architecture {
  struct Magic {
    size_t offset = 0;
    std::string bytes;
  };

  std::string name;
  std::string uname_machine;  // Also the first word of its compiler's name.
  ArchitectureAbi abi;

  // How its kernel is built.
  std::string source_directory;  // Below arch/.
  std::string image;             // Below the kernel's build directory.
  std::vector<Magic> image_magic;
  bool has_64k_pages = false;
  // Directories of harness/lab/models. Each may use only those before it.
  std::vector<std::string> models;

  // How its kernel is booted.
  std::string emulator;
  std::vector<std::string> board;  // QEMU's arguments.
  std::string virtio_serial;
  std::string spare_serial;
  std::string kernel_arguments;
  bool has_tsc = false;
  bool has_device_tree = false;
  std::vector<Variant> variants;  // The usual ones first.
  unsigned slowness = 1;          // Of its guests, against the quickest.

  // By either name. Null if there is none.
  const Variant* find_variant(std::string_view wanted) const;
  bool is_native() const;
  std::string cross_prefix() const { return uname_machine + "-linux-gnu-"; }
  // What goes before gcc, gcov or objdump on this machine.
  std::string tool_prefix() const { return is_native() ? "" : cross_prefix(); }
};

std::span<const Architecture> architectures();
std::vector<std::string> architecture_names();
// Both give null for an architecture without a record.
const Architecture* find_architecture(std::string_view name);
const Architecture* find_architecture_by_uname(std::string_view machine);
const Architecture& native_architecture();
// From the magic numbers in a bootable image.
Result<const Architecture*> architecture_of_image(const Path& image);

}  // namespace pmucheck
