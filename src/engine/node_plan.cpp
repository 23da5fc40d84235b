#include "engine/node_plan.hpp"

#include <algorithm>

#include "engine/manager.hpp"
#include "model/sparse.hpp"

namespace refit::engine {
namespace {

json::object map_changes(const StringMap& before, const StringMap& after) {
  json::object changes;
  each_difference(before, after, [&](std::string_view key, const std::string* value) {
    changes[key] = value != nullptr ? json::value(*value) : nullptr;
  });
  return changes;
}

json::object spec_changes(const model::Node& before, const model::Node& after) {
  json::object changes;
  if (before.unschedulable != after.unschedulable) {
    changes["unschedulable"] = after.unschedulable ? json::value(true) : json::value(nullptr);
  }
  if (before.taints != after.taints) {
    auto& taints = changes["taints"].emplace_array();
    for (const auto& taint : after.taints) taints.push_back(taint.to_json());
  }
  return changes;
}

json::array condition_changes(const model::Node& before, const model::Node& after, Instant now) {
  json::array changes;
  if (before.conditions == after.conditions) return changes;
  for (const auto& condition : after.conditions) {
    const auto old = std::ranges::find(before.conditions, condition.type, &model::Condition::type);
    if (old != before.conditions.end() && *old == condition) continue;
    json::object change{{"type", condition.type},
                        {"status", condition.status ? "True" : "False"},
                        {"reason", condition.reason},
                        {"message", condition.message}};
    if (old == before.conditions.end() || old->reason != condition.reason) {
      change["lastHeartbeatTime"] = format_time(now);
      change["lastTransitionTime"] = format_time(now);
    }
    changes.push_back(std::move(change));
  }
  for (const auto& condition : before.conditions) {
    if (std::ranges::count(after.conditions, condition.type, &model::Condition::type) > 0) continue;
    changes.push_back(json::object{{"type", condition.type}, {"$patch", "delete"}});
  }
  return changes;
}

// Returns whether the patch changes records, and not just conditions.
bool make_patch(const model::Node& stored, planner::NodePass& pass, NodePlan& plan) {
  json::object metadata;
  model::put(metadata, "labels", map_changes(stored.labels, pass.node.labels));
  model::put(metadata, "annotations", map_changes(stored.annotations, pass.node.annotations));
  auto spec = spec_changes(stored, pass.node);
  auto conditions = condition_changes(stored, pass.node, pass.now);
  const bool changes_records = !metadata.empty() || !spec.empty();
  if (!changes_records &&
      (conditions.empty() || (pass.conditions_due && !pass.reached(*pass.conditions_due))))
    return false;

  metadata["resourceVersion"] = stored.resource_version;
  auto& patch = plan.patch.emplace();
  patch.body["metadata"] = std::move(metadata);
  patch.to_status = spec.empty() && !conditions.empty();
  model::put(patch.body, "spec", std::move(spec));
  if (patch.to_status) object_at(patch.body, {"status"})["conditions"] = std::move(conditions);
  return changes_records;
}

}  // namespace

NodePlan plan_node(Manager& manager, const model::Node& node, const planner::NodeMemory& memory,
                   bool afresh) {
  // Whatever else the pass decides is stored together with the move.
  std::optional<model::Node> moved;
  for (const auto& controller : manager.controllers) {
    if (auto next = controller->migrate(moved ? *moved : node)) moved = std::move(next);
  }
  planner::NodePass pass{manager.cluster, moved ? *moved : node, memory, manager.clock.now()};
  gate::NodeGate gate(pass, manager.gate.ledger);
  steps::Runner runner(pass);
  std::vector<std::pair<Controller*, std::unique_ptr<NodeWork>>> works;
  for (const auto& controller : manager.controllers) {
    if (auto work = controller->work_on({pass, gate, runner, afresh}))
      works.emplace_back(controller.get(), std::move(work));
  }

  std::vector<gate::HoldRequest> requests;
  for (const auto& [controller, work] : works) work->request(requests);
  gate.decide(std::move(requests));
  NodePlan plan{.wait = gate.wait(), .refusal = gate.refusal()};
  for (const auto& [controller, work] : works) work->advance();
  gate.write_record();
  plan.claims = gate.take_claims();

  plan.changes_records = make_patch(node, pass, plan);
  if (plan.changes_records) {
    plan.events = std::move(pass.events);
    if (memory.patch_refused) plan.write_error = memory.write_error;
  } else {
    plan.actions = std::move(pass.actions);
  }
  std::ranges::move(pass.precautions, std::back_inserter(plan.actions));
  plan.intended = std::move(pass.node);
  plan.wake_at = pass.wake_at;
  plan.waits_for_fleet = pass.waits_for_fleet;
  plan.waits_for_workloads = pass.waits_for_workloads;
  for (const auto& [controller, work] : works) {
    if (work->report(node, plan)) controller->requeue();
  }
  manager.gate.record(node, plan);
  return plan;
}

}  // namespace refit::engine
