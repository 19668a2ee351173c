#include "base/nesting.h"

#include "tests/support.h"

namespace pmucheck {
namespace {

TEST(Nesting, IsLimitedOutsideStrings) {
  const std::string deep(kDeepestJson + 1, '[');
  EXPECT_THAT(error_of(check_nesting(deep)), testing::HasSubstr("nested deeper"));
  EXPECT_TRUE(check_nesting(deep.substr(1)));
  EXPECT_TRUE(check_nesting("[\"\\\"" + deep + "\"]"));
}

}  // namespace
}  // namespace pmucheck
