#pragma once

#include "export/c_text.h"

// Steps as the calls that one would write by hand. Only one thread's simple steps have such a form.
namespace pmucheck {

struct PlainCall {
  CLines variables;
  CLines before;
  std::vector<std::pair<std::string, std::string>>
      needs;  // Conditions that come next, each with what it is about.
  std::string call;
  std::string target;   // The variable for its result, if later steps need that.
  std::string failure;  // What its result is if it fails. Empty if it cannot fail.
};

// The variable with a resource's descriptor, control page and so on, as in fd_a.
std::string plain_name(const Program& program, std::string_view what, const std::string& event);

// Nothing if a step needs more than that. `has_new_headers` says that every field has a name.
std::optional<std::vector<PlainCall>> plain_calls_for(const Program& program, bool has_new_headers);

}  // namespace pmucheck
