#include "cli/command.h"

namespace pmucheck::cli {

CommandSpec replay_command();

std::vector<CommandSpec> patch_commands() {
  return {replay_command()};
}

}  // namespace pmucheck::cli
