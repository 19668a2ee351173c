#pragma once

#include "target/launch.h"

namespace pmucheck {

// A machine that is reached by ssh.
struct Board {
  std::string host;           // As ssh takes it.
  Path configuration;         // Instead of ssh's own, if given.
  Path console;               // Where its console's output arrives, if anywhere.
  std::string reset_command;  // For this machine's shell.
  Tier tier = Tier::kSafe;
  // How long it may take to come back: on its own if it can be reset, and after that or otherwise.
  Seconds grace{20};
  Seconds boot_time{300};
};

// Copies the agent for the board's architecture, and starts it. The first launch needs the board to
// be up, unless it can be reset; later ones wait for it to come back.
Result<Launcher> ssh_launcher(const Board& board);

}  // namespace pmucheck
