#include "machine/architecture.h"

#include <fcntl.h>

#include <algorithm>

#include "abi/model_abi.h"
#include "base/fd.h"
#include "base/text.h"

namespace pmucheck {
namespace {

#if defined(__x86_64__)
constexpr std::string_view kNativeArchitecture = "x86_64";
#elif defined(__aarch64__)
constexpr std::string_view kNativeArchitecture = "arm64";
#else
#error "This architecture needs a record below."
#endif

std::vector<Variant> x86_64_variants() {
  using Names = std::vector<std::string>;
  const auto sources = [](Names own) {
    own.insert(own.end(), {"arch/x86/events/core.c", "arch/x86/events/perf_event",
                           "arch/x86/events/utils.c", "arch/x86/include/asm/perf_event.h"});
    return own;
  };
  const auto intel = [&](const char* name, const char* chip, bool is_usual, Names pmus = {"cpu"}) {
    return Variant{name,
                   chip,
                   is_usual,
                   std::move(pmus),
                   {"intel_pt", "intel_bts"},
                   sources({"arch/x86/events/intel/core.c", "arch/x86/events/intel/ds.c",
                            "arch/x86/events/intel/lbr.c", "arch/x86/include/asm/intel_ds.h"})};
  };
  const auto amd = [&](const char* name) {
    return Variant{.name = name,
                   .core_pmus = {"cpu", "ibs_fetch", "ibs_op"},
                   .core_sources = sources({"arch/x86/events/amd/core", "arch/x86/events/amd/lbr",
                                            "arch/x86/events/amd/brs", "arch/x86/events/amd/ibs",
                                            "arch/x86/include/asm/amd"})};
  };
  const auto system = [](const char* name, const char* kernel_arguments = "") {
    const bool is_amd = std::string_view(name).starts_with("zen");
    Names sources = is_amd ? Names{"arch/x86/events/amd/uncore"}
                           : Names{"arch/x86/events/intel/uncore", "arch/x86/events/intel/cstate"};
    sources.insert(sources.end(),
                   {"arch/x86/events/rapl", "arch/x86/events/msr", "arch/x86/events/probe"});
    return Variant{.name = name,
                   .system_sources = sources,
                   .system_pmus = is_amd ? Names{"amd_*"} : Names{"uncore_*", "cstate_*"},
                   // Without ACPI, only this firmware lists more than one CPU of a socket.
                   .board = {"-smp", "4,sockets=2,cores=2", "-bios", "qboot.rom"},
                   .kernel_arguments = kernel_arguments};
  };
  const auto one_package = [&](const char* name) {
    Variant variant = system(name);
    variant.board[1] = "4,sockets=1,cores=4";
    return variant;
  };
  return {intel("multi-topa", "skylake", true),
          intel("single-topa", "broadwell", true),
          intel("icelake", "", false),
          intel("sapphire-rapids", "", false),
          intel("alder-lake", "", false, {"cpu_atom", "cpu_core"}),
          intel("alder-lake-p", "", false, {"cpu_core"}),
          intel("gracemont", "", false),
          amd("zen2"),
          amd("zen3"),
          amd("zen4"),
          system("broadwell-server"),
          system("skylake-server"),
          system("icelake-server"),
          one_package("icelake-d-server"),
          system("sapphire-server"),
          system("skylake-client", "maxcpus=3"),
          one_package("icelake-client"),
          one_package("gracemont-client"),
          system("zen2-server"),
          system("zen4-server", "maxcpus=2"),
          Variant{.name = std::string(kRoomyVariant),
                  .core_pmus = {"cpu"},
                  .trace_kinds = {"intel_pt"},
                  .board = {"-m", "3072"},
                  .only_for = {"kernel/events/ring_buffer.c", "kernel/events/internal.h",
                               "arch/x86/events/intel/pt."}}};
}

std::vector<Variant> arm64_variants() {
  const auto arm = [](const char* name, bool is_usual, std::vector<std::string> pmus) {
    return Variant{name,
                   "",
                   is_usual,
                   std::move(pmus),
                   {"arm_spe", "cs_etm"},
                   {"drivers/perf/arm_pmu", "drivers/perf/arm_brbe", "include/linux/perf/arm_pmu",
                    "arch/arm64/include/asm/arm_pmuv3.h", "arch/arm64/kernel/perf_event.c"}};
  };
  const auto system = [](const char* name, const char* kernel_arguments = "") {
    return Variant{.name = name,
                   .system_sources = {"drivers/perf/", "drivers/cxl/core/pmu", "drivers/cxl/pmu"},
                   .system_pmus = {"arm_cmn_*", "smmuv3_pmcg_*"},
                   .board = {"-smp", "4,sockets=2,cores=2"},
                   .kernel_arguments = kernel_arguments};
  };
  return {arm("ete", true, {"armv8_pmuv3"}),
          arm("etm4", true, {"armv8_pmuv3"}),
          arm("big-little", false, {"armv8_cortex_a55", "armv9_cortex_a710"}),
          Variant{.name = "coresight", .core_pmus = {"armv8_pmuv3"}, .trace_kinds = {"cs_etm"}},
          system("server"),
          system("server-sparse", "maxcpus=3")};
}

Architecture x86_64_record() {
  return {.name = "x86_64",
          .uname_machine = "x86_64",
          .abi = {.plain_registers = 0xfff,
                  .extended_registers = ~uint64_t{0} << 32,  // XMM.
                  .program_counter = uint64_t{1} << 8,
                  .code_breakpoint_length = 8,
                  .core_pmu_may_output_to_aux = true,
                  .work_loop = PMUCHECK_X86_WORK_LOAD,
                  .work_branch = PMUCHECK_X86_WORK_BRANCH,
                  .work_system_call = PMUCHECK_X86_WORK_SYSCALL,
                  .work_return = PMUCHECK_X86_WORK_RETURN},
          .source_directory = "x86",
          .image = "arch/x86/boot/bzImage",
          .image_magic = {{0x202, "HdrS"}},
          .models = {"races", "pipeline", "x86_cpu", "intel_bts", "intel_pt", "intel_core",
                     "amd_core", "x86_system"},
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
          .has_tsc = true,
          .variants = x86_64_variants()};
}

Architecture arm64_record() {
  return {.name = "arm64",
          .uname_machine = "aarch64",
          .abi = {.plain_registers = 0x1ffffffff,
                  .extended_registers = uint64_t{1} << 46,  // The vector length.
                  .program_counter = uint64_t{1} << 32,
                  .code_breakpoint_length = 4,
                  .watches_any_bytes = true,
                  .core_pmu_may_output_to_aux = false,
                  .work_loop = PMUCHECK_ARM64_WORK_LOAD,
                  .work_branch = PMUCHECK_ARM64_WORK_BRANCH,
                  .work_system_call = PMUCHECK_ARM64_WORK_SYSCALL,
                  .work_return = PMUCHECK_ARM64_WORK_RETURN},
          .source_directory = "arm64",
          .image = "arch/arm64/boot/Image",
          .image_magic = {{0x38, "ARMd"}},
          .has_64k_pages = true,
          .models = {"races", "pipeline", "arm64_cpu", "arm_pmu", "arm_spe", "coresight_fabric",
                     "arm_trbe", "arm_trace_unit", "system_pmu"},
          .emulator = "qemu-system-aarch64",
          .board = {"-M", "virt,gic-version=3", "-cpu", "cortex-a57", "-smp", "2"},
          .virtio_serial = "virtio-serial-device",
          .spare_serial = "pci-serial",
          .kernel_arguments = "console=ttyAMA0 sysctl.kernel.perf_user_access=1",
          .has_device_tree = true,
          .variants = arm64_variants(),
          .slowness = 2};
}

const Architecture* find_record(std::string Architecture::* key, std::string_view value) {
  const auto found = std::ranges::find(architectures(), value, key);
  return found == architectures().end() ? nullptr : &*found;
}

}  // namespace

std::span<const Architecture> architectures() {
  static const Architecture kAll[] = {x86_64_record(), arm64_record()};
  return kAll;
}

std::vector<std::string> architecture_names() {
  std::vector<std::string> names;
  for (const Architecture& architecture : architectures()) names.push_back(architecture.name);
  return names;
}

const Architecture* find_architecture(std::string_view name) {
  return find_record(&Architecture::name, name);
}

const Architecture* find_architecture_by_uname(std::string_view machine) {
  return find_record(&Architecture::uname_machine, machine);
}

const Architecture& native_architecture() {
  return *find_architecture(kNativeArchitecture);
}

const Variant* Architecture::find_variant(std::string_view wanted) const {
  const auto found = std::ranges::find_if(variants, [wanted](const Variant& variant) {
    return !wanted.empty() && (variant.name == wanted || variant.chip == wanted);
  });
  return found == variants.end() ? nullptr : &*found;
}

bool Architecture::is_native() const {
  return name == kNativeArchitecture;
}

Result<const Architecture*> architecture_of_image(const Path& image) {
  const Fd file(open(image.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return as_input_error(system_error("cannot read " + image.string()));
  Bytes start(0x206);  // Up to the end of the last magic number.
  if (read_exactly(file.get(), start)) {
    for (const Architecture& architecture : architectures()) {
      for (const auto& [offset, bytes] : architecture.image_magic) {
        if (as_text(start).substr(offset).starts_with(bytes)) return &architecture;
      }
    }
  }
  return input_error("{} is neither an x86-64 bzImage nor an arm64 Image", image.string());
}

}  // namespace pmucheck
