#include "target/variants.h"

#include <algorithm>

#include "base/text.h"
#include "program/resolve.h"

namespace pmucheck {
namespace {

bool is_known_to_have(const Variant& variant, const std::string& pmu) {
  const auto names_it = [&](const std::string& glob) {
    return !pmu.empty() && (matches_glob(glob, pmu) || glob.starts_with(pmu));
  };
  if (pmu == "core") return variant.is_usual || !variant.core_sources.empty();
  return std::ranges::count(variant.core_pmus, pmu) != 0 ||
         std::ranges::any_of(variant.system_pmus, names_it);
}

bool is_wanted_for(const Architecture& architecture, const Variant& variant,
                   const std::string& pmu) {
  if (!variant.only_for.empty()) return false;
  const auto has_it = [&](const Variant& other) { return is_known_to_have(other, pmu); };
  if (std::ranges::any_of(architecture.variants, has_it)) return has_it(variant);
  const std::string kind = kind_of_pmu(pmu, false);
  if (is_system_kind(kind) && kind != kUnownedPmu) return variant.is_system();
  return variant.is_usual || std::ranges::count(purpose_of(variant), kind) != 0;
}

bool is_drawn(const Architecture& architecture, const Variant& variant, uint64_t seed) {
  std::vector<const Variant*> alike;
  for (const Variant& other : architecture.variants) {
    if (!other.is_usual && other.core_sources == variant.core_sources) alike.push_back(&other);
  }
  return !variant.core_sources.empty() && alike[seed % alike.size()] == &variant;
}

bool starts_with_any(const std::string& path, const std::vector<std::string>& starts) {
  return std::ranges::any_of(starts,
                             [&](const std::string& start) { return path.starts_with(start); });
}

bool drives_a_core(const Architecture& architecture, const std::string& path) {
  return std::ranges::any_of(architecture.variants, [&](const Variant& variant) {
    return starts_with_any(path, variant.core_sources);
  });
}

// The drivers of core PMUs and of SPE share a directory with these.
bool drives_system_pmus(const Architecture& architecture, const Variant& variant,
                        const std::string& path) {
  return starts_with_any(path, variant.system_sources) && !drives_a_core(architecture, path) &&
         !contains(path, "arm_spe");
}

}  // namespace

std::vector<std::string> purpose_of(const Variant& variant) {
  if (variant.is_usual) return {};
  if (!variant.core_sources.empty()) return {"core"};
  return variant.is_system() ? std::vector{std::string(kSystemKind)} : variant.trace_kinds;
}

VariantChoice usual_variants() {
  return
      [](const Architecture& /*architecture*/, const Variant& variant) { return variant.is_usual; };
}

VariantChoice all_variants() {
  return [](const Architecture& /*architecture*/, const Variant& /*variant*/) { return true; };
}

VariantChoice variants_with(std::vector<std::string> pmus, uint64_t seed) {
  return [pmus = std::move(pmus), seed](const Architecture& architecture, const Variant& variant) {
    if (pmus.empty()) return variant.is_usual || is_drawn(architecture, variant, seed);
    return std::ranges::any_of(
        pmus, [&](const std::string& pmu) { return is_wanted_for(architecture, variant, pmu); });
  };
}

VariantChoice variants_for(std::span<const Program> programs) {
  constexpr uint64_t kUsualCpus = 2;
  const std::vector<std::string> generic = built_in_events("core");
  std::vector<std::string> pmus = {"software"};
  for (const Program& program : programs) {
    for (const Step& step : program.steps) {
      if (step.is<op::Unbind, op::Show, op::Store, op::Dump, op::Emit>())
        pmus.emplace_back("cs_etm");
      if (step.on >= kUsualCpus || step.is<op::Unbind, op::Remove, op::Unload, op::Show>() ||
          (step.is<op::Offline>() && step.get<op::Offline>().cpu != 1) ||
          (step.is<op::Online>() && step.get<op::Online>().cpu >= kUsualCpus))
        pmus.emplace_back(kSystemKind);
      const auto* open = step.as<op::Open>();
      if (open == nullptr) continue;
      const bool is_generic =
          open->event.pmu.empty() && std::ranges::count(generic, open->event.terms.at(0).name) != 0;
      if (is_generic || !open->event.pmu.empty())
        pmus.push_back(is_generic ? "core" : open->event.pmu);
    }
  }
  return variants_with(std::move(pmus), 0);
}

bool only_drive_the_core(const Architecture& architecture, std::span<const std::string> paths) {
  return !paths.empty() && std::ranges::all_of(paths, [&](const std::string& path) {
    return drives_a_core(architecture, path);
  });
}

VariantChoice variants_for_change(std::vector<std::string> paths) {
  return [paths = std::move(paths)](const Architecture& architecture, const Variant& variant) {
    const auto has_own_variants = [&](const std::string& path) {
      return drives_a_core(architecture, path) ||
             std::ranges::any_of(architecture.variants, [&](const Variant& other) {
               return drives_system_pmus(architecture, other, path);
             });
    };
    const auto is_its_own = [&](const std::string& path) {
      return starts_with_any(path, variant.core_sources) ||
             starts_with_any(path, variant.only_for) ||
             drives_system_pmus(architecture, variant, path) ||
             (path.starts_with("drivers/hwtracing/") &&
              std::ranges::count(purpose_of(variant), "cs_etm") != 0);
    };
    return (variant.is_usual && (paths.empty() || !std::ranges::all_of(paths, has_own_variants))) ||
           std::ranges::any_of(paths, is_its_own);
  };
}

}  // namespace pmucheck
