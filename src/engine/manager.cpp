#include "engine/manager.hpp"

namespace refit::engine {

Manager::Manager(kube::Transport& its_transport, kube::Clock& its_clock, model::Settings settings,
                 Kinds kinds, Dialer its_dial)
    : transport(its_transport),
      dial(std::move(its_dial)),
      clock(its_clock),
      cluster(std::move(settings)),
      executor(transport, clock, cluster, informers, [this] { queue.wake(); }),
      policies(make_controllers(kinds)) {}

Controller& Manager::make_controllers(Kinds kinds) {
  watch_cluster(*this);
  for (const auto& kind : kinds) cluster.kinds.push_back(controllers.emplace_back(kind.make(*this)).get());
  return *controllers.emplace_back(make_policy_controller(*this));
}

void Manager::start() {
  informers.start(transport, clock, [this] {
    gate.recount();
    // No event will tell of a node that went before now.
    for (const auto& [key, job] : cluster.jobs) {
      if (job->package && !job->node.empty()) nodes.add(job->node);
    }
    for (const auto* pod : cluster.pods.in_namespace(cluster.settings.ns)) {
      if (cluster.is_step(*pod) && !pod->node->empty()) nodes.add(pod->node);
    }
    for (const auto& controller : controllers) controller->start();
  });
}

Keys* Manager::next() {
  if (nodes.all_have_reported()) gate.weigh_line();
  for (const auto& controller : controllers) {
    if (nodes.all_have_reported()) controller->conclude();
  }
  return queue.next();
}

void Manager::refresh_all() {
  for (const auto& item : cluster.nodes) nodes.refresh(item.first);
  for (auto* reconciler : reconcilers) reconciler->forget_undrainable();
  requeue_all();
}

void Manager::requeue_all() {
  for (const auto& controller : controllers) controller->requeue();
}

void Manager::room_changed() {
  for (auto* reconciler : reconcilers) reconciler->room_changed();
}

gate::ReconcileInput Manager::input(const planner::ByName<gate::Wait>* undrainable) const {
  static const planner::ByName<gate::Wait> none;
  return {cluster, gate.ledger, gate.refusals, undrainable != nullptr ? *undrainable : none, clock.now()};
}

std::vector<Explanation> Manager::explain(const Scope& scope) const {
  std::vector<Explanation> all;
  for (const auto& controller : controllers)
    std::ranges::move(controller->explain(input(), scope), std::back_inserter(all));
  return all;
}

bool Manager::add_versions(const model::Node& node, const model::HolderId* only, StringMap& versions) const {
  versions.emplace("kernel", *node.kernel_version);
  versions.emplace("kubelet", node.kubelet_version);
  bool is_finished = true;
  for (const auto& controller : controllers)
    is_finished = controller->add_versions(node, only, versions) && is_finished;
  return is_finished;
}

NodeDetails Manager::describe(const model::Node& node) const {
  NodeDetails details;
  for (const auto& controller : controllers) controller->describe(node, details);
  return details;
}

}  // namespace refit::engine
