#pragma once

#include <span>
#include <variant>

#include "program/program.h"

// The tables that the parser, printer, validator and minimiser all read.
namespace pmucheck {

enum class Subject { kNone, kNewEvent, kEvent, kNewActor, kActor };

struct OpSyntax {
  Op op;
  std::string_view keyword;
  Subject subject;
  std::string_view command;  // The word after the event, for an ioctl.
};

enum class Refers { kNothing, kEvent, kActor };

struct OptionSyntax {
  std::string_view name;
  uint64_t ops;
  std::variant<bool Step::*, Number Step::*, std::string Step::*> member;
  uint64_t largest = ~uint64_t{0};
  BitNames bits;
  Refers refers = Refers::kNothing;
  bool required = false;
  bool is_choice = false;  // Exactly one of `bits`.

  bool fits(Op op) const { return (ops >> static_cast<unsigned>(op) & 1) != 0; }
  bool is_set(const Step& step) const;
  void clear(Step& step) const;
};

std::span<const OpSyntax> op_table();
const OpSyntax& syntax_of(Op op);
std::span<const OptionSyntax> option_table();

// "map-aux", or "enable" for that ioctl.
std::string_view name_of(Op op);

}  // namespace pmucheck
