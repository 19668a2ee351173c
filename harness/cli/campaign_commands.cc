#include "cli/command.h"

namespace pmucheck::cli {

std::vector<CommandSpec> campaign_commands() {
  return {};
}

}  // namespace pmucheck::cli
