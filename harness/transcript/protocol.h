#pragma once

#include <array>

#include "program/program.h"
#include "transcript/wire.h"

// What a controller and an agent say to each other.
namespace pmucheck::protocol {

enum class Message : uint32_t {
  kHello,       // From the agent: a Snapshot.
  kRun,         // To the agent: a Request.
  kStep,        // From the agent, in a thorough run: a StepResult, as soon as it is known.
  kTranscript,  // From the agent: a Transcript, without the steps already sent.
  kOutput,      // From an agent that runs a command: Bytes.
  kExit,        // From the same: its status, as an int.
};

enum class Depth {
  kQuick,
  kThorough,  // Also take the costly measurements, and report each step before starting the next.
  kRepeated,  // Also, in a guest, repeat the program and watch the kernel's memory.
};

// What is to be recorded of the kernel's code, where the kernel can tell.
enum class Feedback {
  kNone,
  kEdges,        // KCOV's, on the agent's own thread, and a lab's arcs.
  kComparisons,  // KCOV's.
  kArcs,         // Only those. A lab goes without its calls to KCOV until they are next needed.
};

// What an obedient lab is to note besides, for comparing two kernels.
struct Probes {
  // gcov's counters: each function's address, and how many it has.
  using Range = std::array<uint64_t, 2>;

  std::vector<Range> watched;
  bool wants_registers = false;
  std::vector<uint64_t> statics;  // The addresses of ints.

  PMUCHECK_FIELDS(watched, wants_registers, statics)
};

constexpr uint32_t kEveryStep = ~uint32_t{0};

struct Request {
  Program program;
  Depth depth = Depth::kQuick;
  Feedback feedback = Feedback::kNone;
  // Either of these is done instead of the program.
  uint64_t bare_loops = 0;  // Run the reference program so often, as plain system calls.
  bool wants_gcov = false;
  // The controller has found nothing to refuse. Only an agent that allows every tier believes it.
  bool is_admitted = false;
  Probes probes;
  uint32_t chance = 0;         // Unless 0, the models' chance events start afresh from it.
  bool is_last_audit = false;  // kmemleak must scan now, however recently it did.
  // Of one step, in full, or with kEveryStep of each but without names or PMUCHECK_AT_COUNTING. The
  // program has no races or injections.
  std::optional<uint32_t> listed_step;

  PMUCHECK_FIELDS(program, depth, feedback, bare_loops, wants_gcov, is_admitted, probes, chance,
                  is_last_audit, listed_step)

  bool is_thorough() const { return depth != Depth::kQuick; }
};

struct Header {
  static constexpr uint32_t kMagic = 0x31434d50;
  static constexpr uint32_t kLargestBody = 1U << 30;

  uint32_t magic = kMagic;
  Message message = Message::kHello;
  uint32_t size = 0;

  bool is_sound() const { return magic == kMagic && size <= kLargestBody; }
};

// `bytes` only lends its memory.
template <typename Body>
Bytes frame(Message message, const Body& body, Bytes bytes = {}) {
  bytes.resize(sizeof(Header));
  wire::put(bytes, body);
  const Header header{.message = message,
                      .size = static_cast<uint32_t>(bytes.size() - sizeof(Header))};
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes;
}

// In a guest's root directory.
constexpr const char* kGuestAgent = "/pmucheck-agent";
constexpr const char* kGuestCommand = "/pmucheck-command";  // Arguments, each ending in NUL.

}  // namespace pmucheck::protocol
