#pragma once

#include "engine/explanation.hpp"
#include "engine/object_plan.hpp"
#include "kinds/packages/rollout.hpp"
#include "model/metric.hpp"

namespace refit::packages {

// Every selected node must have reported. Its picks count only if its status is stored.
[[nodiscard]] engine::ObjectPlan plan_rollout(const gate::ReconcileInput& input, const Rollouts& all,
                                              const Rollout& rollout);

// Puts into words the nodes' reports, and the decision that the operator would now make.
[[nodiscard]] engine::Explanation explain(const gate::ReconcileInput& input, const Rollouts& all,
                                          const Rollout& rollout, const engine::Scope& scope);

// Upstream's gauges, for every Skyhook whose nodes have all reported.
[[nodiscard]] std::vector<model::Gauge> gauges(const Rollouts& rollouts, const model::Settings& settings);

}  // namespace refit::packages
