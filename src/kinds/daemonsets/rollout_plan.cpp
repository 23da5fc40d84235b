#include "kinds/daemonsets/rollout_plan.hpp"

namespace refit::daemonsets {
namespace {

void write_status(const gate::ReconcileInput& input, const Rollout& rollout, const json::value& status,
                  engine::ObjectPlan& plan) {
  const auto& object = *rollout.object;
  plan.set_status(object, status.get_object(), input.now + 500ms + Duration(rollout.reports.size()));
  if (!plan.status) return;
  const auto condition = [](JsonView whole, std::string_view type) {
    return model::find_condition(whole["conditions"], type);
  };
  const auto flips = [&](std::string_view type) {
    return condition(object.status, type)["status"].text() != condition(status, type)["status"].text();
  };
  if (!flips("Ready") && input.now < input.status_due) {
    plan = {.wake_at = input.status_due};
  } else if (const auto warning = condition(status, unprotected_condition);
             warning && flips(unprotected_condition)) {
    plan.status->events.push_back(
        {object.holder_id(), true, std::string(unprotected_condition), warning["message"].string()});
  }
}

}  // namespace

engine::ObjectPlan plan_rollout(const gate::ReconcileInput& input, const Rollout& rollout) {
  const auto& object = *rollout.object;
  engine::ObjectPlan plan;
  const bool needs_finalizer =
      !object.deleting || !rollout.labelled().empty() || !rollout.under_way().empty();
  if (needs_finalizer != object.has_finalizer() && !(needs_finalizer && object.deleting)) {
    planner::PatchObject change{DaemonSetRollout::plural, object};
    planner::set_finalizer(change.patch, object.finalizers, DaemonSetRollout::finalizer, needs_finalizer);
    plan.actions.emplace_back(std::move(change));
    return plan;
  }
  Picks picks(input, rollout);
  write_status(input, rollout, render_status(rollout, picks, input.now), plan);
  plan.choice = std::move(picks.choice);
  plan.rest = Duration(rollout.reports.size() / 20);  // A pass walks the nodes.
  return plan;
}

}  // namespace refit::daemonsets
