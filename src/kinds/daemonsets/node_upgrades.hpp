#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "engine/controller.hpp"
#include "kinds/daemonsets/upgrade.hpp"

namespace refit::daemonsets {

// The part of all DaemonSet rollouts in a pass over one node, those that are gone included.
class NodeUpgrades final : public engine::NodeWork {
 public:
  NodeUpgrades(const engine::NodeContext& context, Rollouts& rollouts);

  void request(std::vector<gate::HoldRequest>& requests) override;
  void advance() override;
  bool report(const model::Node& node, const engine::NodePlan& plan) override;

 private:
  void clear_away_departed(const Rollouts& rollouts);
  void take_up(const Rollout& rollout);
  void stand_still(const Rollout& rollout, gate::Intent intent, UpgradeState state, Note note);
  void leave(const model::HolderId& id, UpgradeRecord& record, bool is_fit);

  planner::NodePass& pass_;
  gate::NodeGate& gate_;
  Rollouts& rollouts_;
  std::deque<Upgrade> upgrades_;
  std::vector<gate::HoldRequest> other_requests_;
  planner::ByName<std::optional<NodeReport>> reports_;  // By rollout. Empty where it has no business here.
};

}  // namespace refit::daemonsets
