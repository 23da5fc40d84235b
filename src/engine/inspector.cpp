#include "engine/inspector.hpp"

namespace refit::engine {

Inspector::Inspector(kube::Transport& transport, kube::Clock& clock, model::Settings settings)
    : clock_(clock), fleet_(std::move(settings), clock, marks_) {
  fleet_.on_budget_opened = [] {};
  fleet_.on_node_reset = [this](const std::string& name) { marks_.nodes.mark(name); };
  fleet_.start(transport);
}

const Fleet& Inspector::look() {
  for (const auto& [name, time] : wake_times_) {
    if (time <= clock_.now()) marks_.nodes.mark(name);
  }
  for (;;) {
    if (marks_.survey.empty()) fleet_.conclude();
    WorkQueue& queue = marks_.survey.empty() ? marks_.nodes : marks_.survey;
    if (queue.empty()) return fleet_;
    plan(queue.take());
  }
}

void Inspector::plan(const std::string& name) {
  wake_times_.erase(name);
  const auto* node = fleet_.cluster.nodes.get(name);
  if (node == nullptr) return;
  const planner::NodeMemory memory{.only_watches = true};
  auto found = planner::plan_node(fleet_.cluster, fleet_.ledger, fleet_.rollouts, fleet_.daemon_rollouts,
                                  *node, memory, clock_.now());
  if (found.wake_at) wake_times_.emplace(name, *found.wake_at);
  fleet_.file(*node, found);
}

}  // namespace refit::engine
