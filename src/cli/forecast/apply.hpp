#pragma once

#include <string>
#include <vector>

#include "cli/forecast/manifests.hpp"
#include "sim/world.hpp"

namespace refit::cli {

// Does to the world what `kubectl apply` would do to the cluster, and refuses what the schemas and the
// operator's webhooks would. Gives warnings, such as for a kind that has no part in a plan.
[[nodiscard]] Result<std::vector<std::string>> apply_manifests(sim::World& world,
                                                               std::vector<Manifest> manifests);

}  // namespace refit::cli
