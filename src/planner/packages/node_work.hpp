#pragma once

#include <deque>
#include <vector>

#include "planner/packages/skyhook_pass.hpp"

namespace refit::packages {

// The part of all Skyhooks in a pass over one node, and what lies between them: their order and the
// runtime-required taint.
class NodeWork {
 public:
  // Records what the pods have done.
  NodeWork(planner::NodePass& pass, gate::NodeGate& gate, steps::Runner& runner, const Rollouts& rollouts);

  void request(std::vector<gate::HoldRequest>& requests);
  // After the gate has decided.
  [[nodiscard]] std::vector<NodeResult> advance();

 private:
  void auto_taint(const Rollouts& rollouts);
  void lift_runtime_taint();
  void line_up();
  [[nodiscard]] bool lets_later_ones_pass(const SkyhookPass& work) const;
  void sweep_strays();

  planner::NodePass& pass_;
  gate::NodeGate& gate_;
  steps::Runner& runner_;
  std::deque<SkyhookPass> works_;  // In the Skyhooks' order.
};

}  // namespace refit::packages
