#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/json.hpp"
#include "kinds/packages/api/node_state.hpp"
#include "model/package_pod.hpp"

namespace refit::packages {

// Makes `merged` the stronger of the two. Equal types unite their services.
void merge_interrupt(std::optional<model::Interrupt>& merged, const std::optional<model::Interrupt>& other);

struct Package {
  std::string name;           // Its key in the spec.
  std::string declared_name;  // The `name` field, which may only repeat the key.
  std::string version;
  std::string image;  // Without a tag.
  std::string container_sha;
  std::string agent_image_override;
  StringMap depends_on;
  std::optional<model::Interrupt> interrupt;
  StringMap config_map;
  std::map<std::string, model::Interrupt> config_interrupts;
  json::array env;
  model::PackageResources resources;
  std::string graceful_shutdown;
  std::string stage_timeout;
  bool uninstall_enabled = false;
  bool uninstall_apply = false;
  std::string spelled_key = entry_key(name, version);  // A pass looks entries up hundreds of times.

  [[nodiscard]] static Package from_json(std::string_view name, JsonView package);

  [[nodiscard]] const std::string& key() const { return spelled_key; }
  [[nodiscard]] std::string image_reference() const;
  // By the CPU request, since the four amounts are given together or not at all.
  [[nodiscard]] bool sets_resources() const;
  // The config interrupts of these keys, merged.
  [[nodiscard]] std::optional<model::Interrupt> interrupt_for_keys(const std::set<std::string>& keys) const;

  bool operator==(const Package&) const = default;
};

// The whole key against `*`, `?`, `[a-z]`, `[^a-z]` and `\`. A malformed pattern matches nothing.
[[nodiscard]] bool glob_matches(const std::string& pattern, const std::string& key);

}  // namespace refit::packages
