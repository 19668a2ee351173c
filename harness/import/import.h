#pragma once

#include <map>

#include "base/result.h"
#include "program/program.h"

// Programs from what people paste into reports.
namespace pmucheck {

constexpr size_t kLongestImport = 16 << 20;

struct Imported {
  Program program;
  std::string_view source;           // What the text turned out to be.
  std::vector<std::string> remarks;  // What was left out or replaced, each once.
};

// The names of PMUs, by the type numbers that they had on the reporter's machine.
using PmuNames = std::map<uint64_t, std::string>;

// A perf command line, a dump of perf -vv, an strace log or a syzkaller program.
Result<Imported> import_program(std::string_view text, const PmuNames& names = {});

// The program, with the remarks as comments.
std::string to_text(const Imported& imported);

}  // namespace pmucheck
