#include "lab/patch.h"

#include <algorithm>

#include "base/process.h"
#include "base/text.h"

namespace pmucheck::lab {
namespace {

// What stands before each line of a diff that was quoted or indented. Nothing if there is no diff.
std::optional<std::string_view> margin_of_diff(const std::vector<std::string_view>& lines) {
  std::optional<std::string_view> narrowest;
  for (size_t index = 0; index < lines.size(); ++index) {
    const std::string_view margin = lines[index].substr(0, lines[index].find_first_not_of("> \t"));
    const std::string_view text = lines[index].substr(margin.size());
    const bool starts_file = text.starts_with("diff --git ") ||
                             (text.starts_with("--- ") && index + 1 < lines.size() &&
                              lines[index + 1].starts_with(std::string(margin) + "+++ "));
    if (starts_file && (!narrowest || margin.size() < narrowest->size())) narrowest = margin;
  }
  return narrowest;
}

// Empty if there is no diff in the text.
std::string plain_diff(std::string_view text) {
  const std::string plain = replace_all(replace_all(text, "\r\n", "\n"), "\xc2\xa0", " ");
  const std::vector<std::string_view> lines = split(plain, '\n');
  const auto margin = margin_of_diff(lines);
  if (!margin) return "";
  std::string diff;
  for (const std::string_view line : lines) {
    if (line.starts_with(*margin)) {
      diff.append(line.substr(margin->size())) += '\n';
    } else if (trim(line) == trim(*margin)) {
      diff += '\n';
    }
  }
  // The piece after the last line end is no line: it would pass for context that was cut off.
  if (plain.ends_with('\n') && diff.ends_with("\n\n")) diff.pop_back();
  return diff;
}

bool is_mail(std::string_view text) {
  const std::string headers = "\n" + std::string(text.substr(0, text.find("\n\n")));
  const std::string_view first_word = cut(cut(text, '\n').first, ' ').first;
  return (first_word == "From" || first_word.ends_with(':')) &&
         (contains(headers, "\nSubject:") || contains(headers, "\nContent-"));
}

struct Mail {
  std::string subject;
  std::string diff;

  // 2 for "[PATCH v3 2/5] ...".
  std::optional<uint64_t> position() const {
    const std::string_view tags = cut(subject, ']').first;
    const auto [number, total] = cut(tags.substr(tags.find_last_of(" [") + 1), '/');
    return parse_number(total) ? parse_number(number) : std::nullopt;
  }
  bool is_reply() const { return matches_glob("[Rr][Ee]:*", subject); }
};

Result<Mail> decode_mail(const Path& file, const Path& scratch) {
  const Fd input = TRY(make_memory_file(TRY(read_file(file))));
  lseek(input.get(), 0, SEEK_SET);
  const std::string headers = TRY(
      output_of({.arguments = {"git", "mailinfo", "-k", "-n", "--no-scissors", "message", "diff"},
                 .directory = scratch,
                 .input = input.get()}));
  Mail mail;
  for (const std::string_view line : split(headers, '\n')) {
    if (line.starts_with("Subject:")) mail.subject = trim(cut(line, ':').second);
  }
  // To git, a diff that was quoted or indented is part of the message.
  mail.diff = plain_diff(TRY(read_file(scratch / "diff")));
  if (mail.diff.empty() && !mail.is_reply())
    mail.diff = plain_diff(TRY(read_file(scratch / "message")));
  return mail;
}

Result<std::vector<Mail>> decode_mailbox(const std::string& text) {
  size_t count = 0;
  for (size_t at = 0; (at = text.find("\n\nFrom ", at)) != std::string::npos; ++at) ++count;
  if (count >= kMostMails) return input_error("more than the limit of {} mails", kMostMails);
  const ScratchDirectory scratch = TRY(ScratchDirectory::make());
  TRY(write_file(scratch.path() / "mbox", text));
  TRY(make_directories(scratch.path() / "mails"));
  TRY(output_of(
      {.arguments = {"git", "mailsplit", "-b", "-omails", "mbox"}, .directory = scratch.path()}));
  std::vector<Mail> mails;
  for (const Path& file : list_directory(scratch.path() / "mails"))
    mails.push_back(TRY(decode_mail(file, scratch.path())));
  std::erase_if(mails, [](const Mail& mail) { return mail.diff.empty(); });
  // A diff in a reply is a suggestion, unless it is all that there is.
  if (!std::ranges::all_of(mails, &Mail::is_reply))
    std::erase_if(mails, [](const Mail& mail) { return mail.is_reply(); });
  return mails;
}

// Mail arrives in any order.
void put_in_order(std::vector<Mail>& mails) {
  if (!std::ranges::all_of(mails, [](const Mail& mail) { return mail.position().has_value(); }))
    return;
  std::vector<Mail> sorted = mails;
  std::ranges::stable_sort(sorted, {}, &Mail::position);
  // With a number twice these are several series, whose order only the file can tell.
  if (std::ranges::adjacent_find(sorted, {}, &Mail::position) == sorted.end())
    mails = std::move(sorted);
}

Result<std::string> git(const Path& tree, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"git", "--no-optional-locks", "-C", tree});
  return output_of({.arguments = std::move(arguments)});
}

Result<std::string> commit_named(const Path& tree, std::string_view name) {
  const auto id = git(tree, {"rev-parse", "--verify", "--quiet", "--end-of-options",
                             fmt::format("{}^{{commit}}", name.empty() ? "HEAD" : name)});
  if (!id) return input_error("{} has no commit {}", tree.string(), excerpt(name));
  const std::string_view output = trim(*id);  // Warnings come first.
  return std::string(output.substr(output.rfind('\n') + 1));
}

// Plumbing, since `git diff` rewrites the index and heeds the user's taste in diffs.
Result<std::string> diff_to(const Path& tree, const std::string& commit) {
  return plain_diff(TRY(git(tree, {"diff-index", "--patch", "-R", "--relative", commit, "--"})));
}

}  // namespace

Result<std::vector<Patch>> read_patches(const Path& file) {
  const auto content = read_file(file, kLargestPatchFile);
  if (!content) return as_input_error(content.error());
  std::string_view saved = *content;
  if (saved.starts_with("\xff\xfe") || saved.starts_with("\xfe\xff"))
    return input_error("{}: the file is UTF-16; save it as UTF-8", file.string());
  if (saved.starts_with("\x1f\x8b"))
    return input_error("{}: the file is compressed; unpack it with gunzip", file.string());
  if (saved.starts_with("\xef\xbb\xbf")) saved.remove_prefix(3);
  saved.remove_prefix(std::min(saved.find_first_not_of("\r\n"), saved.size()));
  const std::string text =
      contains(saved, "\n") ? replace_all(saved, "\r\n", "\n") : replace_all(saved, "\r", "\n");

  std::vector<Patch> patches;
  if (is_mail(text)) {
    auto mails = decode_mailbox(text);
    if (!mails) return input_error("{}: {}", file.string(), mails.error().message);
    put_in_order(*mails);
    for (Mail& mail : *mails) {
      patches.push_back({mails->size() == 1
                             ? file.string()
                             : fmt::format("{} in {}", excerpt(mail.subject), file.string()),
                         std::move(mail.diff)});
    }
  } else if (std::string diff = plain_diff(text); !diff.empty()) {
    patches.push_back({file.string(), std::move(diff)});
  }
  if (!patches.empty()) return patches;
  return input_error("{} is not a unified diff, nor a mail with one{}", file.string(),
                     contains(text, "<html") ? "; HTML mail spoils a patch" : "");
}

Result<RangeEnds> diffs_to_ends(const Path& tree, const std::string& range) {
  if (!git(tree, {"rev-parse", "--git-dir"}))
    return input_error("{} is not in a git repository", tree.string());
  const size_t dots = range.find("..");
  const bool from_fork = contains(range, "...");
  const bool is_one_commit = dots == std::string::npos;
  const std::string tip =
      TRY(commit_named(tree, is_one_commit ? range : range.substr(dots + (from_fork ? 3 : 2))));
  std::string base = TRY(commit_named(tree, is_one_commit ? range + "^" : range.substr(0, dots)));
  // As in `git log A..B`, what only A has is no part of the range.
  if (const auto fork = git(tree, {"merge-base", base, tip})) base = trim(*fork);
  if (base == tip) return input_error("the range {} holds no commit", excerpt(range));
  return RangeEnds{TRY(diff_to(tree, base)), TRY(diff_to(tree, tip))};
}

}  // namespace pmucheck::lab
