#pragma once

#include <string>
#include <vector>

#include "kinds/packages/conditions.hpp"

namespace refit::packages {

// The Skyhook's own status, from its nodes'.
[[nodiscard]] model::Status roll_up(const Rollouts& all, const Rollout& rollout,
                                    const NodesByStatus& by_status);

struct CompartmentFigures {
  std::int64_t matched = 0;
  std::int64_t ceiling = 0;
  std::int64_t in_progress = 0;
  std::int64_t completed = 0;
  std::int64_t progress_percent = 0;
};

[[nodiscard]] std::vector<CompartmentFigures> compartment_figures(const Rollout& rollout);
[[nodiscard]] std::string package_list(const SkyhookSpec& spec);

// The merge patch that brings the stored status up to date. This is the one place that walks all of a
// rollout's nodes.
[[nodiscard]] json::object status_changes(const Rollouts& all, const Rollout& rollout,
                                          const BatchDecision& decision, const ConfigUpdates& config_updates,
                                          const std::string& write_error, Instant now);

}  // namespace refit::packages
