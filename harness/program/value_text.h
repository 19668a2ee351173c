#pragma once

#include "base/result.h"
#include "program/syntax.h"

// Numbers and masks, in our spelling and in those of perf, strace and the kernel's header.
namespace pmucheck {

// `key` is the name that messages use.
Result<uint64_t> parse_value(std::string_view key, std::string_view text,
                             uint64_t largest = ~uint64_t{0}, BitNames bits = {});

// Sets any member of perf_event_attr, by any of its names. False if there is no such member.
Result<bool> set_attr_member(Attr& attr, std::string_view key,
                             std::optional<std::string_view> text);

}  // namespace pmucheck
