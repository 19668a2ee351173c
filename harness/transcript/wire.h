#pragma once

#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "base/bytes.h"
#include "base/fields.h"

namespace pmucheck {
class Operation;
}

// The binary form that travels between a controller and an agent of the same build. Never stored.
namespace pmucheck::wire {

template <typename T, template <typename...> typename Template>
constexpr bool kIs = false;
template <template <typename...> typename Template, typename... Arguments>
constexpr bool kIs<Template<Arguments...>, Template> = true;

template <typename T>
concept Blob = std::is_same_v<T, Bytes> || std::is_base_of_v<std::string, T>;

void put(Bytes& out, const Operation& operation);
void get(ByteReader& in, Operation& operation);

template <typename T>
void put(Bytes& out, const T& value) {
  if constexpr (HasFields<T>) {
    value.fields([&out](const char*, const auto&... members) { (put(out, members), ...); });
  } else if constexpr (Blob<T>) {
    put(out, static_cast<uint32_t>(value.size()));
    out.insert(out.end(), value.begin(), value.end());
  } else if constexpr (kIs<T, std::optional>) {
    put(out, value.has_value());
    if (value) put(out, *value);
  } else if constexpr (kIs<T, std::pair>) {
    put(out, value.first);
    put(out, value.second);
  } else if constexpr (std::is_same_v<T, std::vector<uint32_t>>) {
    put(out, static_cast<uint32_t>(value.size()));
    const auto* bytes = reinterpret_cast<const uint8_t*>(value.data());
    out.insert(out.end(), bytes, bytes + value.size() * sizeof(uint32_t));
  } else if constexpr (kIs<T, std::vector> || kIs<T, std::map>) {
    put(out, static_cast<uint32_t>(value.size()));
    for (const auto& element : value) put(out, element);
  } else {
    static_assert(std::is_trivially_copyable_v<T>);
    out.resize(out.size() + sizeof value);
    std::memcpy(&out[out.size() - sizeof value], &value, sizeof value);
  }
}

template <typename T>
void get(ByteReader& in, T& value) {
  if constexpr (HasFields<T>) {
    value.fields([&in](const char*, auto&... members) { (get(in, members), ...); });
  } else if constexpr (Blob<T>) {
    const ByteView bytes = in.take(in.read<uint32_t>());
    value.assign(bytes.begin(), bytes.end());
  } else if constexpr (kIs<T, std::optional>) {
    if (in.read<uint8_t>() != 0) get(in, value.emplace());
  } else if constexpr (kIs<T, std::vector>) {
    value.clear();
    for (auto left = in.read<uint32_t>(); left > 0 && !in.ran_out(); --left)
      get(in, value.emplace_back());
  } else if constexpr (kIs<T, std::map>) {
    for (auto left = in.read<uint32_t>(); left > 0 && !in.ran_out(); --left) {
      typename T::key_type key;
      get(in, key);
      get(in, value[key]);
    }
  } else if constexpr (std::is_same_v<T, bool>) {
    value = in.read<uint8_t>() != 0;
  } else {
    value = in.read<T>();
  }
}

template <typename T>
std::optional<T> decode(ByteView bytes) {
  ByteReader in(bytes);
  T value{};
  get(in, value);
  if (in.ran_out() || in.remaining() != 0) return std::nullopt;
  return value;
}

}  // namespace pmucheck::wire
