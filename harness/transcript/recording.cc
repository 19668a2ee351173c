#include "transcript/recording.h"

#include <bit>
#include <charconv>
#include <nlohmann/json.hpp>

#include "base/named_fields.h"
#include "base/nesting.h"
#include "base/text.h"
#include "program/text.h"
#include "transcript/wire.h"

namespace pmucheck {
namespace {

using Json = nlohmann::json;
using wire::kIs;

constexpr std::string_view kFormat = "pmucheck-transcript";
constexpr int kVersion = 1;
constexpr size_t kLargestFile = size_t{512} << 20;

std::string to_hex(const Bytes& bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const uint8_t byte : bytes) text.append({kDigits[byte >> 4], kDigits[byte & 15]});
  return text;
}

Bytes from_hex(const std::string& text) {
  if (text.size() % 2 != 0) throw std::invalid_argument("an odd number of hexadecimal digits");
  Bytes bytes(text.size() / 2);
  for (size_t index = 0; index < bytes.size(); ++index) {
    const char* digits = &text[2 * index];
    if (std::from_chars(digits, digits + 2, bytes[index], 16).ptr != digits + 2) {
      throw std::invalid_argument("a bad hexadecimal digit");
    }
  }
  return bytes;
}

// Members at their default are left out, and read back as that.
template <typename T>
Json encode(const T& value) {
  if constexpr (HasFields<T>) {
    Json object = Json::object();
    for_each_field(value, [&object]<typename Member>(const std::string& key, const Member& member) {
      if constexpr (!std::is_same_v<Member, Extras>) {
        Json encoded = encode(member);
        if (encoded != encode(Member())) object[key] = std::move(encoded);
      }
    });
    return object;
  } else if constexpr (std::is_same_v<T, Bytes>) {
    return to_hex(value);
  } else if constexpr (kIs<T, std::optional>) {
    return value ? encode(*value) : Json();
  } else if constexpr (kIs<T, std::vector>) {
    Json array = Json::array();
    for (const auto& element : value) array.push_back(encode(element));
    return array;
  } else {
    return value;
  }
}

template <typename T>
void decode(const Json& json, T& value) {
  if constexpr (std::is_same_v<T, Extras>) {
    return;
  } else if constexpr (HasFields<T>) {
    const auto& object = json.get_ref<const Json::object_t&>();
    for_each_field(value, [&object](const std::string& key, auto& member) {
      const auto found = object.find(key);
      try {
        if (found != object.end()) decode(found->second, member);
      } catch (const std::exception& error) {
        throw std::invalid_argument(key + ": " + error.what());
      }
    });
  } else if constexpr (std::is_same_v<T, Bytes>) {
    value = from_hex(json.get<std::string>());
  } else if constexpr (kIs<T, std::optional>) {
    decode(json, value.emplace());
  } else if constexpr (kIs<T, std::vector>) {
    for (const Json& element : json.get_ref<const Json::array_t&>())
      decode(element, value.emplace_back());
  } else {
    json.get_to(value);
  }
}

Result<Recording> parse_recording(const std::string& text) {
  TRY(check_nesting(text));
  const Json json = Json::parse(text);
  if (!json.is_object() || json.value("format", "") != kFormat)
    return input_error("not a saved transcript");
  if (json.at("version") != kVersion) {
    return input_error("this pmucheck reads transcript format {}, not {}", kVersion,
                       json.at("version").dump().substr(0, 20));
  }
  Recording recording;
  decode(json.at("machine"), recording.machine);
  decode(json.at("transcript"), recording.transcript);
  recording.program = TRY(parse_program(json.at("program").get<std::string>(), "program"));
  const uint64_t page_size = recording.machine.page_size;
  if (!std::has_single_bit(page_size) || page_size < 4096 || page_size > 1 << 20)
    return input_error("machine: page_size is not a power of two from 4 KiB to 1 MiB");
  if (recording.transcript.steps.size() > recording.program.steps.size()) {
    return input_error("the transcript has more steps than its program");
  }
  return recording;
}

}  // namespace

void redact(Transcript& transcript) {
  transcript.redacted = true;
  for (StepResult& step : transcript.steps) {
    step.facts.clear();
    // Only a dump of a sink is so long.
    if (step.data.size() > kLongestRead) step.data.clear();
    for (RingView& ring : step.rings) {
      ring.records.clear();
      ring.records_missed = true;
      ring.aux.clear();
    }
  }
}

Status save_recording(const Path& path, const Recording& recording) {
  const Json json = {{"format", kFormat},
                     {"version", kVersion},
                     {"machine", encode(recording.machine)},
                     {"program", to_text(recording.program)},
                     {"transcript", encode(recording.transcript)}};
  return write_file(path, json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
}

Result<Recording> load_recording(const Path& path) {
  const auto text = read_file(path, kLargestFile);
  if (!text) return as_input_error(text.error());
  try {
    auto recording = parse_recording(*text);
    if (!recording) return input_error("{}: {}", path.string(), recording.error().message);
    return recording;
  } catch (const std::exception& error) {
    return input_error("{}: {}", path.string(), printable(error.what()));
  }
}

}  // namespace pmucheck
