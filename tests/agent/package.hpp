#pragma once

#include <string>

#include "base/json.hpp"

namespace refit::agent::test {

// Braces alone would leave it to Boost.JSON to guess between a list, a pair and a copy.
template <typename... Items>
json::array list(Items&&... items) {
  json::array array;
  (array.emplace_back(std::forward<Items>(items)), ...);
  return array;
}

// A valid step that is named after its file and runs only once. `changes` is a merge patch.
inline json::value step(std::string_view path, const json::object& changes = {}) {
  json::value step = json::object{{"name", path},           {"path", path},    {"arguments", json::array()},
                                  {"returncodes", list(0)}, {"on_host", true}, {"idempotence", false},
                                  {"upgrade_step", false}};
  apply_merge_patch(step, changes);
  return step;
}

// The config.json of the package "demo" 1.0.0. `changes` is a merge patch.
inline std::string config_text(const json::object& modes, const json::object& changes = {}) {
  json::value config = json::object{{"schema_version", "v1"},
                                    {"package_name", "demo"},
                                    {"package_version", "1.0.0"},
                                    {"expected_config_files", json::array()},
                                    {"modes", modes}};
  apply_merge_patch(config, changes);
  return to_text(config);
}

}  // namespace refit::agent::test
