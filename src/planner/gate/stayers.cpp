#include <algorithm>

#include "planner/gate/gate_pass.hpp"

namespace refit::gate {
namespace {

// A pod that is not ready costs its budget nothing more.
Pods ready_stayers(const planner::Cluster& cluster, const model::Node& node, const model::Hold& hold) {
  Pods pods;
  for (const auto* pod : cluster.pods_on(node.name)) {
    if (pod->ready() && !pod->terminating && !pod->mirror && !pod->of_daemon_set() &&
        stays_through_cordon(cluster, *pod, hold.since))
      pods.push_back(pod);
  }
  return pods;
}

bool is_to_go_down(const model::Hold& hold) {
  return std::ranges::any_of(hold.holders, [](const model::Holder& each) {
    return !each.done && each.mode == model::HoldMode::Drain;
  });
}

// Whether the held nodes that go before this one have more than `spare` staying pods under the budget. The
// order is read from the records alone, so that two nodes never both take the last disruption.
bool is_spent_by_others(const planner::Cluster& cluster, const Ledger& ledger, const model::Node& node,
                        const model::Hold& hold, const model::DisruptionBudget& budget, std::int64_t spare) {
  const auto is_covered = [&](const model::Pod* each) { return budget.covers(*each); };
  for (const auto& name : ledger.held()) {
    if (spare < 0) break;
    if (name == node.name || std::ranges::none_of(cluster.pods_on(name), is_covered)) continue;
    const auto& other = *cluster.nodes.get(name);
    const auto its = model::Hold::readable(other.annotations);
    if (its && is_to_go_down(*its) &&
        std::tuple(!its->disturbed, its->since, name) < std::tuple(!hold.disturbed, hold.since, node.name))
      spare -= std::ranges::count_if(ready_stayers(cluster, other, *its), is_covered);
  }
  return spare < 0;
}

}  // namespace

std::vector<Obstacle> guarded_stayers(const planner::Cluster& cluster, const Ledger& ledger,
                                      const model::Node& node, const model::Hold& hold) {
  std::vector<Obstacle> obstacles;
  const auto here = ready_stayers(cluster, node, hold);
  for (const auto* pod : here) {
    for (const auto* budget : budgets_over(cluster, *pod)) {
      const auto own =
          std::ranges::count_if(here, [&](const model::Pod* each) { return budget->covers(*each); });
      if (!is_spent_by_others(cluster, ledger, node, hold, *budget, budget->allowed - own)) continue;
      obstacles.push_back(
          {pod->key(), Reason::PodDisruptionBudget,
           fmt::format("no drain moves it, and PodDisruptionBudget {} cannot spare it", budget->key())});
      break;
    }
  }
  return obstacles;
}

}  // namespace refit::gate
