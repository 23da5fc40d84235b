#pragma once

#include <vector>

#include "planner/cluster.hpp"

namespace refit::planner {

// What runs one stage of a package on a node: a bare pod, or a Job in the shape of one. A Job that has
// attempts left is like a pod that the kubelet restarts, and shows the containers of its latest attempt.
struct Run : model::Pod {
  const model::Job* job = nullptr;
  std::vector<const model::Pod*> attempts;  // The Job's pods, oldest first.

  [[nodiscard]] std::string_view plural() const { return job != nullptr ? model::Job::plural : "pods"; }
  [[nodiscard]] std::string text() const { return (job != nullptr ? "Job " : "pod ") + key(); }
  // It does nothing on the host, and will not unless Refit asks.
  [[nodiscard]] bool dormant() const { return job != nullptr && (step->suspended || finished()); }
};

// A pod of Refit's own that runs a step. One that only has the labels is not.
[[nodiscard]] bool is_step_pod(const Cluster& cluster, const model::Pod& pod);
// One that runs a command of an Operation. Only who may run privileged pods can make one in that namespace.
[[nodiscard]] bool is_command_pod(const Cluster& cluster, const model::Pod& pod);
[[nodiscard]] bool is_refits_work(const Cluster& cluster, const model::Pod& pod);

// Pods that only pull images are among them, but not Jobs whose success has been recorded.
[[nodiscard]] std::vector<Run> runs_on(const Cluster& cluster, const model::Node& node);

}  // namespace refit::planner
