#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cli/context.hpp"
#include "model/names.hpp"
#include "model/node.hpp"

namespace refit::cli {

// The merge patch for a node as it now stands. Empty if there is nothing to change.
using NodeEdit = std::function<Result<json::object>(const model::Node&)>;

struct EditOutcome {
  std::size_t changed = 0;
  std::vector<std::string> failures;  // Each names its node.

  // An error that lists the failures under `heading`, if there are any.
  [[nodiscard]] Result<> result(std::string_view heading = "Errors updating some nodes:") const;
};

// Tries every node. After a conflict it reads the node again and asks for a new patch.
[[nodiscard]] EditOutcome edit_nodes(Cluster& cluster, std::vector<model::Node> nodes, const NodeEdit& edit);

// Makes the patch fail if the node has changed since it was read.
void require_unchanged(json::object& patch, const model::Node& node);

// The key of the state that is in force. A node that has none gets the prefix of the object's other keys,
// or else that of `otherwise`.
[[nodiscard]] std::string state_key_on(const model::Node& node, std::string_view skyhook,
                                       const model::Api& otherwise = model::skyhook_api);

// A node state's entries by key. They stay JSON, so that members which this release does not know are kept.
using RawEntries = std::map<std::string, json::value>;

// An edit inside a Skyhook's node state. It fails on a malformed one, and removes one that it empties.
[[nodiscard]] NodeEdit edit_of_state(std::string_view skyhook, std::function<void(RawEntries&)> change,
                                     const model::Api& otherwise = model::skyhook_api);

}  // namespace refit::cli
