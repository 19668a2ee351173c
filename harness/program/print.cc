#include <bit>

#include "base/text.h"
#include "program/text.h"

namespace pmucheck {
namespace {

std::string number_text(uint64_t value) {
  constexpr uint64_t kLargestDecimal = 100'000'000;
  if (value == ~uint64_t{0}) return "-1";
  return value > kLargestDecimal ? fmt::format("{:#x}", value) : std::to_string(value);
}

std::string value_text(uint64_t value, BitNames bits) {
  std::vector<std::string> pieces;
  for (size_t bit = 0; bit < bits.size(); ++bit) {
    if ((value >> bit & 1) != 0) pieces.emplace_back(bits[bit]);
    value &= ~(uint64_t{1} << bit);
  }
  if (value != 0 || pieces.empty()) pieces.push_back(number_text(value));
  return join(pieces, "+");
}

// Takes the exclusions that a modifier can express out of `attr`.
std::string take_modifier(Attr& attr) {
  if (!attr.exclude_hv || attr.exclude_user == attr.exclude_kernel) return "";
  const bool user_only = attr.exclude_kernel;
  attr.exclude_hv = attr.exclude_user = attr.exclude_kernel = 0;
  return user_only ? "u" : "k";
}

std::string event_and_attr_text(const op::Open& open) {
  Attr attr = open.attr;
  const std::string modifier = take_modifier(attr);
  std::string text =
      to_text(open.event) + (open.event.pmu.empty() && !modifier.empty() ? ":" : "") + modifier;
  for (const AttrField& field : attr_fields()) {
    if (field.get(attr) == 0) continue;
    text.append(" ").append(field.name);
    if (field.largest() > 1) text += "=" + value_text(field.get(attr), field.bits);
  }
  return text;
}

std::string option_text(const StepField& option, const Step& step) {
  if (option.is_number())
    return fmt::format("{}={}", option.name, value_text(*option.number(step), option.values.bits));
  if (option.type == StepField::Type::kFlag) return std::string(option.name);
  const std::string& text = option.text(step);
  if (option.is_reference()) return fmt::format("{}={}", option.name, text);
  return fmt::format("{}=\"{}\"", option.name,
                     replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\""));
}

}  // namespace

std::string to_text(const EventName& event) {
  std::vector<std::string> terms;
  terms.reserve(event.terms.size());
  for (const Term& term : event.terms)
    terms.push_back(term.name + (term.value ? "=" + number_text(*term.value) : ""));
  return event.pmu.empty() ? join(terms, ",") : fmt::format("{}/{}/", event.pmu, join(terms, ","));
}

std::string to_text(const Step& step) {
  const Syntax& syntax = step.syntax();
  const auto& [error, least, most] = step.expected;
  std::vector<std::string> words = {std::string(least ? "expect" : syntax.keyword())};
  if (syntax.subject() != nullptr) words.push_back(step.subject());
  if (syntax.is_ioctl) words.emplace_back(syntax.name);
  if (const auto* open = step.as<op::Open>()) words.push_back(event_and_attr_text(*open));
  for (const StepField& field : step.fields()) {
    if (field.is_option() && field.is_set(step)) words.push_back(option_text(field, step));
  }
  if (least)
    words.push_back("count=" + number_text(*least) +
                    (most == least ? "" : ".." + number_text(*most)));
  if (error)
    words.push_back("expect=" + (error == 0U ? "ok" : errno_name(static_cast<int64_t>(*error))));
  return join(words, " ");
}

std::string to_text(const Program& program) {
  std::string text = fmt::format("{} {}\n", kProgramHeader, kProgramVersion);
  for (const Step& step : program.steps) text += to_text(step) + "\n";
  return text;
}

}  // namespace pmucheck
