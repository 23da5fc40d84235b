#pragma once

#include "engine/node_plan.hpp"
#include "kube/clock.hpp"
#include "planner/gate/overview.hpp"

namespace refit::engine {

class Manager;

// The gate's running counts, and which nodes wait for what. A change to them queues what it bears on.
class GateState {
 public:
  explicit GateState(Manager& manager) : manager_(manager) {}

  gate::Ledger ledger;
  planner::ByName<gate::Wait> refusals;       // By node: what the gate would tell a new holder.
  planner::ByName<std::string> write_errors;  // By node: why the server refuses to store its plan.
  gate::Timings timings;

  void count(const model::Node& node);
  void forget(const std::string& node);
  void recount();  // When the policies have changed.
  void record(const model::Node& node, const NodePlan& plan);
  // Brings the line up to date with the pods, before anything is decided by it.
  void weigh_line();

  // Counts a hold as granted for as long as the patch that grants it could still be stored.
  void expect_grant(const model::Node& intended);
  void withdraw_grant(const std::string& node);
  // For a node that has changed, so that the patch was stored, or can no longer be. Returns whether there was
  // one.
  bool settle_grant(const std::string& node) { return grants_.erase(node) > 0; }
  // The node as that patch would leave it, or null.
  [[nodiscard]] const model::Node* grant_on(const std::string& node) const;

  // Everything that waits at the gate.
  [[nodiscard]] std::vector<gate::WaitingNodes> queues() const;

  // Each queues the nodes whose wait may be over.
  void counts_changed();
  void recheck_held_nodes();
  void workloads_changed();

 private:
  // Has the reserve planned again in a moment, if there is one.
  void review_reserve(Duration delay = 1s);

  Manager& manager_;
  planner::ByName<model::Node> grants_;
  planner::Names waiting_for_fleet_;
  planner::Names waiting_for_workloads_;
  planner::ByName<gate::Wait> node_waits_;
  bool is_stalled_ = false;
  std::unique_ptr<kube::Call> review_;
  Instant review_due_;
};

}  // namespace refit::engine
