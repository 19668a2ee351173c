#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/ledger.h"
#include "cli/targets.h"
#include "lab/build.h"

namespace pmucheck::cli {

Result<int> run_lab_build(const LabBuildOptions& options) {
  const lab::Lab built =
      TRY(lab::build({.architecture = lab::find_architecture(options.architecture),
                      .source = options.source,
                      .patches = {options.patches.begin(), options.patches.end()},
                      .profile = options.profile,
                      .large_pages = options.page_size == "64k",
                      .out = options.out}));
  TRY(print(built.directory.string() + "\n"));
  const nlohmann::ordered_json json = {{"version", 1},
                                       {"directory", built.directory.string()},
                                       {"architecture", options.architecture},
                                       {"profile", built.profile},
                                       {"source", built.source}};
  if (!options.json.empty())
    TRY(write_file(options.json,
                   json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n"));
  return kClean;
}

Result<int> run_lab_exec(const LabExecOptions& options) {
  const TargetPlan plan = TRY(TargetPlan::make(options.target, 0));
  if (plan.guests.empty()) return input_error("'lab exec' needs --lab or --kernel");
  Guest guest = plan.guests.front();
  guest.files = options.files;
  guest.command = options.command;
  Connection connection = TRY(TRY(guest_launcher(guest))());
  for (;;) {
    const Connection::Received received = connection.receive(plan.patience);
    if (received.message == protocol::Message::kExit)
      return wire::decode<int>(received.body).value_or(kToolFailed);
    if (received.message != protocol::Message::kOutput) {
      return tool_error(
          "the guest {} before the command ended{}",
          received.kind == Connection::Received::Kind::kTimedOut ? "fell silent" : "died",
          quote_console(connection.take_console()));
    }
    TRY(print(wire::decode<std::string>(received.body).value_or("")));
  }
}

}  // namespace pmucheck::cli
