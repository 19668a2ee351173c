#pragma once

#include <fmt/core.h>

#include <string_view>

// Messages for the person at the keyboard. All go to standard error.
namespace pmucheck::logging {

void set_verbose(bool verbose);
void write_info(std::string_view message);
void write_debug(std::string_view message);
void error(std::string_view message);

// One line that rewrites itself on a terminal. Elsewhere it is printed now and then.
void progress(std::string_view message);
void end_progress();

template <typename... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write_info(fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  write_debug(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace pmucheck::logging
