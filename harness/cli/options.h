#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"

// The command line as plain data, so that only one file compiles the parser.
namespace pmucheck::cli {

struct TargetOptions {
  std::string lab;
  std::string kernel;
  std::string variant;
  bool free_running = false;
  bool system_wide = false;
  bool disposable = false;
  std::string timeout = "30s";
};

// Shared by `check` and `replay`.
struct RunOptions {
  TargetOptions target;
  std::optional<std::string> known;
  std::vector<std::string> rules;
  std::optional<uint64_t> seed;
  std::string json;
  std::string save;
  bool save_all_data = false;
};

struct CheckOptions : RunOptions {
  std::vector<std::string> pmus;
  std::vector<std::string> required;
  std::optional<uint64_t> cases;
  std::string duration;
  std::string only;
};

struct ReplayOptions : RunOptions {
  std::vector<std::string> paths;
  unsigned repeat = 1;
  bool trace = false;
};

struct DoctorOptions {
  TargetOptions target;
  std::string json;
};

struct RulesOptions {
  std::string rule;  // For `explain`.
  bool markdown = false;
  std::string json;
};

struct LabBuildOptions {
  std::string architecture;
  std::string source;
  std::vector<std::string> patches;
  std::string profile = "fast";
  std::string page_size = "4k";
  std::string out;
  std::string json;
};

struct LabExecOptions {
  TargetOptions target{.timeout = "10m"};
  std::string files;
  std::vector<std::string> command;
};

// Each gives the exit status.
Result<int> run_default();
Result<int> run_check(const CheckOptions& options);
Result<int> run_replay(const ReplayOptions& options);
Result<int> run_doctor(const DoctorOptions& options);
Result<int> run_rules(const RulesOptions& options);
Result<int> run_explain(const RulesOptions& options);
Result<int> run_lab_build(const LabBuildOptions& options);
Result<int> run_lab_exec(const LabExecOptions& options);

Result<int> run_command_line(int count, const char* const* words);

}  // namespace pmucheck::cli
