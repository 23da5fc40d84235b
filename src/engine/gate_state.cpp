#include "base/sets.hpp"
#include "engine/manager.hpp"
#include "planner/gate/reserve.hpp"

namespace refit::engine {

void GateState::count(const model::Node& node) {
  const auto shares = [&] { return std::pair(ledger.held().size(), ledger.waiting().size()); };
  const auto before = shares();
  const bool changed = ledger.update(manager_.cluster, node, grant_on(node.name));
  if (shares() != before) {
    ledger.line.moved_at = manager_.clock.now();
    is_stalled_ = false;
  }
  if (changed) {
    manager_.nodes.add(node.name);
    counts_changed();
  }
  for (const auto& controller : manager_.controllers) controller->count_node(node, changed);
}

void GateState::forget(const std::string& node) {
  ledger.remove(node);
  ledger.line.update(node, {});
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
    for (const auto& controller : manager_.controllers) controller->count_node(*node, true);
  }
  for (const auto& name : ledger.held()) {
    if (const auto hold = model::Hold::readable(manager_.cluster.nodes.get(name)->annotations))
      ledger.line.moved_at = std::max(ledger.line.moved_at, hold->since);
  }
  ledger.line.to_reserve.clear();
  is_stalled_ = false;
  review_reserve();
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
  if (!ledger.line.update(node.name, plan.claims)) return;
  // Its peers may be waiting for it.
  const auto* place = ledger.line.find(node.name);
  if (place == nullptr || !place->is_next()) recheck_held_nodes();
  review_reserve();
}

void GateState::weigh_line() {
  const auto changed = ledger.line.weigh(manager_.cluster, ledger, manager_.clock.now());
  if (changed.empty()) return;
  for (const auto& node : changed) {
    for (const auto& controller : manager_.controllers)
      controller->weigh_node(node, ledger.line.burden(node));
  }
  for (auto* reconciler : manager_.reconcilers) reconciler->line_changed();
  review_reserve();
}

void GateState::review_reserve(Duration delay) {
  const auto has_reserve = [](const gate::PolicyUsage& usage) { return usage.policy->reserve.has_value(); };
  const auto due = manager_.clock.now() + delay;
  if ((review_ && review_due_ <= due) || std::ranges::none_of(ledger.usages(), has_reserve)) return;
  review_due_ = due;
  review_ = manager_.clock.after(delay, [this] {
    review_.reset();
    if (!manager_.nodes.all_have_reported()) return review_reserve();
    weigh_line();
    const auto now = manager_.clock.now();
    auto plan = gate::plan_reserve(manager_.cluster, ledger, now, is_stalled_);
    is_stalled_ = is_stalled_ || plan.is_stalled;
    for (const auto* nodes : {&plan.to_reserve, &plan.to_reopen}) {
      for (const auto& node : *nodes) manager_.nodes.add(node);
    }
    ledger.line.to_reserve = std::move(plan.to_reserve);
    ledger.line.to_reopen = std::move(plan.to_reopen);
    if (plan.wake_at) review_reserve(std::clamp<Duration>(*plan.wake_at - now, 1s, 1h));
  });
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
  review_reserve();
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
