#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace pmucheck::lab {

// A kernel's functions, by address. A lab boots without KASLR.
class KernelSymbols {
 public:
  KernelSymbols() = default;
  // From the text of System.map.
  explicit KernelSymbols(std::string_view map);

  // Without what the compiler adds to a copy's name. Empty for an address outside the code.
  std::string_view function_at(uint64_t address) const;
  bool has(std::string_view function) const { return names_.contains(function); }

  // Where a function's gcov counters lie. Some padding may count as counters, which never move.
  struct Counters {
    std::string function;
    uint64_t address = 0;
    uint64_t count = 0;
  };
  std::span<const Counters> counters() const { return counters_; }

  // The addresses of the chosen variables, by name.
  const std::map<std::string, uint64_t>& statics() const { return statics_; }
  // Of those that exactly one variable is called.
  void choose_statics(const std::set<std::string>& names);

 private:
  std::map<uint64_t, std::string> starts_;  // The name is empty where data starts.
  std::set<std::string, std::less<>> names_;
  std::vector<Counters> counters_;
  std::multimap<std::string, uint64_t, std::less<>> variables_;
  std::map<std::string, uint64_t> statics_;
};

// Of one symbol in the text of System.map, whose type is one of these letters. Quicker than the
// above.
std::optional<uint64_t> address_in(std::string_view map, std::string_view types,
                                   std::string_view name);

}  // namespace pmucheck::lab
