#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "planner/placement/board.hpp"

namespace refit::placement {

// What is wrong with a node, in words that follow a count: "1 lacks cpu", "3 lack cpu".
struct Objection {
  std::string_view of_one;
  std::string_view of_many;
  std::string_view detail;  // It points into the pod or the cluster.

  auto operator<=>(const Objection&) const = default;
};

// Judges nodes for one pod, until the board next changes. Empty if it would pass them all.
using Test = std::function<std::optional<Objection>(const Site&)>;

// A filter does once for a pod the work that is the same for all nodes.
[[nodiscard]] Test usable(const Board& board, const model::Pod& pod);
[[nodiscard]] Test taints(const Board& board, const model::Pod& pod);
[[nodiscard]] Test node_selector(const Board& board, const model::Pod& pod);
[[nodiscard]] Test node_affinity(const Board& board, const model::Pod& pod);
[[nodiscard]] Test volume_topology(const Board& board, const model::Pod& pod);
[[nodiscard]] Test host_ports(const Board& board, const model::Pod& pod);
[[nodiscard]] Test resources(const Board& board, const model::Pod& pod);
[[nodiscard]] Test attach_limit(const Board& board, const model::Pod& pod);
[[nodiscard]] Test topology_spread(const Board& board, const model::Pod& pod);
[[nodiscard]] Test pod_affinity(const Board& board, const model::Pod& pod);
[[nodiscard]] Test pod_anti_affinity(const Board& board, const model::Pod& pod);

struct Filter {
  std::string_view name;
  Test (*prepare)(const Board&, const model::Pod&);
};

// A node is explained by its first objection, so the lasting ones come before those that depend on its pods.
inline constexpr std::array filters{
    Filter{"Usable", usable},
    Filter{"Taints", taints},
    Filter{"NodeSelector", node_selector},
    Filter{"NodeAffinity", node_affinity},
    Filter{"VolumeTopology", volume_topology},
    Filter{"HostPorts", host_ports},
    Filter{"Resources", resources},
    Filter{"AttachLimit", attach_limit},
    Filter{"TopologySpread", topology_spread},
    Filter{"PodAffinity", pod_affinity},
    Filter{"PodAntiAffinity", pod_anti_affinity},
};

// Skips empty tests.
[[nodiscard]] std::optional<Objection> first_objection(std::span<const Test> tests, const Site& site);

}  // namespace refit::placement
