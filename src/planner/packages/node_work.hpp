#pragma once

#include <deque>
#include <vector>

#include "planner/packages/work.hpp"

namespace refit::packages {

// The part of all Skyhooks in a pass over one node, and what lies between them: their order and the
// runtime-required taint.
class NodeWork {
 public:
  // Records what the pods have done.
  NodeWork(planner::NodePass& pass, gate::Visit& visit, const gate::Ledger& ledger, const Rollouts& rollouts);

  void add_wants(std::vector<gate::Want>& wants);
  // After the gate has decided.
  [[nodiscard]] std::vector<Filing> advance();

 private:
  void auto_taint(const Rollouts& rollouts);
  void lift_runtime_taint();
  void line_up();
  [[nodiscard]] bool lets_later_ones_pass(const Work& work) const;
  void sweep_strays();

  planner::NodePass& pass_;
  gate::Visit& visit_;
  std::deque<Work> works_;  // In the Skyhooks' order.
};

}  // namespace refit::packages
