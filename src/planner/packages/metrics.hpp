#pragma once

#include <vector>

#include "model/metric.hpp"
#include "planner/packages/rollout.hpp"

namespace refit::packages {

// Upstream's gauges, for every Skyhook whose nodes have all reported.
[[nodiscard]] std::vector<model::Gauge> gauges(const Rollouts& rollouts, const model::Settings& settings);

}  // namespace refit::packages
