#include "fuzzers/indexed_corpus.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/nesting.h"
#include "base/text.h"
#include "program/text.h"
#include "report/gzip.h"

namespace pmucheck::fuzz {
namespace {

constexpr int kIndexedCorpusVersion = 1;
constexpr size_t kLargestIndexedCorpus = 64 << 20;

}  // namespace

Result<IndexedCorpus> IndexedCorpus::load(const Path& path) try {
  const std::string text = TRY(read_gzip(path, kLargestIndexedCorpus));
  if (const Status flat = check_nesting(text); !flat)
    return input_error("{}: {}", path.string(), flat.error().message);
  const auto json = nlohmann::json::parse(text);
  if (json.at("version") != kIndexedCorpusVersion)
    return input_error("{}: a newer pmucheck made it", path.string());
  IndexedCorpus corpus{.functions = json.at("functions")};
  for (const nlohmann::json& text : json.at("programs")) {
    const std::string origin = fmt::format("{}, program {}", path.string(), corpus.programs.size());
    corpus.programs.push_back(TRY(parse_program(text.get<std::string>(), origin)));
  }
  for (const auto& [function, places] : corpus.functions) {
    if (std::ranges::any_of(places, [&](size_t place) { return place >= corpus.programs.size(); }))
      return input_error("{}: the index of {} names a missing program", path.string(),
                         excerpt(function));
  }
  return corpus;
} catch (const nlohmann::json::exception& error) {
  return input_error("{} is not a file of 'pmucheck distil': {}", path.string(),
                     printable(error.what()));
}

Status IndexedCorpus::save(const Path& path) const {
  nlohmann::json json = {{"version", kIndexedCorpusVersion},
                         {"programs", nlohmann::json::array()},
                         {"functions", functions}};
  for (const Program& program : programs) json["programs"].push_back(to_text(program));
  return write_gzip(path, json.dump() + "\n", 9);
}

std::vector<size_t> IndexedCorpus::entering(const std::set<std::string>& names) const {
  std::vector<std::pair<size_t, size_t>> by_rank;
  for (const std::string& name : names) {
    const auto found = functions.find(name);
    for (size_t rank = 0; found != functions.end() && rank < found->second.size(); ++rank)
      by_rank.emplace_back(rank, found->second[rank]);
  }
  std::ranges::sort(by_rank);
  std::vector<size_t> places;
  std::set<size_t> taken;
  for (const auto& [rank, place] : by_rank) {
    if (taken.insert(place).second) places.push_back(place);
  }
  return places;
}

}  // namespace pmucheck::fuzz
