#pragma once

#include "cli/forecast/forecast.hpp"
#include "sim/world.hpp"

// What becomes of the tenants' jobs in a plan.
namespace refit::cli {

// Lets every pod that runs to completion succeed, Refit's own apart.
void end_jobs(sim::World& world, std::string_view operator_namespace);

// Tells restarts from evictions. The copy replaces only the pod, where a job would stop on all its nodes.
class JobRestarts {
 public:
  // `original` is what the pod is called in the cluster now.
  void note_eviction(const planner::Cluster& cluster, const gate::Ledger& ledger, const std::string& pod,
                     const std::string& original, Instant now);

  std::vector<JobRestart> all;

 private:
  [[nodiscard]] std::int64_t gpus_of(const planner::Cluster& cluster, const gate::Ledger& ledger,
                                     const std::string& job);

  planner::ByName<Instant> last_evictions_;            // By job.
  std::optional<planner::ByName<std::int64_t>> gpus_;  // By job, from before the first eviction.
};

}  // namespace refit::cli
