#pragma once

#include "kinds/packages/rollout.hpp"

namespace refit::packages {

// The Skyhooks that a pass over a node leaves out, so that its cost does not grow with their number. Each
// was last found complete there, or queued behind another, and nothing that it looks at has changed since.
class Resting {
 public:
  // Each with the one that it is queued behind, or null. These are compared, and never followed.
  using OnNode = std::map<const Rollout*, const Rollout*>;

  [[nodiscard]] OnNode& on(const std::string& node) { return by_node_[node]; }

  void wake_all(const std::string& node) { by_node_.erase(node); }
  void wake(const std::string& node, const Rollout& rollout) { on(node).erase(&rollout); }
  // A change to a Skyhook's own keys wakes that one. Any other wakes all.
  void node_changed(const Rollouts& rollouts, const model::Node& before, const model::Node& after);

 private:
  planner::Lookup<OnNode> by_node_;
};

}  // namespace refit::packages
