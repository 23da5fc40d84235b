#include "engine/manager.hpp"

namespace refit::engine {
namespace {

void node_changed(Manager& manager, const Change<model::Node>& change) {
  auto& gate = manager.gate;
  const auto& [before, after] = change;
  const auto& name = change.object().name;
  const bool differs = !change.is_update() || after->differs_from(*before);
  if (differs) manager.room_changed();
  if (change.is_update() && gate.ledger.standing(name).held &&
      (after->volumes_in_use != before->volumes_in_use || after->readings != before->readings))
    manager.nodes.add(name);
  const bool grant_settled = gate.settle_grant(name);
  if (before != nullptr && !change.is_update()) gate.forget(name);
  if (before != nullptr && (!change.is_update() || (before->unschedulable && !after->unschedulable)))
    manager.nodes.reset(name);
  if (after == nullptr || (!differs && !grant_settled)) return;
  gate.count(*after);
  if (!change.is_update()) return manager.nodes.refresh(name);
  gate.timings.note(*before, *after, manager.clock.now());
  manager.nodes.add(name);
  if (gate.ledger.control_plane().contains(name)) gate.counts_changed();
}

// Whether it could change what it takes to clear the pod's node.
bool bears_on_drain(const Change<model::Pod>& change) {
  const auto facts = [](const model::Pod& pod) {
    return std::tuple(pod.node, pod.labels, pod.gang, pod.finished(), pod.terminating, pod.keep_mark,
                      pod.crash_looping);
  };
  return !change.is_update() || facts(*change.before) != facts(*change.after);
}

void pod_changed(Manager& manager, const Change<model::Pod>& change) {
  auto& gate = manager.gate;
  const auto& [before, after] = change;
  manager.room_changed();
  for (const auto* pod : {before, after}) {
    const auto* node = pod == nullptr ? nullptr : manager.cluster.nodes.get(*pod->node);
    if (node == nullptr) continue;
    const auto& standing = gate.ledger.standing(node->name);
    if (pod->package || pod->command || pod->probe || standing.held) manager.nodes.add(node->name);
    if (gate.ledger.line.find(node->name) != nullptr && bears_on_drain(change)) {
      gate.ledger.line.touch(node->name);
      manager.queue.wake();
      if (gate.ledger.reserved().contains(node->name)) manager.nodes.add(node->name);
    }
    if (standing.held && gate.ledger.joint_domain(standing) != nullptr && bears_on_drain(change))
      gate.recheck_held_nodes();
    // Whether policies count such a node depends on its pods.
    if (node->has_runtime_required_taint(manager.cluster.settings)) gate.count(*node);
  }
  if (change.object().mirror) gate.counts_changed();
  if ((before != nullptr && before->ready()) != (after != nullptr && after->ready()))
    gate.workloads_changed();
}

void job_changed(Manager& manager, const Change<model::Job>& change) {
  if (!change.object().node.empty()) manager.nodes.add(change.object().node);
}

void workload_job_changed(Manager& manager, const Change<model::WorkloadJob>& change) {
  if (change.is_update() && change.after->failures_left <= change.before->failures_left) return;
  manager.room_changed();
  manager.gate.recheck_held_nodes();
}

void budget_changed(Manager& manager, const Change<model::DisruptionBudget>& change) {
  const auto& [before, after] = change;
  if (before == nullptr ||
      (after != nullptr && after->allowed == before->allowed && after->selector == before->selector))
    return;
  if (after == nullptr || after->allowed > before->allowed) manager.nodes.retry_refused_evictions();
  manager.gate.recheck_held_nodes();  // They may wait for the budget of a pod that stays.
}

}  // namespace

void watch_cluster(Manager& manager) {
  auto& cluster = manager.cluster;
  const auto& ns = cluster.settings.ns;
  const auto watch = [&](std::string_view kind, kube::Query query, auto& store, auto handler) {
    manager.informers.watch(kind, std::move(query), cluster, store);
    manager.informers.on_change(store, std::bind_front(handler, std::ref(manager)));
  };
  const auto nothing = [](Manager&, const auto&) {};
  const auto room = [](Manager& each, const auto&) { each.room_changed(); };
  const auto workloads = [](Manager& each, const auto&) { each.gate.workloads_changed(); };
  const auto releases = [](Manager& each, const auto&) { each.gate.recheck_held_nodes(); };
  watch("Node", {kube::nodes}, cluster.nodes, node_changed);
  watch("Pod", {kube::pods}, cluster.pods, pod_changed);
  watch("ConfigMap", {kube::config_maps, ns, fmt::format("!{}", model::own::history)}, cluster.config_maps,
        nothing);
  watch("PodDisruptionBudget", {kube::disruption_budgets}, cluster.disruption_budgets, budget_changed);
  watch("DaemonSet", {kube::daemon_sets}, cluster.daemon_sets, releases);
  watch("ReplicaSet", {kube::replica_sets}, cluster.replica_sets, workloads);
  watch("StatefulSet", {kube::stateful_sets}, cluster.stateful_sets, workloads);
  watch("Namespace", {kube::namespaces}, cluster.namespaces, room);
  watch("PersistentVolume", {kube::volumes}, cluster.volumes, room);
  watch("PersistentVolumeClaim", {kube::claims}, cluster.claims, room);
  watch("CSINode", {kube::csi_nodes}, cluster.csi_nodes, room);
  watch("Job", {kube::jobs, ns}, cluster.jobs, job_changed);
  watch("Job", {.resource = kube::jobs, .field_selector = "metadata.namespace!=" + ns}, cluster.workload_jobs,
        workload_job_changed);
}

}  // namespace refit::engine
