#pragma once

#include <cstdint>
#include <string_view>

// Two tiny files for programs to map, run and probe. The agent and exported C both assemble them.
// clang-format off

// An ELF header with one note, which holds the build id.
#define PMUCHECK_LIBRARY_HEADER                                                       \
  "0: .byte 127, 69, 76, 70, 2, 1, 1; .org 0b + 16; .short 3, 0; .long 1\n"           \
  ".quad 0, 64, 0; .long 0; .short 64, 56, 1, 0, 0, 0\n"                              \
  ".long 4, 4; .quad 120, 0, 0, 36, 36, 4\n"                                          \
  ".long 4, 20, 3; .asciz \"GNU\"; .ascii \"pmucheck-library-id1\"\n"

// Each function adds 1 to its first argument, by way of the first function. They start with
// instructions that a uprobe has to step over in different ways. The last calls its second argument.
#define PMUCHECK_LIBRARY_X86_64                                                       \
  ".org 0b + 256; 1: lea 1(%rdi), %rax; ret\n"                                        \
  ".org 0b + 288; nop; jmp 1b\n"                                                      \
  ".org 0b + 320; push %rbp; mov %rsp, %rbp; call 1b; pop %rbp; ret\n"                \
  ".org 0b + 352; lea 1b(%rip), %rax; jmp *%rax\n"                                    \
  ".org 0b + 384; push %rdi; call *%rsi; pop %rdi; jmp 1b\n"                          \
  ".org 0b + 512\n"

#define PMUCHECK_LIBRARY_ARM64                                                        \
  ".org 0b + 256; 1: add x0, x0, #1; ret\n"                                           \
  ".org 0b + 288; nop; b 1b\n"                                                        \
  ".org 0b + 320; stp x29, x30, [sp, #-16]!; bl 1b; ldp x29, x30, [sp], #16; ret\n"   \
  ".org 0b + 352; adr x9, 1b; br x9\n"                                                \
  ".org 0b + 384; stp x0, x30, [sp, #-16]!; blr x1; ldp x0, x30, [sp], #16; b 1b\n"   \
  ".org 0b + 512\n"

// A 32-bit x86 executable, which calls one function and then stops itself. It exits at once if the
// call has changed the word above its return address.
#define PMUCHECK_COMPAT_PROGRAM                                                       \
  "0: .byte 127, 69, 76, 70, 1, 1, 1; .org 0b + 16; .short 2, 3\n"                    \
  ".long 1, 0x8048120, 52, 0, 0; .short 52, 32, 1, 0, 0, 0\n"                         \
  ".long 1, 0, 0x8048000, 0x8048000, 512, 512, 5, 4096\n"                             \
  ".code32; .org 0b + 256; 1: mov $20, %eax; ret\n"                                   \
  ".org 0b + 288; push $0; push $0; mov %esp, %ebp; push $-1; call 1b\n"              \
  "pop %ecx; inc %ecx; jnz 2f; int $0x80\n"                                           \
  "mov %eax, %ebx; mov $19, %ecx; mov $37, %eax; int $0x80\n"                         \
  "2: mov $1, %eax; int $0x80\n"                                                      \
  ".code64; .org 0b + 512\n"

// clang-format on

namespace pmucheck {

constexpr std::string_view kLibraryName = "pmucheck-library";
constexpr std::string_view kLibraryBuildId = "pmucheck-library-id1";
constexpr uint64_t kLibraryBytes = 512;  // Of either file, as assembled.
// Where the library has a word of data, for a uprobe's reference counter. It starts a page.
constexpr uint64_t kSemaphoreOffset = 64 << 10;

enum class LibraryFunction { kPlain, kTail, kNested, kRelative, kCalling };

constexpr uint64_t offset_of(LibraryFunction function) {
  return 256 + 32 * static_cast<uint64_t>(function);
}

// The data of a `call` step's result.
struct CallReport {
  uint64_t wrong_answers = 0;
  uint64_t address = 0;  // 0 unless this step mapped the library.
  uint64_t inode = 0;
  uint64_t stale_bytes = 0;  // In the unused end of the kernel's [uprobes] page.
};

// A place that a kprobe or uprobe event can name.
struct ProbeSite {
  enum class Holder { kKernel, kLibrary, kCompatProgram, kPath };

  std::string_view name;
  Holder holder = Holder::kKernel;
  const char* text = "";  // The kernel's symbol, or the path.
  uint64_t offset = 0;
  int error = 0;  // With which it must be refused.

  std::string_view kind() const { return holder == Holder::kKernel ? "kprobe" : "uprobe"; }
};

}  // namespace pmucheck
