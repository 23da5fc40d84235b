#include "engine/inspector.hpp"

namespace refit::engine {

const Manager& Inspector::look() {
  for (const auto& [name, time] : wake_times_) {
    if (time <= manager_.clock.now()) manager_.nodes.add(name);
  }
  for (Keys* keys = nullptr; (keys = manager_.next()) != nullptr && keys->priority <= Priority::Nodes;) {
    const auto name = keys->take();
    const auto* node = manager_.cluster.nodes.get(name);
    const auto wake_at =
        node == nullptr ? std::nullopt : plan_node(manager_, *node, {.only_watches = true}).wake_at;
    planner::replace_entry(wake_times_, name, wake_at);
  }
  return manager_;
}

}  // namespace refit::engine
