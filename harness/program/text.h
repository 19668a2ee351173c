#pragma once

#include <string>

#include "base/files.h"
#include "program/program.h"

namespace pmucheck {

constexpr std::string_view kProgramHeader = "pmucheck-program";
constexpr std::string_view kProgramSuffix = ".pmu";
constexpr uint64_t kProgramVersion = 1;
constexpr size_t kLongestProgramText = 1 << 20;

struct ProgramFile {
  Program program;
  // From comments.
  std::string signature;  // "# signature: ...": the finding that it is there to show.
  std::string fixed_by;   // "# Fixed-by: ...": the commit that once fixed it.
};

// Without the no-break spaces and other line ends that mail clients and editors swap in.
Result<std::string> as_plain_text(std::string_view text);

// Errors read "ORIGIN:LINE: cause".
Result<Program> parse_program(std::string_view text, std::string_view origin);
Result<Program> load_program(const Path& path);
Result<ProgramFile> load_program_file(const Path& path);

std::string to_text(const EventName& event);
std::string to_text(const Step& step);
std::string to_text(const Program& program);
std::string to_text(const ProgramFile& file);

}  // namespace pmucheck
