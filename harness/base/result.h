#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>
#include <utility>
#include <variant>

namespace pmucheck {

// Says what failed and, where it can, what to try next.
struct Error {
  enum class Blame { kInput, kTool };

  Blame blame = Blame::kTool;
  std::string message;
};

template <typename... Args>
Error input_error(fmt::format_string<Args...> format, Args&&... args) {
  return {Error::Blame::kInput, fmt::format(format, std::forward<Args>(args)...)};
}

template <typename... Args>
Error tool_error(fmt::format_string<Args...> format, Args&&... args) {
  return {Error::Blame::kTool, fmt::format(format, std::forward<Args>(args)...)};
}

// A tool error that ends with the current errno.
Error system_error(std::string_view action);

// The same error, blamed on the user's input.
inline Error as_input_error(Error error) {
  return {Error::Blame::kInput, std::move(error.message)};
}

template <typename T>
class [[nodiscard]] Result {
 public:
  Result() = default;
  Result(T value) : content_(std::move(value)) {}
  Result(Error error) : content_(std::move(error)) {}

  explicit operator bool() const { return content_.index() == 0; }
  T& operator*() { return std::get<0>(content_); }
  const T& operator*() const { return std::get<0>(content_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  const Error& error() const { return std::get<1>(content_); }

 private:
  std::variant<T, Error> content_;
};

using Status = Result<std::monostate>;

}  // namespace pmucheck

// Gives the value of a Result, or returns its error from the enclosing function.
#define TRY(expression)                                  \
  ({                                                     \
    auto tried = (expression);                           \
    if (!tried) return ::pmucheck::Error(tried.error()); \
    std::move(*tried);                                   \
  })
