#pragma once

#include "engine/object_plan.hpp"
#include "kinds/triggers/watch.hpp"

namespace refit::triggers {

[[nodiscard]] engine::ObjectPlan plan_trigger(const gate::ReconcileInput& input, const Watch& watch);
[[nodiscard]] engine::Explanation explain(const gate::ReconcileInput& input, const Watch& watch,
                                          const engine::Scope& scope);

}  // namespace refit::triggers
