#include <algorithm>

#include "fuzzers/parsers/targets.h"

extern "C" int LLVMFuzzerRunDriver(int* count, char*** words,
                                   int (*run_one)(const uint8_t* data, size_t size));

// OpenCSD never frees the 32 bytes in which it keeps a decoder's callback.
extern "C" const char* __lsan_default_suppressions() {
  return "leak:ocsd_dt_set_gen_elem_outfn";
}

namespace pmucheck::fuzz {
namespace {

// libFuzzer's callback takes no context.
const ParserTarget* chosen = nullptr;

int run_one(const uint8_t* data, size_t size) {
  const Status status = chosen->check({data, size});
  if (status) return 0;
  fmt::print(stderr, "{}: {}\n", chosen->name, status.error().message);
  std::abort();
}

// Without arguments it lists the targets. PATH is a corpus, which gets the seeds, or one input.
Result<int> run(int count, char** words) {
  const std::vector<ParserTarget> targets = TRY(parser_targets(PMUCHECK_SOURCE_DIRECTORY));
  if (count == 1) {
    for (const ParserTarget& target : targets) fmt::print("{}\n", target.name);
    return 0;
  }
  const auto target = std::ranges::find(targets, std::string(words[1]), &ParserTarget::name);
  if (count < 3 || target == targets.end())
    return input_error("usage: parser-fuzzer [TARGET PATH [LIBFUZZER-FLAG]...]");
  for (size_t index = 0; names_directory(words[2]) && index < target->seeds.size(); ++index) {
    const Bytes& seed = target->seeds[index];
    TRY(write_file(Path(words[2]) / fmt::format("seed-{}", index),
                   std::string(seed.begin(), seed.end())));
  }
  chosen = &*target;
  words[1] = words[0];
  --count;
  ++words;
  const int status = LLVMFuzzerRunDriver(&count, &words, run_one);
  chosen = nullptr;
  return status;
}

}  // namespace
}  // namespace pmucheck::fuzz

int main(int count, char** words) {
  const pmucheck::Result<int> status = pmucheck::fuzz::run(count, words);
  if (status) return *status;
  fmt::print(stderr, "parser-fuzzer: {}\n", status.error().message);
  return 64;
}
