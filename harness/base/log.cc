#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <chrono>
#include <mutex>

namespace pmucheck::logging {
namespace {

using Clock = std::chrono::steady_clock;

struct Console {
  Console() { logger.set_pattern("%n: %v"); }

  spdlog::logger logger{"pmucheck", std::make_shared<spdlog::sinks::stderr_sink_st>()};
  std::recursive_mutex mutex;
  bool is_terminal = isatty(STDERR_FILENO) != 0;
  bool showing_progress = false;
  Clock::time_point last_progress = Clock::now();
};

Console& console() {
  static Console instance;
  return instance;
}

void write(spdlog::level::level_enum level, std::string_view message) {
  if (!console().logger.should_log(level)) return;
  const std::scoped_lock held(console().mutex);
  end_progress();
  console().logger.log(level, spdlog::string_view_t(message));
}

}  // namespace

void set_verbose(bool verbose) {
  console().logger.set_level(verbose ? spdlog::level::debug : spdlog::level::info);
}

void write_info(std::string_view message) {
  write(spdlog::level::info, message);
}

void write_debug(std::string_view message) {
  write(spdlog::level::debug, message);
}

void error(std::string_view message) {
  write(spdlog::level::err, message);
}

void progress(std::string_view message) {
  Console& state = console();
  const std::scoped_lock held(state.mutex);
  const std::chrono::milliseconds interval(state.is_terminal ? 100 : 30'000);
  if (Clock::now() - state.last_progress < interval) return;
  state.last_progress = Clock::now();
  if (!state.is_terminal) return write_info(message);
  fmt::print(stderr, "\r{:.79}\033[K", message);
  state.showing_progress = true;
}

void end_progress() {
  const std::scoped_lock held(console().mutex);
  if (std::exchange(console().showing_progress, false)) fmt::print(stderr, "\r\033[K");
}

}  // namespace pmucheck::logging
