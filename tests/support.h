#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>

#include "lab/places.h"
#include "program/text.h"
#include "transcript/recording.h"

namespace pmucheck {

// The value, or a failed test.
template <typename T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return std::move(*result);
}

template <typename T>
std::string error_of(const Result<T>& result) {
  return result ? "no error" : result.error().message;
}

inline Program program_of(const std::string& steps) {
  return must(parse_program("pmucheck-program 1\n" + steps, "test"));
}

// tests/data/README.md says how these were made.
inline Recording recorded(const std::string& name) {
  return must(load_recording(lab::data_directory() / "tests/data" /
                             (name + std::string(kRecordingSuffix))));
}

inline void put_file(const Path& path, std::string_view content) {
  must(make_directories(path.parent_path()));
  must(write_file(path, content));
}

}  // namespace pmucheck
