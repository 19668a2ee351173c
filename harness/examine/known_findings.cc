#include "examine/known_findings.h"

#include <algorithm>

#include "examine/former_defects.h"

namespace pmucheck {
namespace {

void describe_as(Finding& finding, const Defect* defect) {
  finding.known = defect != nullptr;
  finding.defect.reset();
  finding.note.clear();
  if (defect == nullptr) return;
  finding.defect = defect->id;
  finding.privilege = defect->privilege;
  finding.note = fmt::format("{} ({})", defect->summary, defect->status);
  finding.severity = name_of(defect->severity);
}

const Defect* first_suspect(const KnownDefects& defects, const Finding& finding) {
  const std::vector<const Defect*> suspects = defects.suspects_of(finding.violation());
  return suspects.empty() ? nullptr : suspects.front();
}

}  // namespace

void attribute(Finding& finding, const Defect* defect) {
  describe_as(finding, defect);
  finding.key = defect == nullptr ? "" : fmt::format("{} {}", finding.signature, defect->id);
}

void name_former_defect(Finding& finding) {
  if (!finding.known || !finding.predates_defect_records()) return;
  const Defect* named = defect_formerly_called(finding.signature);
  if (named == nullptr) return;
  finding.suspects = {std::string(named->id)};
  describe_as(finding, named);
}

Result<KnownFindings> KnownFindings::load(const std::optional<std::string>& list) {
  KnownFindings known;
  known.uses_records_ = !list;
  if (list) known.list_ = TRY(load_known_list(*list));
  return known;
}

void KnownFindings::meet(const Machine& machine) {
  if (std::exchange(kernel_, machine.kernel) != machine.kernel) shown_fixed_.clear();
  if (!uses_records_) return;
  defects_ = KnownDefects(machine);
  for (const std::string& id : shown_fixed_) defects_.forget(*find_defect(id));
}

void KnownFindings::brief(Examiner& examiner) {
  meet(examiner.machine());
  examiner.expect_defects(defects_);
  examiner.spare_known(std::bind_front(&KnownFindings::lists, this));
}

bool KnownFindings::lists(const std::string& signature) const {
  return entry_for(list_, signature, kernel_) != nullptr;
}

void KnownFindings::forget(const Defect& defect) {
  shown_fixed_.emplace(defect.id);
  defects_.forget(defect);
}

std::pair<std::string, const KnownEntry*> KnownFindings::listing_of(const Finding& finding) const {
  std::vector<std::string> names = {finding.signature};
  names.insert(names.end(), finding.former_signatures.begin(), finding.former_signatures.end());
  for (const std::string& name : names) {
    if (const KnownEntry* entry = entry_for(list_, name, finding.kernel)) return {name, entry};
  }
  return {};
}

Finding KnownFindings::finding_for(const Violation& violation, const Program& program,
                                   const Machine& machine) const {
  Finding finding = Finding::of(violation, program, machine);
  std::erase_if(finding.suspects,
                [this](const std::string& id) { return shown_fixed_.contains(id); });
  attribute(finding, first_suspect(defects_, finding));
  if (const auto [name, entry] = listing_of(finding); entry != nullptr) {
    finding.known = true;
    finding.note = entry->note;
    // A list that has only a former signature leaves the plain one new in other programs.
    if (name != finding.signature) finding.key = name;
  }
  return finding;
}

void KnownFindings::look_up(Finding& finding) const {
  if (!uses_records_) {
    const KnownEntry* entry = listing_of(finding).second;
    describe_as(finding, nullptr);
    finding.known = entry != nullptr;
    if (entry != nullptr) finding.note = entry->note;
    return;
  }
  if (finding.predates_defect_records()) {
    if (const Defect* named = defect_formerly_called(finding.signature))
      finding.suspects = {std::string(named->id)};
  }
  Snapshot snapshot;
  snapshot.kernel = finding.kernel;
  const KnownDefects live((Machine(snapshot)));
  const Defect* blamed = finding.defect ? find_defect(*finding.defect) : nullptr;
  describe_as(finding,
              blamed != nullptr && live.has(*blamed) ? blamed : first_suspect(live, finding));
}

}  // namespace pmucheck
