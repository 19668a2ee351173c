#include "examine/aim.h"

#include <algorithm>

namespace pmucheck {
namespace {

constexpr size_t kMostSeeds = 4;

class Sighting {
 public:
  Sighting(Examiner& examiner, const lab::Lab& lab, const lab::Coverage& coverage,
           const std::set<std::string>& functions)
      : examiner_(examiner), lab_(lab), functions_(functions) {
    for (const auto& [file, lines] : coverage) {
      const auto is_wanted = [&](const auto& line) {
        return functions.contains(line.second.function);
      };
      if (std::ranges::any_of(lines, is_wanted)) files_.push_back(file);
    }
  }

  bool has_target() const { return !files_.empty(); }

  // Leaves the edges that they took in `edges`.
  Result<bool> reach(std::span<const Program> programs, std::set<uint32_t>& edges) {
    edges.clear();
    for (const Program& program : programs) {
      const Examined examined = TRY(examiner_.run(program, Depth::kQuick, Feedback::kEdges));
      edges.insert(examined.transcript.extras.edges.begin(),
                   examined.transcript.extras.edges.end());
    }
    const uint64_t now = TRY(count_hits());
    return std::exchange(hits_, now) != now;
  }

 private:
  Result<uint64_t> count_hits() {
    lab::GcovFiles data = TRY(examiner_.target().run({.wants_gcov = true})).extras.gcov_files;
    // A header's lines are counted in the objects beside it.
    std::erase_if(data, [this](const auto& object) {
      return std::ranges::none_of(files_, [&](const std::string& file) {
        return file.ends_with(".h") ||
               object.first.ends_with(Path(file).replace_extension(".gcda").string());
      });
    });
    uint64_t hits = 0;
    const lab::Coverage coverage = TRY(lab::count_lines(lab_, {data}));
    for (const auto& [file, lines] : coverage) {
      for (const auto& [number, count] : lines)
        hits += functions_.contains(count.function) ? count.hits : 0;
    }
    return hits;
  }

  Examiner& examiner_;
  const lab::Lab& lab_;
  const std::set<std::string>& functions_;
  std::vector<std::string> files_;
  uint64_t hits_ = 0;
};

}  // namespace

unsigned Aim::nearness(const Transcript& transcript) const {
  if (edges.empty()) return 1;
  return std::ranges::count_if(transcript.extras.edges,
                               [this](uint32_t edge) { return edges.contains(edge); });
}

Result<Aim> take_aim(Examiner& examiner, const lab::Lab& lab, const lab::Coverage& coverage,
                     const std::set<std::string>& functions, std::span<const Program> programs,
                     Seconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  Aim aim;
  Sighting sighting(examiner, lab, coverage, functions);
  if (!sighting.has_target()) return aim;
  std::set<uint32_t> edges;
  std::set<uint32_t> elsewhere;
  TRY(sighting.reach({}, edges));
  // Batches grow while they miss, and shrink once one is known to hold a hit.
  bool is_closing_in = false;
  for (size_t size = 16; !programs.empty() && aim.seeds.size() < kMostSeeds &&
                         std::chrono::steady_clock::now() < deadline;) {
    const std::span<const Program> batch = programs.first(std::min(size, programs.size()));
    if (!TRY(sighting.reach(batch, edges))) {
      elsewhere.merge(edges);
      size = is_closing_in ? std::max<size_t>(size / 2, 1) : size * 2;
    } else if (batch.size() > 1) {
      is_closing_in = true;
      size = (batch.size() + 1) / 2;
      continue;
    } else {
      aim.seeds.push_back(batch.front());
      aim.edges.merge(edges);
      is_closing_in = false;
      size = 16;
    }
    programs = programs.subspan(batch.size());
    if (batch.size() == 1) is_closing_in = false;
  }
  std::erase_if(aim.edges, [&](uint32_t edge) { return elsewhere.contains(edge); });
  return aim;
}

}  // namespace pmucheck
