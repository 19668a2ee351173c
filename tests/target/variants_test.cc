#include "target/variants.h"

#include "tests/support.h"

namespace pmucheck {
namespace {

using testing::ElementsAre;

constexpr size_t kWithCorePmus = 10;

constexpr size_t kForOneScenario = 1;

std::vector<std::string> chosen_by(const VariantChoice& choice) {
  const Architecture& architecture = *find_architecture("x86_64");
  std::vector<std::string> names;
  for (const Variant& variant : architecture.variants) {
    if (choice(architecture, variant)) names.push_back(variant.name);
  }
  return names;
}

TEST(Variants, APmuGetsThoseThatHaveIt) {
  EXPECT_THAT(chosen_by(variants_with({"ibs_op"}, 0)), ElementsAre("zen2", "zen3", "zen4"));
  EXPECT_THAT(chosen_by(variants_with({"cpu_atom"}, 0)), ElementsAre("alder-lake"));
  EXPECT_THAT(chosen_by(variants_with({"intel_pt"}, 0)), ElementsAre("multi-topa", "single-topa"));
  EXPECT_THAT(chosen_by(variants_with({"core"}, 0)), testing::SizeIs(kWithCorePmus));
  EXPECT_THAT(chosen_by(variants_with({"amd_df"}, 0)), ElementsAre("zen2-server", "zen4-server"));
  EXPECT_THAT(chosen_by(variants_with({"system"}, 0)),
              testing::SizeIs(find_architecture("x86_64")->variants.size() - kWithCorePmus -
                              kForOneScenario));
  EXPECT_EQ(chosen_by(variants_with({"acme"}, 0)), chosen_by(variants_with({"system"}, 0)));
}

TEST(Variants, DefaultChecksComeToEachInTime) {
  std::set<std::string> seen;
  for (uint64_t seed = 0; seed < 16; ++seed) {
    const std::vector<std::string> names = chosen_by(variants_with({}, seed));
    EXPECT_EQ(names.size(), 4U);
    seen.insert(names.begin(), names.end());
  }
  EXPECT_EQ(seen.size(), kWithCorePmus);
}

TEST(Variants, AChangeGetsThoseThatRunIt) {
  EXPECT_THAT(chosen_by(variants_for_change({"arch/x86/events/amd/ibs.c"})),
              ElementsAre("zen2", "zen3", "zen4"));
  EXPECT_THAT(chosen_by(variants_for_change({"arch/x86/events/amd/uncore.c"})),
              ElementsAre("zen2-server", "zen4-server"));
  EXPECT_THAT(chosen_by(variants_for_change({"kernel/events/core.c"})),
              ElementsAre("multi-topa", "single-topa"));
  EXPECT_THAT(chosen_by(variants_for_change({"kernel/events/core.c", "arch/x86/events/amd/lbr.c"})),
              testing::SizeIs(5));
}

}  // namespace
}  // namespace pmucheck
