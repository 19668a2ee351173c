#include "lab/architecture.h"

#include <fcntl.h>

#include "base/fd.h"
#include "base/text.h"

namespace pmucheck::lab {

std::span<const Architecture> architectures() {
  static const Architecture kAll[] = {
      {.name = "x86_64",
       .compiler_prefix = "x86_64-linux-gnu-",
       .image = "arch/x86/boot/bzImage",
       .emulator = "qemu-system-x86_64",
       // BTS needs an Intel CPU. Without ACPI, the kernel sees only one CPU of each socket.
       // The features left out are slower to emulate than what software uses in their place.
       .board = {"-M", "pc", "-cpu",
                 "Skylake-Client,check=off,-erms,-xsave,-avx,-avx2,-fma,-f16c,-smap", "-smp",
                 "2,sockets=2"},
       .virtio_serial = "virtio-serial-pci,ioeventfd=off",
       .spare_serial = "isa-serial,index=1",
       // A loaded host upsets the guest's checks of one clock against another.
       .kernel_arguments = "console=ttyS0 no_timer_check tsc=reliable irqaffinity=0",
       .variants = {"multi-topa", "single-topa"}},
      {.name = "arm64",
       .compiler_prefix = "aarch64-linux-gnu-",
       .image = "arch/arm64/boot/Image",
       .emulator = "qemu-system-aarch64",
       .board = {"-M", "virt,gic-version=3", "-cpu", "cortex-a57", "-smp", "2"},
       .virtio_serial = "virtio-serial-device",
       .spare_serial = "pci-serial",
       .kernel_arguments = "console=ttyAMA0",
       .has_device_tree = true,
       .variants = {"ete", "etm4"},
       .slowness = 2},
  };
  return kAll;
}

const Architecture* find_architecture(std::string_view name) {
  for (const Architecture& architecture : architectures()) {
    if (architecture.name == name) return &architecture;
  }
  return nullptr;
}

const Architecture& native_architecture() {
#if defined(__aarch64__)
  return *find_architecture("arm64");
#else
  return *find_architecture("x86_64");
#endif
}

bool Architecture::is_native() const {
  return this == &native_architecture();
}

Result<const Architecture*> architecture_of_image(const Path& image) {
  const Fd file(open(image.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return as_input_error(system_error("cannot read " + image.string()));
  Bytes start(0x206);
  if (read_exactly(file.get(), start)) {
    if (as_text(start).substr(0x202) == "HdrS") return find_architecture("x86_64");
    // QEMU unpacks a gzipped arm64 image itself.
    if (as_text(start).substr(0x38, 4) == "ARMd" || as_text(start).starts_with("\x1f\x8b"))
      return find_architecture("arm64");
  }
  return input_error("{} is neither an x86-64 bzImage nor an arm64 Image", image.string());
}

}  // namespace pmucheck::lab
