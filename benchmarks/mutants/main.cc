// The steps of scripts/mutants.
#include <csignal>

#include "base/log.h"
#include "base/text.h"
#include "benchmarks/mutants/hunt.h"
#include "benchmarks/mutants/survey.h"

namespace pmucheck::mutants {
namespace {

// Gives what is to be printed.
Result<std::string> run(const std::vector<std::string>& words) {
  const Error usage = input_error(
      "usage: mutants draw DIR ARCH SEED COUNT | survey DIR VARIANT SECONDS | hunt|guided|blind "
      "DIR NUMBER SECONDS");
  const auto last = words.size() < 4 ? std::nullopt : parse_number(words.back());
  if (!last) return usage;
  const Draw draw{std::filesystem::absolute(words[1])};
  const Seconds limit(*last);
  const Architecture* architecture = find_architecture(words[2]);
  if (words[0] == "draw" && words.size() == 5 && architecture != nullptr &&
      parse_number(words[3])) {
    TRY(draw.make(*architecture, *parse_number(words[3]), *last));
    std::vector<std::string> variants;
    for (const Variant& variant : architecture->variants) {
      if (variant.only_for.empty()) variants.push_back(variant.name);
    }
    return join(variants, "\n");
  }
  if (words[0] == "survey") {
    TRY(survey(draw, words[2], limit));
    return "surveyed " + words[2];
  }
  const auto number = parse_number(words[2]);
  if (number && words[0] == "hunt") return hunt(draw, *number, limit);
  if (number && (words[0] == "guided" || words[0] == "blind"))
    return search(draw, *number, limit, words[0] == "guided");
  return usage;
}

}  // namespace
}  // namespace pmucheck::mutants

int main(int count, char** words) {
  std::signal(SIGPIPE, SIG_IGN);
  pmucheck::logging::set_verbose(true);
  const auto output = pmucheck::mutants::run({words + 1, words + count});
  output ? fmt::print("{}\n", *output) : pmucheck::logging::error(output.error().message);
  return output ? 0 : 1;
}
