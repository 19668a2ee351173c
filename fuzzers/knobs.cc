#include "fuzzers/knobs.h"

#include <algorithm>

namespace pmucheck::fuzz {
namespace {

constexpr std::string_view kInterleavingOptions[] = {"race", "inject", "nth"};

uint64_t ceiling_of(const StepField& option, const Machine& machine) {
  // An option that is not named here may be a count of something slow.
  constexpr uint64_t kModest = 16;
  const std::pair<std::string_view, uint64_t> ceilings[] = {
      {"pages", (512 << 10) / machine.page_size},
      {"loops", 20'000},
      {"bytes", 128 << 10},
      {"cpu", machine.possible_cpus},
      {"on", machine.usable_cpus.back()},
      {"attr-size", 2 * machine.page_size},
      {"fail-nth", 40},
      {"paranoid", 2},
      {"times", option.values.largest},
      {"value", option.values.largest}};
  for (const auto& [name, ceiling] : ceilings) {
    if (name == option.name) return std::min(ceiling, option.values.largest);
  }
  return option.values.bits.empty() ? std::min(kModest, option.values.largest)
                                    : option.values.largest;
}

void add_options(const Step& step, const Machine& machine, std::vector<Knob>& knobs) {
  for (const StepField& option : step.fields()) {
    // The search for races knows which points there are.
    if ((!option.is_number() && option.type != StepField::Type::kFlag) ||
        std::ranges::count(kInterleavingOptions, option.name) != 0)
      continue;
    knobs.push_back(
        {option.name, option.number(step).value_or(0),
         option.is_number() ? ceiling_of(option, machine) : 1, option.values.bits,
         [&option](Step& changed, uint64_t value) { option.set_number(changed, value); },
         option.values.is_choice, &option});
  }
}

void add_formats(const op::Open& open, const Pmu& pmu, std::vector<Knob>& knobs) {
  for (const auto& format : pmu.formats) {
    const std::string& name = format.first;
    const auto term = std::ranges::find(open.event.terms, name, &Term::name);
    const auto set = [&name](Step& changed, uint64_t value) {
      std::vector<Term>& terms = changed.as<op::Open>()->event.terms;
      std::erase_if(terms, [&](const Term& old) { return old.name == name; });
      if (value != 0) terms.push_back({name, value});
    };
    knobs.push_back({name,
                     term == open.event.terms.end() ? 0 : term->value.value_or(1),
                     format.second.largest(),
                     {},
                     set});
  }
}

}  // namespace

std::vector<Knob> knobs_of(const Step& step, const Machine& machine) {
  std::vector<Knob> knobs;
  add_options(step, machine, knobs);
  const auto* open = step.as<op::Open>();
  if (open == nullptr) return knobs;
  for (const AttrField& field : attr_fields()) {
    knobs.push_back({field.name, field.get(open->attr), field.largest(), field.bits,
                     [&field](Step& changed, uint64_t value) {
                       field.set(changed.as<op::Open>()->attr, value);
                     }});
  }
  if (const Pmu* pmu = machine.find_pmu(open->event.pmu)) add_formats(*open, *pmu, knobs);
  return knobs;
}

}  // namespace pmucheck::fuzz
