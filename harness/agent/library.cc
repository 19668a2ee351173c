#include "agent/library.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csetjmp>

#include "agent/signals.h"
#include "base/files.h"
#include "base/text.h"

#if defined(__x86_64__)
#define PMUCHECK_LIBRARY_CODE PMUCHECK_LIBRARY_X86_64
#define PMUCHECK_OTHER_PROGRAM PMUCHECK_COMPAT_PROGRAM
#else
#define PMUCHECK_LIBRARY_CODE PMUCHECK_LIBRARY_ARM64
#define PMUCHECK_OTHER_PROGRAM ".skip 512\n"
#endif

asm(".pushsection .rodata; .balign 64\n"
    "pmucheck_library:\n" PMUCHECK_LIBRARY_HEADER PMUCHECK_LIBRARY_CODE
    "pmucheck_compat_program:\n" PMUCHECK_OTHER_PROGRAM ".popsection\n");

extern "C" const uint8_t pmucheck_library[pmucheck::kLibraryBytes];
extern "C" const uint8_t pmucheck_compat_program[pmucheck::kLibraryBytes];

namespace pmucheck::agent {
namespace {

using Entry = uint64_t (*)(uint64_t, void (*)());

// What the functions that the library calls back share with its caller.
thread_local Entry entered = nullptr;
thread_local pid_t child = -1;
thread_local jmp_buf way_out;

// Each leaves a return probe's frame in a way that the kernel has to follow.
void fork_inside() {
  child = _Fork();
}

void escape_inside() {
  if (setjmp(way_out) == 0) entered(0, [] { longjmp(way_out, 1); });
}

bool answers_rightly(Entry entry, const op::Call& call, uint64_t question) {
  entered = entry;
  child = -1;
  const bool is_right =
      entry(question, call.entry == op::Call::kForking ? fork_inside : escape_inside) ==
      question + 1;
  if (child == 0) _exit(is_right ? 0 : 1);
  int status = 0;
  if (child > 0) waitpid(child, &status, 0);
  return is_right && status == 0;
}

// Slots are taken from the page's start.
uint64_t stale_bytes_in_slots() {
  std::array<uint8_t, 2048> end{};
  const Result<std::string> maps = read_file("/proc/self/maps");
  const size_t name = maps ? maps->find("[uprobes]") : std::string::npos;
  if (name == std::string::npos) return 0;
  const uint64_t limit =
      std::strtoull(&(*maps)[maps->find('-', maps->rfind('\n', name) + 1) + 1], nullptr, 16);
  // By way of the kernel, since the CPU may be unable to read a page that is only executable.
  const Fd file(memfd_create("slots", 0));
  const bool was_read = syscall(SYS_write, file.get(), limit - end.size(), end.size()) > 0 &&
                        pread(file.get(), end.data(), end.size(), 0) > 0;
  return was_read ? bytes_set_in(end) : 0;
}

bool fill(const Fd& file, ByteView image) {
  return write_all(file.get(), image) &&
         ftruncate(file.get(), kSemaphoreOffset + sizeof(uint16_t)) == 0;
}

}  // namespace

void mount_overlay() {
  const std::string& root = kOverlayDirectory;
  mkdir(root.c_str(), 0755);
  mount("tmpfs", root.c_str(), "tmpfs", 0, nullptr);
  for (const char* part : {"/lower", "/upper", "/work", "/merged"})
    mkdir((root + part).c_str(), 0755);
  const std::string lower = fmt::format("{}/lower/{}", root, kLibraryName);
  fill(Fd(open(lower.c_str(), O_WRONLY | O_CREAT, 0755)), pmucheck_library);
  mount("overlay", (root + "/merged").c_str(), "overlay", 0,
        fmt::format("lowerdir={0}/lower,upperdir={0}/upper,workdir={0}/work", root).c_str());
}

Library::File Library::in_memory(ByteView image) {
  File file{out_of_the_way(memfd_create(std::string(kLibraryName).c_str(), 0))};
  fill(file.fd, image);
  file.path = fmt::format("/proc/self/fd/{}", file.fd.get());
  return file;
}

Library::Library(const Program& program)
    : has_uprobe_(
          program.any<op::Open>([](const op::Open& open) { return open.event.pmu == "uprobe"; })) {
  if (has_uprobe_ || program.any<op::Exec>([](const op::Exec& exec) { return exec.compat; }))
    compat_ = in_memory(pmucheck_compat_program);
  if (has_uprobe_ || program.has<op::Call>()) files_[0] = in_memory(pmucheck_library);
  if (program.any<op::Call>([](const op::Call& call) { return call.overlay; }))
    files_[1].fd = out_of_the_way(open(kOverlaidLibrary.c_str(), O_RDONLY));
}

const char* Library::place_of(const Aim& aim) const {
  if (aim.site->holder == ProbeSite::Holder::kCompatProgram) return compat_program();
  if (aim.site->holder != ProbeSite::Holder::kLibrary) return aim.site->text;
  return (aim.through_overlay ? kOverlaidLibrary : files_[0].path).c_str();
}

int64_t Library::call(const op::Call& call, CallReport& report) {
  const size_t which = call.overlay ? 1 : 0;
  const int fd = files_[which].fd.get();
  Loaded own;
  const Loaded& loaded = is_kept_[which] ? kept_[which] : own;
  if (&loaded == &own) {
    // In the order of a dynamic linker, so that the semaphore comes after its probe.
    own.code = Mapping(getpagesize(), PROT_READ | PROT_EXEC, MAP_PRIVATE, fd);
    own.data = Mapping(getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, kSemaphoreOffset);
    struct stat facts = {};
    if (!own.code || !own.data || fstat(fd, &facts) != 0) return -1;
    report.address = reinterpret_cast<uint64_t>(own.code.bytes().data());
    report.inode = facts.st_ino;
  }
  const auto entry = reinterpret_cast<Entry>(&loaded.code.bytes()[offset_of(call.function())]);
  for (uint64_t time = 0; time < call.times.value_or(1); ++time)
    report.wrong_answers += answers_rightly(entry, call, time) ? 0 : 1;
  if (has_uprobe_) report.stale_bytes = stale_bytes_in_slots();
  const uint16_t semaphore = *loaded.data.as<volatile uint16_t>();
  if (call.keep && !is_claimed_[which].exchange(true)) {
    kept_[which] = std::move(own);
    is_kept_[which] = true;
  }
  return semaphore;
}

}  // namespace pmucheck::agent
