#pragma once

#include <functional>
#include <string>
#include <vector>

#include "model/drain_options.hpp"
#include "planner/core/plan.hpp"
#include "planner/gate/ledger.hpp"

namespace refit::gate {

using planner::Pods;
// The pods that a holder wants gone. Empty names them all.
using PodFilter = std::function<bool(const model::Pod&)>;

// Which pods some work takes off a node, and how.
struct Removal {
  PodFilter only;
  model::DrainOptions options;
};

[[nodiscard]] Pods named_among(Pods pods, const PodFilter& filter);

// A pod that stands between a holder and its work.
struct Obstacle {
  std::string pod;
  Reason reason;
  std::string detail;

  bool operator==(const Obstacle&) const = default;
};

[[nodiscard]] bool is_operator_pod(const planner::Cluster& cluster, const model::Pod& pod);
[[nodiscard]] std::vector<const model::DisruptionBudget*> budgets_over(const planner::Cluster& cluster,
                                                                       const model::Pod& pod);
// Whether it, or else its replacement, would be on the node whatever a drain begun at `cordoned` did.
[[nodiscard]] bool stays_through_cordon(const planner::Cluster& cluster, const model::Pod& pod,
                                        Instant cordoned);

// The pods that a drain begun at `cordoned` must see gone, terminating ones included.
[[nodiscard]] Pods pods_to_move(const planner::Cluster& cluster, const model::Node& node,
                                const model::DrainOptions& options = {}, Instant cordoned = Instant::max());

// One look at how far a node is from being clear.
class Drain {
 public:
  Drain(planner::NodePass& pass, const model::DrainOptions& options, const PodFilter& filter,
        const Policies& policies, const model::Hold& hold);

  // Pods that it does not evict, and must wait for all the same.
  void await_too(std::vector<Obstacle> more);

  // Why the pod would not come back, if so. A deadline gives up the job of one that was protected.
  [[nodiscard]] std::string loss_of(const model::Pod& pod, const Pods& leaving) const;
  [[nodiscard]] bool is_past_deadline() const { return past_deadline_; }

  [[nodiscard]] bool clear() const { return obstacles_.empty(); }
  // While it does, nothing is evicted.
  [[nodiscard]] bool waits_for_protected_pods() const;
  [[nodiscard]] const Pods& to_move() const { return to_move_; }
  // The worst first.
  [[nodiscard]] const std::vector<Obstacle>& obstacles() const { return obstacles_; }
  // It must not be clear.
  [[nodiscard]] Wait wait() const;

  // Whether there is a pod to evict, and nothing that blocks all evictions.
  [[nodiscard]] bool has_evictions() const;
  // Plans the evictions that are due.
  void evict();

 private:
  [[nodiscard]] Obstacle obstacle(const model::Pod& pod) const;
  // How many times its controller has put pods on the cordoned node, with this one. 0 if it came before.
  [[nodiscard]] int returns_of(const model::Pod& pod) const;
  void sort_obstacles();

  planner::NodePass& pass_;
  const model::DrainOptions& options_;
  const Policies& policies_;
  Instant cordoned_;
  bool past_deadline_ = false;
  Pods to_move_;
  std::vector<Obstacle> obstacles_;
};

// Whether a disruption budget refuses one of the node's pods while another of its pods awaits a node.
[[nodiscard]] bool starved_by_pending_pod(const planner::Cluster& cluster, const model::Node& node);

}  // namespace refit::gate
