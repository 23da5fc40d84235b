#pragma once

#include <vector>

#include "kinds/packages/rollout.hpp"
#include "model/metric.hpp"

namespace refit::packages {

// Upstream's gauges, for every Skyhook whose nodes have all reported.
[[nodiscard]] std::vector<model::Gauge> gauges(const Rollouts& rollouts, const model::Settings& settings);

}  // namespace refit::packages
