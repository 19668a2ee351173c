#pragma once

#include <map>
#include <set>

#include "abi/model_abi.h"
#include "properties/generators/race_sites.h"

namespace pmucheck {

// Learns which kinds of call touch the same things. Two calls are taken to if they pass through the
// same functions, and the more so the fewer other kinds of call pass there.
class Affinity {
 public:
  struct Shared {
    std::set<uint32_t> functions;  // As keys. Those that most calls pass through are left out.
    double strength = 0;           // 1 is about the usual.
  };

  void note(const Step& step, const std::vector<pmucheck_point>& points);
  // From the points of a race's two steps, when they ran one after the other.
  Shared measure(const RaceSite& site, const std::vector<pmucheck_point>& first,
                 const std::vector<pmucheck_point>& second);

  // Whether that kind of call has been seen in one of the functions, or has not been seen at all.
  bool may_enter(const Step& step, const std::set<uint32_t>& functions) const;
  // How much a site of this kind has had, for what it promises. 0 for a new kind.
  double fatigue(const RaceSite& site) const;

 private:
  struct Pairing {
    unsigned sites = 0;
    double strength = 0;  // The greatest.
  };

  std::map<uint32_t, std::set<std::string_view>> callers_;  // By function, the operations.
  std::set<std::string_view> operations_;
  std::map<std::string, Pairing> pairings_;
  double total_weight_ = 0;
  unsigned measured_ = 0;
};

}  // namespace pmucheck
