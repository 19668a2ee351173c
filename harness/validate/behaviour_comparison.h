#pragma once

#include "report/kernel_comparison.h"
#include "validate/noise.h"
#include "validate/side_by_side.h"

namespace pmucheck {

// Takes the base kernel as the specification of whatever no rule judges. A difference counts if it
// comes in every run on five boots of each kernel.
class BehaviourComparison {
 public:
  using RunOnBoth = std::function<Result<BothSides<Aspects>>(const Program&)>;

  struct Guests {
    RunOnBoth run_on_both;
    std::function<Result<Aspects>(const Program&)> run_on_base;
    RunOnBoth run_on_second_pair;  // Other boots, which stay up.
    std::function<Result<RunOnBoth>()> boot_both_afresh;
    bool shrinks = true;
  };

  // Register writes are no concern, and so get fewer boots and fewer entries.
  BehaviourComparison(Guests guests, Noise& noise,
                      Difference::Category kind = Difference::Category::kBehaviour)
      : guests_(std::move(guests)), kind_(kind), noise_(noise) {}

  // A shrunk difference, if the program shows one whose cause has not been reported yet.
  Result<std::optional<Difference>> look_into(const Program& program,
                                              const BothSides<Aspects>& first,
                                              bool has_entered = true);
  bool shows_a_reported_cause(const Program& program, const BothSides<Aspects>& runs) const;

 private:
  // One aspect that has told the kernels apart in every run so far.
  struct Lead {
    BothSides<Aspects> values;
    bool stands_out = true;  // The others are only taken along, to name the first of a chain.
    unsigned odd_runs = 0;   // How many more may be left out.

    const Aspect& aspect() const { return values[kBase].front(); }
    bool separates() const;
    // The same for the same cause, in any program.
    std::string cause(const Program& program) const;
  };
  using Leads = std::vector<Lead>;

  static Leads leads_in(const BothSides<Aspects>& runs);
  static void narrow(Leads& leads, Side side, const Aspects& run);
  static Status repeat(Leads& leads, const RunOnBoth& run, const Program& program, unsigned rounds);
  Result<std::optional<Difference>> follow(const Program& program, Leads leads,
                                           const Aspects& base);
  void keep_new_ones(Leads& leads, const Program& program);
  Result<Difference> shrink(const Program& program, const Leads& leads, const RunOnBoth& run);

  bool is_a_concern() const { return kind_ == Difference::Category::kBehaviour; }

  Guests guests_;
  Difference::Category kind_;
  Noise& noise_;
  std::set<std::string> reported_;  // Causes.
  size_t differences_ = 0;
};

}  // namespace pmucheck
