#include "planner/daemonsets/rollout_plan.hpp"

#include "planner/daemonsets/status.hpp"

namespace refit::daemonsets {
namespace {

using model::DaemonSetRollout;

void write_status(const DaemonSetRollout& object, const json::value& status, const gate::ObjectMemory& memory,
                  Instant now, gate::ObjectPlan& plan) {
  auto changes = make_merge_patch(JsonView(object.status).object(), status.get_object());
  if (changes.empty()) return;
  const auto condition = [](JsonView whole, std::string_view type) {
    return model::find_condition(whole["conditions"], type);
  };
  const auto flips = [&](std::string_view type) {
    return condition(object.status, type)["status"].text() != condition(status, type)["status"].text();
  };
  if (!flips("Ready") && now < memory.status_due) return keep_earliest(plan.wake_at, memory.status_due);
  auto patch = planner::status_patch(object, std::move(changes));
  if (const auto warning = condition(status, unprotected_condition); warning && flips(unprotected_condition))
    patch.events.push_back(
        {object.holder_id(), true, std::string(unprotected_condition), warning["message"].string()});
  plan.actions.emplace_back(std::move(patch));
  plan.writes_status = true;
}

}  // namespace

gate::ObjectPlan plan_rollout(const gate::ReconcileInput& input, const Rollout& rollout,
                              const gate::ObjectMemory& memory) {
  const auto& object = *rollout.object;
  gate::ObjectPlan plan{.members = rollout.reports.size()};
  const bool needs_finalizer =
      !object.deleting || !rollout.labelled().empty() || !rollout.under_way().empty();
  if (needs_finalizer != object.has_finalizer() && !(needs_finalizer && object.deleting)) {
    planner::PatchObject change{DaemonSetRollout::plural, object};
    planner::set_finalizer(change.patch, object.finalizers, DaemonSetRollout::finalizer, needs_finalizer);
    plan.actions.emplace_back(std::move(change));
    return plan;
  }
  Picks picks(input, rollout);
  write_status(object, render_status(rollout, picks, input.now), memory, input.now, plan);
  plan.take(std::move(picks.choice), input.now);
  return plan;
}

}  // namespace refit::daemonsets
