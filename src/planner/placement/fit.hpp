#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "planner/core/cluster.hpp"

// Predicts what kube-scheduler would do. Equal input gives equal output.
namespace refit::placement {

using planner::Pods;
// The names of nodes that are held, or about to be. No pod lands on one.
using Unusable = planner::Names;
// The pods that will be evicted from an unusable node: none, if it is only cordoned.
using LeavingFrom = std::function<Pods(const model::Node&)>;

enum class Verdict : std::uint8_t { Fits, DoesNotFit, Unknown };

// Pods are named by Identity::key(), and listed in the order in which they were tried.
struct Fit {
  struct Move {
    std::string pod;
    std::string node;

    bool operator==(const Move&) const = default;
  };
  struct Problem {
    std::string pod;
    std::string reason;

    bool operator==(const Problem&) const = default;
  };

  // DoesNotFit if any pod is unplaced, or else Unknown if any pod is, or if too many others await a node.
  Verdict verdict = Verdict::Fits;
  std::vector<Move> moves;
  std::vector<Problem> unplaced;    // "0/5 nodes: 3 lack cpu, 2 have untolerated taint x"
  std::vector<Problem> unknown;     // "it uses the scheduler volcano"
  std::vector<std::string> pinned;  // They can only run on this node, and wait for it.

  bool operator==(const Fit&) const = default;
};

// Whether the replacements of `pods`, which are the cluster's own objects on `node`, would find room.
// Pending pods and those that leave the other unusable nodes are placed first. `unusable` may include `node`.
[[nodiscard]] Fit check_fit(const planner::Cluster& cluster, const Unusable& unusable, std::string_view node,
                            const Pods& pods, const LeavingFrom& leaving_from);

// Where the scheduler would bind the pod, which need not be in the cluster. What cannot be known (another
// scheduler's mind, devices, unbound claims) is taken to be no obstacle.
[[nodiscard]] std::optional<std::string> best_node(const planner::Cluster& cluster, const model::Pod& pod,
                                                   const Unusable& unusable = {});
// The best of a sample, as the scheduler takes in a large cluster. Each search goes on where the last ended.
[[nodiscard]] std::optional<std::string> schedule(const planner::Cluster& cluster, const model::Pod& pod,
                                                  std::size_t& next_site);
// Why best_node() finds none, worded as for an unplaced pod.
[[nodiscard]] std::string why_unschedulable(const planner::Cluster& cluster, const model::Pod& pod,
                                            const Unusable& unusable = {});

}  // namespace refit::placement

template <>
inline constexpr auto refit::model::spellings<refit::placement::Verdict> =
    refit::model::spelled("Fits", "DoesNotFit", "Unknown");
