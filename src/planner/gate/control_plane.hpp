#pragma once

#include <string>

#include "planner/core/cluster.hpp"

// Whether the control plane can spare a node.
namespace refit::gate {

// By its role's label, which may be etcd's alone.
[[nodiscard]] bool runs_control_plane(const model::Node& node);

// Why one of the other `members` could not stand in for the node. Empty if all could.
[[nodiscard]] std::string control_plane_fault(const planner::Cluster& cluster, const planner::Names& members,
                                              std::string_view node);

}  // namespace refit::gate
