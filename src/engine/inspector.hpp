#pragma once

#include "engine/manager.hpp"

namespace refit::engine {

// Sees a cluster as an Engine does, through the same planner, and writes nothing. It has none of what an
// Engine learns by acting, such as a refused eviction; a node's hold record has that.
class Inspector {
 public:
  Inspector(kube::Transport& transport, kube::Clock& clock, model::Settings settings, Kinds kinds)
      : manager_(transport, clock, std::move(settings), kinds) {
    manager_.start();
  }

  // Every cache has synced.
  [[nodiscard]] bool synced() const { return manager_.informers.synced(); }
  // Plans the nodes that have changed since the last call. The result holds until the loop runs again.
  [[nodiscard]] const Manager& look();

 private:
  Manager manager_;
  planner::ByName<Instant> wake_times_;  // By node.
};

}  // namespace refit::engine
