#pragma once

#include <optional>
#include <string_view>

#include "planner/cluster.hpp"

namespace refit::gate {

// The node's hold record. A Skyhook's cordon annotation that the record lacks, as after a takeover, is
// read as a holder that owns the cordon.
[[nodiscard]] Result<std::optional<model::Hold>> hold_on(const planner::Cluster& cluster,
                                                         const model::Node& node, Instant now);

[[nodiscard]] bool is_cordoned_by_others(const planner::Cluster& cluster, const model::Node& node);

// Or of a NodeWright.
[[nodiscard]] bool of_skyhook(const model::Holder& holder);
// Whether it is the node annotation by which either API says that an object holds the node.
[[nodiscard]] bool is_cordon_key(std::string_view key);

}  // namespace refit::gate
