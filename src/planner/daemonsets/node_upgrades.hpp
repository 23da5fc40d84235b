#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "planner/daemonsets/upgrade.hpp"

namespace refit::daemonsets {

// By rollout. Empty where it has no business on the node.
using Reports = planner::ByName<std::optional<NodeReport>>;

// The part of all DaemonSet rollouts in a pass over one node, those that are gone included.
class NodeUpgrades {
 public:
  NodeUpgrades(planner::NodePass& pass, gate::NodeGate& gate, const Rollouts& rollouts);

  void request(std::vector<gate::HoldRequest>& requests) const;
  // After the gate has decided.
  [[nodiscard]] Reports advance();

 private:
  void clear_away_departed(const Rollouts& rollouts);
  void take_up(const Rollout& rollout);
  void stand_still(const Rollout& rollout, gate::Intent intent, UpgradeState state, Note note);
  void leave(const model::HolderId& id, model::UpgradeRecord& record, bool is_fit);

  planner::NodePass& pass_;
  gate::NodeGate& gate_;
  std::deque<Upgrade> upgrades_;
  std::vector<gate::HoldRequest> other_requests_;
  Reports reports_;
};

}  // namespace refit::daemonsets
