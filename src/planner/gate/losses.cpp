#include "planner/gate/losses.hpp"

#include <algorithm>

#include "planner/gate/protection.hpp"

namespace refit::gate {
namespace {

bool is_forced(const model::DrainOptions& options, const Policies& policies) {
  const auto some_policy_says = [&](bool force) {
    return std::ranges::count(policies, std::optional(force), &model::MaintenancePolicy::force) > 0;
  };
  return options.force.value_or(some_policy_says(true) && !some_policy_says(false));
}

std::string loss_to_job(const planner::Cluster& cluster, const model::Pod& pod, const Pods& leaving,
                        const model::DrainOptions& options) {
  if (!pod.of_job || pod.ns == cluster.settings.ns) return {};
  const auto& owner = *pod.controller;
  const auto* job = cluster.workload_jobs.get(fmt::format("{}/{}", pod.ns, owner.name));
  if (job == nullptr || job->uid != owner.uid) return fmt::format("its Job {} is not known", owner.name);
  // A pod that is deleted outright lacks the condition by which a Job tells an eviction.
  if (job->ignores_evictions && !options.disable_eviction) return {};
  const auto failures = std::ranges::count(
      leaving, owner.uid, [](const auto* each) -> const auto& { return each->controller->uid; });
  return failures > job->failures_left ? fmt::format("losing it would fail Job {}", owner.name) : "";
}

// A Job's count of failures does not yet have its pods on the nodes that are being drained.
void add_pods_on_held_nodes(const planner::Cluster& cluster, const Ledger& ledger, const model::Node& node,
                            Pods& pods) {
  planner::Names jobs;
  for (const auto* pod : pods) {
    if (pod->of_job) jobs.insert(pod->controller->uid);
  }
  if (jobs.empty()) return;
  for (const auto& name : ledger.held()) {
    for (const auto* pod : cluster.pods_on(name)) {
      if (name != node.name && pod->of_job && (pod->terminating || !pod->finished()) &&
          jobs.contains(pod->controller->uid))
        pods.push_back(pod);
    }
  }
}

}  // namespace

std::string loss_of(const planner::Cluster& cluster, const model::Pod& pod, const Pods& leaving,
                    const model::DrainOptions& options, const Policies& policies) {
  if (pod.terminating || is_forced(options, policies)) return {};
  if (pod.controller->uid.empty()) return "it has no controller";
  if (!options.expendable_pods.empty() && options.expendable_pods.matches(pod.labels)) return {};
  switch (pod.keep_mark) {
    case model::KeepMark::DoNotDisrupt: return "it is marked karpenter.sh/do-not-disrupt";
    case model::KeepMark::NotSafeToEvict:
      return "it is marked cluster-autoscaler.kubernetes.io/safe-to-evict=false";
    case model::KeepMark::None: break;
  }
  return loss_to_job(cluster, pod, leaving, options);
}

Pods staying_to_completion(const planner::Cluster& cluster, const model::Node& node, Instant cordoned) {
  return named_among(cluster.pods_on(node.name), [&](const model::Pod& pod) {
    return pod.runs_to_completion && !pod.finished() && !pod.mirror && !cluster.is_step(pod) &&
           stays_through_cordon(cluster, pod, cordoned);
  });
}

std::optional<Wait> irreplaceable_pod(const planner::Cluster& cluster, const Ledger& ledger,
                                      const model::Node& node, const Removal& removal) {
  const auto policies = ledger.policies_of(node.name);
  auto pods = named_among(pods_to_move(cluster, node, removal.options), removal.only);
  if (!removal.only)
    std::ranges::copy(staying_to_completion(cluster, node, Instant::max()), std::back_inserter(pods));
  std::erase_if(pods, [&](const model::Pod* pod) { return is_protected(*pod, removal.options, policies); });
  auto at_risk = pods;
  add_pods_on_held_nodes(cluster, ledger, node, at_risk);
  for (const auto* pod : pods) {
    const auto loss = loss_of(cluster, *pod, at_risk, removal.options, policies);
    if (loss.empty()) continue;
    return Wait{Reason::IrreplaceablePod,
                fmt::format("pod {} would not come back, as {}, and {}", pod->key(), loss,
                            removal.options.force ? "the work's own force is false"
                                                  : "no MaintenancePolicy allows that by drain.force")};
  }
  return std::nullopt;
}

}  // namespace refit::gate
