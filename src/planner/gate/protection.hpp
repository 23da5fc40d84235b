#pragma once

#include "planner/gate/drain.hpp"

// The pods that are waited for, until when, and the jobs that they make up.
namespace refit::gate {

// When the wait for protected pods ends on a node with this record, if a policy ends it.
[[nodiscard]] std::optional<Instant> deadline_of(const Policies& policies, const model::Hold& hold);
[[nodiscard]] bool has_deadline(const Policies& policies);

// Once the deadline has passed, only a policy that has none protects a pod.
[[nodiscard]] bool is_protected(const model::Pod& pod, const model::DrainOptions& options,
                                const Policies& policies, bool past_deadline = false);

// The pods that must end by themselves before the claimed work can clear the node.
[[nodiscard]] Pods awaited_pods(const planner::Cluster& cluster, const model::Node& node,
                                const std::vector<Claim>& claims, const Policies& policies);

// "namespace/name" of the job that restarts if the pod goes. Empty if there is none.
[[nodiscard]] std::string job_of(const model::Pod& pod, const Policies& policies);

}  // namespace refit::gate
