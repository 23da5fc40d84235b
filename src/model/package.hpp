#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "model/enums.hpp"
#include "model/node_state.hpp"

namespace refit::model {

struct Interrupt {
  InterruptType type = InterruptType::Noop;
  std::vector<std::string> services;

  [[nodiscard]] json::object to_json() const;
  bool operator==(const Interrupt&) const = default;
};

// Makes `merged` the stronger of the two. Equal types unite their services.
void merge_interrupt(std::optional<Interrupt>& merged, const std::optional<Interrupt>& other);

// Quantities as the user wrote them. Empty if unset.
struct PackageResources {
  std::string cpu_request;
  std::string cpu_limit;
  std::string memory_request;
  std::string memory_limit;

  [[nodiscard]] json::object to_json() const;
  bool operator==(const PackageResources&) const = default;
};

struct Package {
  std::string name;           // Its key in the spec.
  std::string declared_name;  // The `name` field, which may only repeat the key.
  std::string version;
  std::string image;  // Without a tag.
  std::string container_sha;
  std::string agent_image_override;
  StringMap depends_on;
  std::optional<Interrupt> interrupt;
  StringMap config_map;
  std::map<std::string, Interrupt> config_interrupts;
  json::array env;
  PackageResources resources;
  std::string graceful_shutdown;
  std::string stage_timeout;
  bool uninstall_enabled = false;
  bool uninstall_apply = false;

  [[nodiscard]] static Package from_json(std::string_view name, JsonView package);

  [[nodiscard]] std::string key() const { return entry_key(name, version); }
  [[nodiscard]] std::string image_reference() const;
  // By the CPU request, since the four amounts are given together or not at all.
  [[nodiscard]] bool sets_resources() const;
  // The config interrupts of these keys, merged.
  [[nodiscard]] std::optional<Interrupt> interrupt_for_keys(const std::set<std::string>& keys) const;

  bool operator==(const Package&) const = default;
};

// Drops a tag, but not a registry's port or a digest.
[[nodiscard]] std::string_view without_tag(std::string_view image);
// Empty if it has none.
[[nodiscard]] std::string_view tag_of(std::string_view image);

// The whole key against `*`, `?`, `[a-z]`, `[^a-z]` and `\`. A malformed pattern matches nothing.
[[nodiscard]] bool glob_matches(const std::string& pattern, const std::string& key);

}  // namespace refit::model
