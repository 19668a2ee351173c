#include "fuzzers/knobs.h"

#include <algorithm>

#include "program/syntax.h"

namespace pmucheck::fuzz {
namespace {

uint64_t ceiling_of(const OptionSyntax& option, const Machine& machine) {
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
      {"value", option.largest}};
  for (const auto& [name, ceiling] : ceilings) {
    if (name == option.name) return std::min(ceiling, option.largest);
  }
  return option.bits.empty() ? std::min(kModest, option.largest) : option.largest;
}

void add_options(const Step& step, const Machine& machine, std::vector<Knob>& knobs) {
  for (const OptionSyntax& option : option_table()) {
    if (!option.fits(step.op)) continue;
    if (const auto* flag = std::get_if<bool Step::*>(&option.member)) {
      knobs.push_back({option.name, step.**flag, 1, 0,
                       [flag](Step& changed, uint64_t value) { changed.** flag = value != 0; }});
    } else if (const auto* number = std::get_if<Number Step::*>(&option.member)) {
      knobs.push_back({option.name, (step.**number).value_or(0), ceiling_of(option, machine),
                       option.bits.size(),
                       [number](Step& changed, uint64_t value) { changed.** number = value; },
                       option.is_choice});
    }
  }
}

void add_formats(const Step& open, const Pmu& pmu, std::vector<Knob>& knobs) {
  for (const auto& format : pmu.formats) {
    const std::string& name = format.first;
    const auto term = std::ranges::find(open.event.terms, name, &Term::name);
    const auto set = [&name](Step& changed, uint64_t value) {
      std::erase_if(changed.event.terms, [&](const Term& old) { return old.name == name; });
      if (value != 0) changed.event.terms.push_back({name, value});
    };
    knobs.push_back({name, term == open.event.terms.end() ? 0 : term->value.value_or(1),
                     format.second.largest(), 0, set});
  }
}

}  // namespace

std::vector<Knob> knobs_of(const Step& step, const Machine& machine) {
  std::vector<Knob> knobs;
  add_options(step, machine, knobs);
  if (step.op != Op::kOpen) return knobs;
  for (const AttrField& field : attr_fields()) {
    knobs.push_back({field.name, field.get(step.attr), field.largest(), field.bits.size(),
                     [&field](Step& changed, uint64_t value) { field.set(changed.attr, value); }});
  }
  if (const Pmu* pmu = machine.find_pmu(step.event.pmu)) add_formats(step, *pmu, knobs);
  return knobs;
}

}  // namespace pmucheck::fuzz
