#pragma once

#include <string>
#include <vector>

namespace pmucheck::lab {

constexpr const char* kUapiHeader = "include/uapi/linux/perf_event.h";

// The attr fields, mask bits, records, flags and ioctls in that header's text that no program can
// name, and no rule can read.
std::vector<std::string> unknown_in_uapi(const std::string& header);

}  // namespace pmucheck::lab
