#include "planner/daemon_pods.hpp"

namespace refit::planner {

std::vector<const model::DaemonSet*> daemon_sets_of(const Cluster& cluster,
                                                    const model::Component& component) {
  auto sets = cluster.daemon_sets.in_namespace(component.ns);
  std::erase_if(sets, [&](const model::DaemonSet* set) {
    return set->deleting || (component.daemon_set.empty() ? !component.selector.matches(set->labels)
                                                          : set->name != component.daemon_set);
  });
  return sets;
}

std::vector<const model::Pod*> daemon_pods(const NodePass& pass, const model::DaemonSet& set) {
  auto pods = pass.pods();
  std::erase_if(pods,
                [&](const model::Pod* pod) { return pod->controller->uid != set.uid || pod->ns != set.ns; });
  return pods;
}

std::string daemon_set_fault(NodePass& pass, const model::DaemonSet& set, const model::Hold* hold) {
  const auto pods = daemon_pods(pass, set);
  if (pods.empty()) return set.belongs_on(pass.stored) ? "has no pod here" : "";
  const auto& pod = *pods.front();
  if (pods.size() > 1 || pod.terminating) return fmt::format("is replacing its pod {}", pod.name);
  if (!pass.stored.ready()) return "is on a node that is not Ready";
  if (!pod.ready() || !pass.reached(*pod.ready_since + set.min_ready)) {
    const auto& trouble = pod.daemon->trouble;
    return fmt::format("has pod {}, which is not ready{}", pod.name,
                       trouble.empty() ? "" : " (" + trouble + ")");
  }
  if (hold != nullptr && pass.stored.boot_id != hold->boot_id &&
      model::value_of(hold->containers, set.uid) == pod.daemon->containers) {
    return fmt::format("has pod {}, which has not started since the reboot", pod.name);
  }
  return {};
}

}  // namespace refit::planner
