#pragma once

#include "cli/command.h"
#include "report/test_run.h"

namespace pmucheck::cli {

// Where to write a result for CI systems. An empty path asks for none.
struct CiFiles {
  std::string junit;
  std::string lava;
  std::string kcidb;
  KcidbIds kcidb_ids;

  Options options();
  bool is_empty() const { return junit.empty() && lava.empty() && kcidb.empty(); }
  // So that a mistake is reported before a long run.
  Status check() const;
  Status write(const TestRun& run) const;
};

}  // namespace pmucheck::cli
