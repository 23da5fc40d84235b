#include "cli/forecast/jobs.hpp"

#include "planner/gate/protection.hpp"

namespace refit::cli {

void end_jobs(sim::World& world, std::string_view operator_namespace) {
  for (const sim::Object& pod : world.list(kube::pods)) {
    const auto restarts = pod["spec"]["restartPolicy"].text();
    if (restarts.empty() || restarts == "Always" || pod.finished() || pod.ns() == operator_namespace)
      continue;
    world.api().set_status(kube::pods, pod.key(), {{"phase", "Succeeded"}}, "kubelet");
  }
}

void JobRestarts::note_eviction(const planner::Cluster& cluster, const gate::Ledger& ledger,
                                const std::string& pod, const std::string& original, Instant now) {
  // Evictions that are this close together cost a job one restart.
  constexpr Duration at_once = 1min;
  const auto* known = cluster.pods.get(pod);
  if (known == nullptr) return;
  const auto job = gate::job_of(*known, ledger.policies_of(*known->node));
  if (job.empty()) {
    if (known->runs_to_completion) all.push_back({original, known->needs->requests.gpus(), now});
    return;
  }
  if (std::exchange(last_evictions_[job], now) + at_once < now)
    all.push_back({job, gpus_of(cluster, ledger, job), now});
}

std::int64_t JobRestarts::gpus_of(const planner::Cluster& cluster, const gate::Ledger& ledger,
                                  const std::string& job) {
  if (!gpus_) {
    gpus_.emplace();
    cluster.pods.for_each([&](const auto& pod) {
      const auto gpus = pod->finished() || pod->node->empty() ? 0 : pod->needs->requests.gpus();
      if (gpus > 0) (*gpus_)[gate::job_of(*pod, ledger.policies_of(*pod->node))] += gpus;
    });
  }
  return (*gpus_)[job];
}

}  // namespace refit::cli
