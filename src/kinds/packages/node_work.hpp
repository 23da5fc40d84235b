#pragma once

#include <deque>
#include <vector>

#include "engine/controller.hpp"
#include "kinds/packages/resting.hpp"
#include "kinds/packages/skyhook_pass.hpp"

namespace refit::packages {

// The part of all Skyhooks in a pass over one node, and what lies between them: their order and the
// runtime-required taint.
class NodeSkyhooks final : public engine::NodeWork {
 public:
  NodeSkyhooks(const engine::NodeContext& context, Rollouts& rollouts, Resting& resting);

  void request(std::vector<gate::HoldRequest>& requests) override;
  void advance() override;
  bool report(const model::Node& node, const engine::NodePlan& plan) override;

 private:
  void auto_taint();
  void observe_all();
  [[nodiscard]] bool has_business(const Rollout& rollout) const;
  [[nodiscard]] bool may_rest(const SkyhookPass& work, const NodeResult& result) const;
  void lift_runtime_taint();
  void line_up();
  [[nodiscard]] bool lets_later_ones_pass(const SkyhookPass& work) const;
  void sweep_strays();
  void verify_all();

  planner::NodePass& pass_;
  gate::NodeGate& gate_;
  steps::Runner& runner_;
  Rollouts& rollouts_;
  Resting::OnNode& resting_;
  std::vector<NodeResult> results_;
  std::deque<SkyhookPass> works_;  // In the Skyhooks' order, without those that rest.
};

}  // namespace refit::packages
