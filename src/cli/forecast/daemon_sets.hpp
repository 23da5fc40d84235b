#pragma once

#include <string>
#include <vector>

#include "sim/world.hpp"

namespace refit::cli {

// Whether applying a DaemonSet's manifest would change its pod template. The stored one has the server's
// defaults, which the manifest lacks. `last_applied` is absent if kubectl has recorded none.
[[nodiscard]] bool changes_template(JsonView manifest, JsonView last_applied, const sim::Object& stored);

}  // namespace refit::cli
