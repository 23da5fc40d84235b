#pragma once

#include "engine/explanation.hpp"
#include "engine/object_plan.hpp"
#include "kinds/daemonsets/picks.hpp"

namespace refit::daemonsets {

// Keeps the finalizer, picks nodes and reports. Passes over the nodes do the upgrades.
[[nodiscard]] engine::ObjectPlan plan_rollout(const gate::ReconcileInput& input, const Rollout& rollout);

[[nodiscard]] engine::Explanation explain(const gate::ReconcileInput& input, const Rollout& rollout,
                                          const engine::Scope& scope);

// True while a RollingUpdate DaemonSet can replace its pods outside the gate, and otherwise absent.
inline constexpr std::string_view unprotected_condition = "Unprotected";

[[nodiscard]] json::object render_status(const Rollout& rollout, const Picks& picks, Instant now);

}  // namespace refit::daemonsets
