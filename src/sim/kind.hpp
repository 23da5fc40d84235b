#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"
#include "kube/resource.hpp"

namespace refit::sim {

inline constexpr kube::Resource replica_sets{"apps", "v1", "replicasets"};
inline constexpr kube::Resource stateful_sets{"apps", "v1", "statefulsets"};
inline constexpr kube::Resource daemon_sets{"apps", "v1", "daemonsets"};
inline constexpr kube::Resource revisions{"apps", "v1", "controllerrevisions"};

// What the server knows of one kind of object.
struct Kind {
  std::string group;
  std::string version;
  std::string plural;
  std::string name;
  bool namespaced = false;
  bool has_status = false;  // The status subresource.
  bool custom = false;
  json::value schema;  // A custom kind's OpenAPI schema. Without one, every field is kept.

  [[nodiscard]] kube::Resource resource() const { return {group, version, plural}; }
  [[nodiscard]] bool is(const kube::Resource& other) const {
    return plural == other.plural && group == other.group;
  }
  [[nodiscard]] std::string api_version() const { return group.empty() ? version : group + "/" + version; }
  // As errors name it: "nodes", "replicasets.apps".
  [[nodiscard]] std::string qualified() const { return group.empty() ? plural : plural + "." + group; }
  [[nodiscard]] bool has_generation() const { return custom || (has_status && !group.empty()); }
};

[[nodiscard]] std::vector<Kind> built_in_kinds();
// The stored version of a CustomResourceDefinition.
[[nodiscard]] Kind kind_defined_by(JsonView definition);

// Fills in the schema's defaults and drops what it does not know. Types and ranges are not checked.
void conform_to_schema(json::object& object, JsonView schema);

}  // namespace refit::sim
