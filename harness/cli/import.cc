#include "import/import.h"

#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"

namespace pmucheck::cli {
namespace {

struct ImportOptions {
  std::string file;
  std::vector<std::string> types;
  std::string out;
};

Result<int> run_import(const ImportOptions& options) {
  TRY(check_output_path("--out", options.out));
  PmuNames names;
  for (const std::string& type : options.types) {
    const auto [number, name] = cut(type, '=');
    if (!parse_number(number) || name.empty())
      return input_error("--type: {} is not like 8=intel_pt", excerpt(type));
    names[*parse_number(number)] = name;
  }
  TRY(check_is_no_input("--out", options.out, options.file));
  const auto text = read_file(options.file == "-" ? "/dev/stdin" : options.file, kLongestImport);
  if (!text) return as_input_error(text.error());
  const Result<Imported> imported = import_program(*text, names);
  if (!imported) return input_error("{}: {}", printable(options.file), imported.error().message);
  TRY(options.out.empty() ? print(to_text(*imported))
                          : write_file(options.out, to_text(*imported)));
  // They are in the program too, which a terminal has just shown.
  if (options.out.empty() && output_is_terminal()) return kClean;
  for (const std::string& remark : imported->remarks) logging::info("{}", printable(remark));
  return kClean;
}

}  // namespace

CommandSpec import_command() {
  return make_command(
      "import",
      "Print the program for a perf command line, a -vv dump, an strace log or a syzkaller program",
      run_import, [](ImportOptions& options) {
        return Options{{"FILE", "", "The text, which may be part of a mail; - is standard input",
                        &options.file, true},
                       {"--type", "N=PMU",
                        "Which PMU had that type number on the reporter's machine; may be repeated",
                        &options.types},
                       {"--out", "FILE", "Write here, and not to standard output", &options.out}};
      });
}

}  // namespace pmucheck::cli
