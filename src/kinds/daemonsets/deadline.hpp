#pragma once

#include "kinds/daemonsets/api/upgrade_record.hpp"
#include "planner/core/plan.hpp"

namespace refit::daemonsets {

// Records hold whole seconds, and a plan must not change just because it was stored.
[[nodiscard]] inline Instant start_of_wait(const planner::NodePass& pass) {
  return std::chrono::ceil<std::chrono::seconds>(pass.now);
}

// A node fails only on a fresh read, since the API server may have been away meanwhile.
[[nodiscard]] inline bool is_overdue(planner::NodePass& pass, const UpgradeRecord& record, Instant deadline) {
  return pass.reached(deadline) && (!record.failure.empty() || pass.freshly_read());
}

}  // namespace refit::daemonsets
