#pragma once

#include <vector>

#include "cli/context.hpp"
#include "model/maintenance_policy.hpp"

// Warnings of node selectors that match no node. That is legal, as a pool may be empty, but is more often a
// misspelling. A command must not fail for want of such a warning, so a read that fails gives none.
namespace refit::cli {

[[nodiscard]] Result<std::vector<model::MaintenancePolicy>> read_policies(Cluster& cluster);
// Whether it lets nothing begin on its nodes.
[[nodiscard]] bool is_stop(const model::MaintenancePolicy& policy);

void warn_unless_a_node_matches(Context& context, std::string_view kind, std::string_view name,
                                const model::Selector& selector);
// Of each policy that is meant to stop work, and stops none.
void warn_of_idle_stops(Context& context);

}  // namespace refit::cli
