#pragma once

#include "kinds/packages/rollout.hpp"

namespace refit::packages {

// The Skyhooks that a pass over a node leaves out, so that its cost does not grow with their number. Each
// was last found complete there, or queued behind another, and nothing that it looks at has changed since.
class Resting {
 public:
  enum class Why : std::uint8_t { NoWork, Queued };
  using OnNode = std::map<const Rollout*, Why>;  // The keys are compared, and never followed.

  [[nodiscard]] OnNode& on(const std::string& node) { return by_node_[node]; }

  void wake_all(const std::string& node) { by_node_.erase(node); }
  void wake(const std::string& node, const Rollout& rollout) { on(node).erase(&rollout); }
  // A change to a Skyhook's own keys wakes that one. Any other wakes all.
  void node_changed(const Rollouts& rollouts, const model::Node& before, const model::Node& after);

 private:
  Lookup<OnNode> by_node_;
};

}  // namespace refit::packages
