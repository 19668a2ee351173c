#pragma once

#include <set>

#include "examine/examiner.h"
#include "examine/known_list.h"
#include "properties/known/triage.h"
#include "report/finding.h"

namespace pmucheck {

// What counts as known: the recorded defects, or a user's list instead. By default, nothing.
class KnownFindings {
 public:
  // Without a list, the recorded defects.
  static Result<KnownFindings> load(const std::optional<std::string>& list);

  // From now on, answers for that machine's kernel.
  void meet(const Machine& machine);
  // The same, and tells the examiner what to expect. This object must then outlive its runs.
  void brief(Examiner& examiner);
  // The kernel has been shown to have its fix.
  void forget(const Defect& defect);

  bool lists(const std::string& signature) const;
  const std::vector<KnownEntry>& list() const { return list_; }
  // Empty with a user's list.
  const KnownDefects& defects() const { return defects_; }

  // Judged by the first test alone: whether a defect's trigger ran before it.
  Finding finding_for(const Violation& violation, const Program& program,
                      const Machine& machine) const;
  // Decides anew whether a stored finding is known, on the kernel that showed it.
  void look_up(Finding& finding) const;

 private:
  // The first of its signatures that the list covers, and the entry that does. Null if none.
  std::pair<std::string, const KnownEntry*> listing_of(const Finding& finding) const;

  bool uses_records_ = false;
  std::vector<KnownEntry> list_;
  std::string kernel_;
  KnownDefects defects_;
  std::set<std::string> shown_fixed_;  // On that kernel.
};

// Makes it a finding of that defect, or with null a new one.
void attribute(Finding& finding, const Defect* defect);

// Release 0.1 stored that a finding was known, but not as which defect.
void name_former_defect(Finding& finding);

}  // namespace pmucheck
