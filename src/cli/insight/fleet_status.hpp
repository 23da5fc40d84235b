#pragma once

#include "engine/manager.hpp"

namespace refit::cli {

// What `status -o json` prints. Its text and the dashboard are both made from this.
[[nodiscard]] json::object fleet_status(const engine::Manager& manager);
// Unless it is `wide`, its length does not grow with the fleet.
[[nodiscard]] std::string render_fleet_status(JsonView status, bool wide);

// Its name, its budget, and when in that time its schedule lets nothing start.
[[nodiscard]] json::object policy_limits(const gate::PolicyUsage& usage, Instant from, Instant until);

}  // namespace refit::cli
