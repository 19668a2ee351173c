#include "lab/overlay.h"

#include "tests/support.h"

namespace pmucheck::lab {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

struct Trees {
  Trees() {
    put_file(source / "include/a.h", "one\n");
    put_file(source / "b.c", "two\n");
    put_file(source / ".config", "stale\n");
    put_file(source / "include/generated/x.h", "stale\n");
    for (const Path& file : list_files_below(source)) fs::last_write_time(file, long_ago);
  }

  Result<Changes> patch(const std::string& text) const {
    put_file(scratch.path() / "p", text);
    return changes_from_patches(source, {scratch.path() / "p"}, scratch.path() / "patching");
  }
  void update(const Changes& changes) const {
    must(update_overlay(overlay, source, changes, "build"));
  }

  ScratchDirectory scratch = must(ScratchDirectory::make());
  Path source = scratch.path() / "source";
  Path overlay = scratch.path() / "overlay";
  fs::file_time_type long_ago = fs::file_time_type::clock::now() - std::chrono::hours(100);
};

const char* const kPatch =
    "--- a/include/a.h\n+++ b/include/a.h\n@@ -1 +1 @@\n-one\n+uno\n"
    "--- /dev/null\n+++ b/new/c.c\n@@ -0,0 +1 @@\n+three\n"
    "--- a/b.c\n+++ /dev/null\n@@ -1 +0,0 @@\n-two\n";

TEST(Overlay, ShowsAPatchAndLeavesTheSourceAlone) {
  const Trees trees;
  trees.update({});
  trees.update(must(trees.patch(kPatch)));
  EXPECT_EQ(must(read_file(trees.overlay / "include/a.h")), "uno\n");
  EXPECT_EQ(must(read_file(trees.overlay / "new/c.c")), "three\n");
  EXPECT_FALSE(path_exists(trees.overlay / "b.c"));
  EXPECT_EQ(must(read_file(trees.source / "include/a.h")), "one\n");
  EXPECT_EQ(list_files_below(trees.source).size(), 4U);
  for (const Path& file : list_files_below(trees.source))
    EXPECT_EQ(fs::last_write_time(file), trees.long_ago);
}

TEST(Overlay, ARevertedFileIsNewerThanWhatWasBuiltFromThePatch) {
  const Trees trees;
  trees.update(must(trees.patch(kPatch)));
  put_file(trees.overlay / "build/a.o", "");
  trees.update({});
  EXPECT_EQ(must(read_file(trees.overlay / "include/a.h")), "one\n");
  EXPECT_GE(fs::last_write_time(trees.overlay / "include/a.h"),
            fs::last_write_time(trees.overlay / "build/a.o"));
  EXPECT_TRUE(path_exists(trees.overlay / "b.c"));
  EXPECT_FALSE(path_exists(trees.overlay / "new"));
}

TEST(Overlay, AnUnchangedPatchTouchesNothing) {
  const Trees trees;
  trees.update(must(trees.patch(kPatch)));
  fs::last_write_time(trees.overlay / "include/a.h", trees.long_ago);
  trees.update(must(trees.patch(kPatch)));
  EXPECT_EQ(fs::last_write_time(trees.overlay / "include/a.h"), trees.long_ago);
}

TEST(Overlay, HidesAnEarlierBuildInTheSource) {
  const Trees trees;
  trees.update({});
  EXPECT_FALSE(path_exists(trees.overlay / ".config"));
  EXPECT_FALSE(path_exists(trees.overlay / "include/generated"));
}

TEST(Overlay, ABadPatchIsTheInputsFault) {
  const Trees trees;
  const auto stale = trees.patch("--- a/b.c\n+++ b/b.c\n@@ -1 +1 @@\n-other\n+new\n");
  ASSERT_FALSE(stale);
  EXPECT_EQ(stale.error().blame, Error::Blame::kInput);
  EXPECT_THAT(stale.error().message, HasSubstr("does not apply"));
  EXPECT_THAT(error_of(trees.patch("hello\n")), HasSubstr("not a unified diff"));
}

}  // namespace
}  // namespace pmucheck::lab
