#include "lab/uapi.h"

#include "tests/support.h"

namespace pmucheck::lab {
namespace {

TEST(Uapi, KnowsAllOfTheInstalledHeader) {
  const auto header = read_file("/usr/include/linux/perf_event.h");
  ASSERT_TRUE(header);
  EXPECT_THAT(unknown_in_uapi(*header), testing::IsEmpty());
}

TEST(Uapi, NamesWhatATreeAdds) {
  const std::string header =
      "enum perf_event_sample_format {\n\tPERF_SAMPLE_IP = 1,\n\tPERF_SAMPLE_MOOD = 2,\n};\n"
      "enum perf_event_type {\n\tPERF_RECORD_LOST = 2,\n\tPERF_RECORD_FOUND = 99,\n};\n"
      "struct perf_event_attr {\n\t__u64 pinned : 1,\n\t\tglued : 1;\n\t__u64 config9;\n};\n"
      "#define PERF_EVENT_IOC_ENABLE 0\n#define PERF_EVENT_IOC_REWIND 99\n";
  EXPECT_THAT(unknown_in_uapi(header),
              testing::ElementsAre("PERF_SAMPLE_MOOD", "PERF_RECORD_FOUND", "glued", "config9",
                                   "PERF_EVENT_IOC_REWIND"));
}

}  // namespace
}  // namespace pmucheck::lab
