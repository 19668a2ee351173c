#pragma once

#include "base/result.h"
#include "program/program.h"

// Events as perf's -e takes them.
namespace pmucheck {

struct WrittenEvent {
  op::Open open;           // Without a name or a group.
  bool is_member = false;  // Of the group that the last event without this flag leads.
  // Its terms have said so, whatever options say.
  bool sets_inherit = false;
  bool sets_time = false;
  bool has_modifiers = false;  // Apart from its group's.
};

// One event, or a list, which may have groups in braces.
Result<std::vector<WrittenEvent>> parse_events(std::string_view text);

// Takes one of perf's own terms, such as period=1000. False if it is not one of them.
Result<bool> apply_perf_term(std::string_view term, WrittenEvent& event);

// Makes terms of the attr's config words and breakpoint type, which a program keeps in its event.
void move_configs_to_terms(op::Open& open);

}  // namespace pmucheck
