#include "base/sets.hpp"
#include "engine/manager.hpp"

namespace refit::engine {

void GateState::count(const model::Node& node) {
  const bool changed = ledger.update(manager_.cluster, node, grant_on(node.name));
  if (changed) {
    manager_.nodes.add(node.name);
    counts_changed();
  }
  for (const auto& controller : manager_.controllers) controller->count_node(node, changed);
}

void GateState::forget(const std::string& node) {
  ledger.remove(node);
  waiting_for_fleet_.erase(node);
  waiting_for_workloads_.erase(node);
  node_waits_.erase(node);
  refusals.erase(node);
  write_errors.erase(node);
  for (const auto& controller : manager_.controllers) controller->forget_node(node);
  counts_changed();
}

void GateState::recount() {
  ledger.open(manager_.cluster.maintenance_policies);
  for (const auto& [name, node] : manager_.cluster.nodes)
    ledger.update(manager_.cluster, *node, grant_on(name));
  for (const auto& [name, node] : manager_.cluster.nodes) {
    for (const auto& controller : manager_.controllers) controller->count_node(*node, false);
  }
  for (auto* reconciler : manager_.reconcilers)
    reconciler->forget_queues();  // They refer to the old policies.
  manager_.refresh_all();
}

void GateState::record(const model::Node& node, const NodePlan& plan) {
  set_membership(waiting_for_fleet_, node.name, plan.waits_for_fleet);
  set_membership(waiting_for_workloads_, node.name, plan.waits_for_workloads);
  if (planner::replace_entry(node_waits_, node.name, plan.wait)) manager_.policies.requeue();
  if (planner::replace_entry(write_errors, node.name, plan.write_error)) manager_.requeue_all();
  if (planner::replace_entry(refusals, node.name, plan.refusal)) manager_.requeue_all();
}

void GateState::expect_grant(const model::Node& intended) {
  grants_.insert_or_assign(intended.name, intended);
  count(*manager_.cluster.nodes.get(intended.name));
}

void GateState::withdraw_grant(const std::string& node) {
  if (settle_grant(node)) count(*manager_.cluster.nodes.get(node));
}

const model::Node* GateState::grant_on(const std::string& node) const {
  const auto grant = grants_.find(node);
  return grant == grants_.end() ? nullptr : &grant->second;
}

std::vector<gate::WaitingNodes> GateState::queues() const {
  std::vector<gate::WaitingNodes> all;
  all.reserve(node_waits_.size());
  for (const auto& [node, wait] : node_waits_) all.push_back({wait, ledger.standing(node), {node}, 1});
  for (const auto* reconciler : manager_.reconcilers) {
    for (const auto& item : reconciler->queues())
      all.insert(all.end(), item.second.begin(), item.second.end());
  }
  return all;
}

void GateState::counts_changed() {
  manager_.room_changed();
  manager_.requeue_all();
  for (const auto& node : waiting_for_fleet_) manager_.nodes.add(node);
}

void GateState::recheck_held_nodes() {
  for (const auto& node : waiting_for_fleet_) {
    if (ledger.standing(node).held) manager_.nodes.add(node);
  }
}

void GateState::workloads_changed() {
  for (const auto& node : waiting_for_workloads_) manager_.nodes.add(node);
}

}  // namespace refit::engine
