#include "report/survey.h"

#include <nlohmann/json.hpp>

#include "base/nesting.h"
#include "base/text.h"
#include "report/tarball.h"

namespace pmucheck {
namespace {

using SortedJson = nlohmann::json;

constexpr std::string_view kFormat = "pmucheck-survey";
constexpr int kSurveyVersion = 1;
constexpr size_t kLargestContent = size_t{1} << 30;

const std::string kTop = "pmucheck-survey/";
const std::string kManifest = "manifest.json";
const std::string kMachine = "machine.json";
const std::string kResult = "result.json";
const std::string kTranscripts = "transcripts/";

// libarchive does not check gzip's own sum.
std::string sum_of(const std::string& content) {
  return fmt::format("{:016x}", digest(as_bytes(content)));
}

// The members that the manifest lists, by their names below kTop.
Result<Members> verify(Members members) try {
  const auto text = members.find(kTop + kManifest);
  if (text == members.end()) return input_error("not a survey: it has no {}{}", kTop, kManifest);
  if (const Status flat = check_nesting(text->second); !flat)
    return input_error("{}: {}", kManifest, flat.error().message);
  const SortedJson manifest = SortedJson::parse(text->second);
  if (manifest.at("format") != kFormat) return input_error("{}: not a survey's", kManifest);
  if (const auto version = manifest.at("version").get<int64_t>(); version != kSurveyVersion)
    return input_error("this pmucheck reads surveys of version {}, not {}", kSurveyVersion,
                       version);
  Members listed;
  for (const auto& [name, sum] : manifest.at("files").get_ref<const SortedJson::object_t&>()) {
    const auto member = members.find(kTop + name);
    if (member == members.end()) return input_error("{} is missing", printable(name));
    if (sum != sum_of(member->second))
      return input_error("{} was changed or damaged", printable(name));
    listed[name] = std::move(member->second);
  }
  for (const std::string& name : {kMachine, kResult}) {
    if (!listed.contains(name)) return input_error("{} does not list {}", kManifest, name);
  }
  return listed;
} catch (const SortedJson::exception& error) {
  return input_error("{}: {}", kManifest, printable(std::string_view(error.what()).substr(0, 300)));
}

// Through a file whose name is ours, since a member's could lead anywhere.
template <typename T>
Result<T> load_member(const std::string& name, const Members& members, const Path& file,
                      Result<T> (*load)(const Path&)) {
  TRY(write_file(file, members.at(name)));
  Result<T> value = load(file);
  if (value) return value;
  return input_error("{}", replace_all(value.error().message, file.string(), printable(name)));
}

Result<Survey> unpack_survey(const std::string& tarball) {
  const Members members = TRY(verify(TRY(unpack_tarball(tarball, kLargestContent))));
  const ScratchDirectory scratch = TRY(ScratchDirectory::make());
  const Path file = scratch.path() / "member";
  Survey survey{TRY(load_member(kMachine, members, file, load_recording)).machine,
                TRY(load_member(kResult, members, file, load_result))};
  for (const auto& [name, content] : members) {
    if (!name.starts_with(kTranscripts) || !name.ends_with(kRecordingSuffix)) continue;
    const std::string stem = name.substr(0, name.size() - kRecordingSuffix.size());
    survey.recordings[stem.substr(kTranscripts.size())] =
        TRY(load_member(name, members, file, load_recording));
  }
  return survey;
}

}  // namespace

Status save_survey(const Path& path, const Snapshot& machine, const std::string& result,
                   const Path& saved) {
  const ScratchDirectory scratch = TRY(ScratchDirectory::make());
  TRY(save_recording(scratch.path() / kMachine, {machine}));
  Members members;
  SortedJson manifest = {{"format", kFormat}, {"version", kSurveyVersion}};
  const auto add = [&](const std::string& name, std::string content) {
    manifest["files"][name] = sum_of(content);
    members[kTop + name] = std::move(content);
  };
  add(kMachine, TRY(read_file(scratch.path() / kMachine)));
  add(kResult, result);
  for (const Path& file : list_directory(saved))
    add(kTranscripts + file.filename().string(), TRY(read_file(file)));
  members[kTop + kManifest] = manifest.dump(2) + "\n";
  return write_file(path, TRY(pack_tarball(members)));
}

Result<Survey> load_survey(const Path& path) {
  const auto tarball = read_file(path, kLargestContent);
  if (!tarball) return as_input_error(tarball.error());
  auto survey = unpack_survey(*tarball);
  if (survey) return survey;
  return Error{survey.error().blame, fmt::format("{}: {}", path.string(), survey.error().message)};
}

}  // namespace pmucheck
