#include "base/text.h"
#include "benchmarks/mutants/edits.h"
#include "tests/support.h"

namespace pmucheck::mutants {
namespace {

const std::string kText =
    "static int shelve(struct jar *jar)\n"
    "{\n"
    "\tif (jar->weight > 4)\n"
    "\t\treturn -EBUSY;\n"
    "\tjar->height += 1;\n"
    "\tput_lid(jar);\n"
    "\tWARN_ON(jar->weight < 0);\n"
    "\treturn 0;\n"
    "}\n";

std::vector<std::string> described(const std::set<unsigned>& lines) {
  std::vector<std::string> all;
  for (const Edit& edit : possible_edits(kText, lines))
    all.push_back(fmt::format("{} {} {}", edit.first_line, edit.kind, edit.after));
  return all;
}

TEST(Mutants, ComeInEveryKind) {
  EXPECT_THAT(
      described({3, 4, 5, 6}),
      testing::IsSupersetOf(
          {"3 dropped-check if (0)", "3 flipped-condition if (!(jar->weight > 4))",
           "3 shifted-condition if (jar->weight >= 4)", "3 wrong-field if (jar->height > 4)",
           "4 wrong-constant return -EXDEV;", "5 dropped-statement ;",
           "5 swapped-statements put_lid(jar); jar->height += 1;", "6 dropped-release ;"}));
}

TEST(Mutants, SpareAssertionsAndLinesWithoutCode) {
  EXPECT_THAT(described({7}), testing::IsEmpty());
}

TEST(Mutants, StandBehindTheirSwitchOnTheirOwnLine) {
  Edit edit = possible_edits(kText, {6}).at(0);
  edit.number = 7;
  const std::string text = with_edits(kText, {&edit, 1});
  const std::vector<std::string_view> lines = split(text, '\n');
  const auto start = std::ranges::find(lines, "#line 1");
  ASSERT_GT(lines.end() - start, 7);
  EXPECT_THAT(std::string(start[6]), testing::HasSubstr("pmucheck_mutant == 7"));
  EXPECT_THAT(std::string(start[7]), testing::HasSubstr("WARN_ON"));
}

}  // namespace
}  // namespace pmucheck::mutants
