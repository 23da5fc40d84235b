#pragma once

#include <string>
#include <vector>

#include "sim/world.hpp"

namespace refit::cli {

// Whether applying a DaemonSet's manifest would change its pod template. The stored one has the server's
// defaults, which the manifest lacks. `last_applied` is absent if kubectl has recorded none.
[[nodiscard]] bool changes_template(JsonView manifest, JsonView last_applied, const sim::Object& stored);

// Has the world make pods from the templates of the DaemonSets that rollouts name, and takes each validation
// to pass. Gives warnings about changed DaemonSets that would not go through the gate.
[[nodiscard]] std::vector<std::string> prepare_daemon_sets(sim::World& world);

}  // namespace refit::cli
