#include "base/text.h"
#include "fuzzers/mutator.h"
#include "fuzzers/parsers/targets.h"
#include "tests/support.h"

namespace pmucheck::fuzz {
namespace {

constexpr uint64_t kDamageSeed = 20261225;

void damage(Bytes& bytes, Dice& dice) {
  if (bytes.empty()) return;
  const auto place = static_cast<ptrdiff_t>(dice.below(bytes.size()));
  const auto length =
      static_cast<ptrdiff_t>(std::min<size_t>(dice.between(1, 12), bytes.size() - place));
  const Bytes piece(bytes.begin() + place, bytes.begin() + place + length);
  if (dice.chance(50)) {
    bytes[place] = dice.chance(50) ? dice.below(256) : '0' + dice.below(10);
  } else if (dice.chance(50)) {
    bytes.erase(bytes.begin() + place, bytes.begin() + place + length);
  } else {
    bytes.insert(bytes.begin() + static_cast<ptrdiff_t>(dice.below(bytes.size())), piece.begin(),
                 piece.end());
  }
}

TEST(Parsers, KeepTheirPropertiesOnSoundAndDamagedInput) {
  const std::vector<ParserTarget> targets = must(parser_targets(lab::data_directory()));
  ASSERT_GE(targets.size(), 10U);
  for (const ParserTarget& target : targets) {
    ASSERT_FALSE(target.seeds.empty()) << target.name;
    for (const Bytes& seed : target.seeds)
      ASSERT_EQ(error_of(target.check(seed)), "no error") << target.name;
    SeededDice dice(kDamageSeed);
    for (int round = 0; round < 400; ++round) {
      Bytes bytes = dice.pick(target.seeds);
      do {
        damage(bytes, dice);
      } while (dice.chance(40));
      ASSERT_EQ(error_of(target.check(bytes)), "no error")
          << target.name << ", round " << round << ": " << printable(as_text(bytes));
    }
  }
}

}  // namespace
}  // namespace pmucheck::fuzz
