#pragma once

#include <string>
#include <vector>

#include "program/program.h"

// A program's steps as C, in the terms of c_runtime.c.in.
namespace pmucheck {

using CLines = std::vector<std::string>;

// A string literal, and text that cannot end a comment.
std::string c_string(std::string_view text);
std::string c_comment(std::string_view text);
// The variable for an event or an actor.
std::string c_name(const Program& program, const std::string& name);

// What fills in an event's attr. It ends the test with a skip if the machine lacks something.
CLines c_attributes(const Program& program, const Step& open);
// The statements of one step, which leave its outcome in steps[index + 1].
CLines c_step(const Program& program, size_t index);
// The call that a busy actor repeats.
std::string c_busy_round(const Program& program, const Step& spawn);

}  // namespace pmucheck
