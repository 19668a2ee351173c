#pragma once

#include "export/c_text.h"

// The members of an attr, as C spells them.
namespace pmucheck {

// As in PERF_FLAG_FD_CLOEXEC, or 0.
std::string c_open_flags(uint64_t flags);
std::string c_value_of(const AttrField& field, uint64_t value);
// Whether the headers of Linux 6.1 have it.
bool is_in_old_headers(const AttrField& field);

// Of a term whose type and config are the same on every machine.
std::optional<Attr> fixed_numbers(const op::Open& open, const Term& term);
// As in PERF_TYPE_SOFTWARE.
std::string c_fixed_type(const Attr& attr);
// As in HW_BREAKPOINT_W.
std::string c_breakpoint_type(const Attr& attr);
// Empty if it names no tracepoint.
std::string tracepoint_file_of(const op::Open& open);

}  // namespace pmucheck
