#pragma once

#include <string>
#include <vector>

#include "kinds/packages/conditions.hpp"

namespace refit::packages {

// The Skyhook's own status, from its nodes'.
[[nodiscard]] model::Status roll_up(const Rollouts& all, const Rollout& rollout);

struct CompartmentFigures {
  std::int64_t matched = 0;
  std::int64_t ceiling = 0;
  std::int64_t in_progress = 0;
  std::int64_t completed = 0;
  std::int64_t progress_percent = 0;
};

[[nodiscard]] std::vector<CompartmentFigures> compartment_figures(const Rollout& rollout);
[[nodiscard]] std::string package_list(const SkyhookSpec& spec);

// The merge patch that brings the stored status up to date.
[[nodiscard]] json::object status_changes(const gate::ReconcileInput& input, const Rollouts& all,
                                          const Rollout& rollout, const BatchDecision& decision,
                                          const ConfigUpdates& config_updates);

}  // namespace refit::packages
