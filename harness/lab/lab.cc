#include "lab/lab.h"

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace pmucheck::lab {
namespace {

constexpr int kVersion = 1;
constexpr const char* kDescription = "lab.json";

}  // namespace

Result<Lab> Lab::load(const Path& directory) {
  const Path path = directory / kDescription;
  const auto text = read_file(path, 1 << 20);
  if (!text) {
    return input_error("{} is not a lab: give {} or a directory made by 'lab build --out'",
                       directory.string(), join(architecture_names(), ", "));
  }
  try {
    const auto json = nlohmann::json::parse(*text);
    if (json.at("version") != kVersion)
      return input_error("{}: unknown version; build the lab again", path.string());
    Lab lab{directory,          find_architecture(json.at("architecture").get<std::string>()),
            json.at("profile"), json.at("source"),
            json.at("inputs"),  json.value("origin", std::vector<std::string>())};
    if (lab.architecture == nullptr) return input_error("{}: unknown architecture", path.string());
    if (!path_exists(lab.kernel()))
      return input_error("{} is missing; build the lab again", lab.kernel().string());
    return lab;
  } catch (const nlohmann::json::exception& error) {
    return input_error("{}: {}", path.string(), error.what());
  }
}

void Lab::withdraw() const {
  std::filesystem::remove(directory / kDescription);
}

Status Lab::save_description() const {
  const nlohmann::json json = {{"version", kVersion}, {"architecture", architecture->name},
                               {"profile", profile},  {"source", source},
                               {"inputs", inputs},    {"origin", origin}};
  return write_file(directory / kDescription,
                    json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

}  // namespace pmucheck::lab
