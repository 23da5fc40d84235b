#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"
#include "kube/resource.hpp"

namespace refit::sim {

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

}  // namespace refit::sim
