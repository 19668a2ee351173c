#include "fuzzers/in_flight.h"

#include <fcntl.h>

#include "base/text.h"
#include "program/text.h"

namespace pmucheck::fuzz {
namespace {

constexpr std::string_view kBootLabel = "# boot ";

std::string boot_note() {
  const auto id = read_file("/proc/sys/kernel/random/boot_id");
  return id ? std::string(kBootLabel) + *id : "";
}

}  // namespace

InFlight::InFlight(const Path& file, bool targets_this_machine)
    : file_(open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)),
      boot_note_(targets_this_machine ? boot_note() : "") {}

void InFlight::note(const Program& program) const {
  // A NUL ends it, since truncating a file costs far more than writing to it.
  const std::string text = to_text(program) + boot_note_ + '\0';
  if (pwrite(file_.get(), text.data(), text.size(), 0) > 0 && !boot_note_.empty())
    fdatasync(file_.get());
}

std::optional<InFlight::Remains> InFlight::collect(const Path& file) {
  const auto content = read_file(file, kLongestProgramText);
  unlink(file.c_str());
  if (!content) return std::nullopt;
  const std::string_view text = cut(*content, '\0').first;
  const auto program = parse_program(text, file.string());
  if (!program) return std::nullopt;
  return Remains{to_text(*program), contains(text, kBootLabel) && !text.ends_with(boot_note())};
}

}  // namespace pmucheck::fuzz
