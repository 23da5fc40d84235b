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
  NodeUpgrades(planner::NodePass& pass, gate::Visit& visit, const Rollouts& rollouts);

  void add_wants(std::vector<gate::Want>& wants) const;
  // After the gate has decided.
  [[nodiscard]] Reports advance();

 private:
  void clear_away_departed(const Rollouts& rollouts);
  void take_up(const Rollout& rollout);
  void stand_still(const Rollout& rollout, gate::Stance stance, UpgradeState state, Note note);
  void leave(const model::HolderId& id, model::UpgradeRecord& record, bool is_fit);

  planner::NodePass& pass_;
  gate::Visit& visit_;
  std::deque<Upgrade> upgrades_;
  std::vector<gate::Want> other_wants_;
  Reports reports_;
};

}  // namespace refit::daemonsets
