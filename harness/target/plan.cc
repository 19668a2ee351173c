#include "target/plan.h"

#include <algorithm>

#include "base/text.h"
#include "lab/build.h"
#include "target/image.h"
#include "target/ssh.h"

namespace pmucheck {
namespace {

Result<lab::Lab> find_lab(const TargetOptions& options) {
  const Architecture* named = find_architecture(options.lab);
  if (named == nullptr && !options.additions.empty())
    return input_error(
        "--config and --module go into a lab when it is built; give them to 'lab build'");
  if (named == nullptr) return lab::Lab::load(options.lab);
  TRY(check_variant(*named, options.variant));  // Before minutes of building.
  return lab::build({.architecture = named, .additions = options.additions});
}

Result<std::vector<const Variant*>> choose_variants(const lab::Lab& lab, const std::string& name,
                                                    const VariantChoice& wanted) {
  const Architecture& architecture = *lab.architecture;
  const auto symbols = read_file(lab.symbols());
  const bool has_all = !symbols || contains(*symbols, " pmucheck_has_system\n");
  // One that release 0.1 built has only the usual variants.
  if (const Variant* named = architecture.find_variant(name)) {
    if (has_all || named->is_usual) return std::vector{named};
    return input_error("the lab in {} is too old to have the variant {}; build it again",
                       lab.directory.string(), name);
  }
  std::vector<const Variant*> chosen;
  for (const Variant& variant : architecture.variants) {
    if (has_all ? wanted(architecture, variant) : variant.is_usual) chosen.push_back(&variant);
  }
  return chosen;
}

}  // namespace

Status check_variant(const Architecture& architecture, const std::string& variant) {
  if (variant.empty() || architecture.find_variant(variant) != nullptr) return {};
  std::vector<std::string> names;
  std::ranges::transform(architecture.variants, std::back_inserter(names), &Variant::name);
  return input_error("the {} lab has no variant {}; it has {}", architecture.name, excerpt(variant),
                     join(names, ", "));
}

Result<TargetPlan> TargetPlan::make(const TargetOptions& options, uint64_t seed,
                                    const VariantChoice& wanted) {
  TargetPlan plan{.label = "host", .patience = TRY(parse_duration("--timeout", options.timeout))};
  if (options.system_wide) plan.tier = Tier::kSystem;
  if (options.disposable) plan.tier = Tier::kDisruptive;
  if (!options.ssh.empty()) {
    plan.label = "ssh " + options.ssh;
    plan.board = TRY(ssh_launcher(
        {options.ssh, options.ssh_config, options.console, options.reset_command, plan.tier}));
  } else if (!options.kernel.empty()) {
    plan.label = "guest " + options.kernel;
    const Path image = TRY(unpacked_image(options.kernel));
    const auto architecture = architecture_of_image(image);
    if (!architecture && image != options.kernel)
      return input_error("{} holds neither an x86-64 bzImage nor an arm64 Image", options.kernel);
    if (!architecture) return architecture.error();
    plan.guests.push_back({*architecture, image});
  } else if (!options.lab.empty()) {
    const lab::Lab lab = TRY(find_lab(options));
    TRY(check_variant(*lab.architecture, options.variant));
    if (!options.devices.empty() && !lab.architecture->has_device_tree)
      return input_error("--device needs a lab with a device tree, such as arm64");
    plan.lab = lab;
    plan.label = fmt::format("lab {} ({}{})", options.lab, lab.profile,
                             options.free_running ? ", free-running" : "");
    for (const Variant* variant : TRY(choose_variants(lab, options.variant, wanted)))
      plan.guests.push_back({.architecture = lab.architecture,
                             .kernel = lab.kernel(),
                             .variant = variant->name,
                             .free_running = options.free_running,
                             .seed = seed,
                             .modules = lab.modules(),
                             .devices = {options.devices.begin(), options.devices.end()}});
  }
  if (!options.append.empty() && plan.guests.empty())
    return input_error("--append needs --lab or --kernel");
  for (Guest& guest : plan.guests) guest.append = options.append;
  return plan;
}

size_t TargetPlan::minor_boots() const {
  const auto is_usual = [](const Guest& guest) {
    return guest.variant.empty() || guest.architecture->find_variant(guest.variant)->is_usual;
  };
  const size_t usual = std::ranges::count_if(guests, is_usual);
  return usual == 0 ? 0 : guests.size() - usual;
}

Result<std::unique_ptr<Target>> TargetPlan::start(size_t boot) const {
  if (board) return start_agent(board, patience);
  if (guests.empty()) return start_agent(local_launcher(tier), patience);
  std::unique_ptr<Target> guest = TRY(start_agent(TRY(guest_launcher(guests[boot])), patience));
  guest->lab = lab;
  return guest;
}

}  // namespace pmucheck
