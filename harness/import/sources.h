#pragma once

#include "import/call_list.h"

// For each kind of text: whether a line marks it as such, and its reader.
namespace pmucheck::importing {

using Lines = std::vector<std::string_view>;

bool is_command_line(std::string_view line);
Status read_command_line(const Lines& lines, CallList& calls);

bool is_dumps(std::string_view line);
Status read_dump(const Lines& lines, CallList& calls);

bool is_straces(std::string_view line);
Status read_strace(const Lines& lines, CallList& calls);

bool is_syzkallers(std::string_view line);
Status read_syzkaller(const Lines& lines, CallList& calls);

}  // namespace pmucheck::importing
