#pragma once

// Lists a struct's members once, for both its wire form and its file form. The names are keys in
// stored files: add members freely, but never rename one.
#define PMUCHECK_FIELDS(...)             \
  template <typename Visitor>            \
  void fields(Visitor&& visitor) {       \
    visitor(#__VA_ARGS__, __VA_ARGS__);  \
  }                                      \
  template <typename Visitor>            \
  void fields(Visitor&& visitor) const { \
    visitor(#__VA_ARGS__, __VA_ARGS__);  \
  }

namespace pmucheck {

struct IgnoreFields {
  template <typename... Members>
  void operator()(const Members&... /*members*/) const {}
};

template <typename T>
concept HasFields = requires(const T& value) { value.fields(IgnoreFields{}); };

}  // namespace pmucheck
