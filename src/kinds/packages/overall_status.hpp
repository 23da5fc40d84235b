#pragma once

#include "kinds/packages/rollout.hpp"

namespace refit::packages {

// Sums up the status labels of a node that a NodeWright selects, and marks the first time that all are
// complete.
void label_overall_status(const Rollouts& rollouts, Instant now, model::Node& node);

[[nodiscard]] bool is_overall_status_key(std::string_view key);

}  // namespace refit::packages
