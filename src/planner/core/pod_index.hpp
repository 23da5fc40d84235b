#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/pod.hpp"

namespace refit::planner {

using Pods = std::vector<const model::Pod*>;

// What the pods on one node take up.
struct Load {
  model::Resources requested;
  std::int64_t pods_without_cpu = 0;
  std::int64_t pods_without_memory = 0;
  Pods with_host_ports;
  Pods with_claims;

  // `sign` is 1 to add the pod and -1 to take it away.
  void count(const model::Pod& pod, int sign);
};

// Running sums and indexes of the unfinished pods, so that placing one needs no walk over the rest.
struct PodIndex {
  // Pods that hold the same shared value, by its address. No group is empty, and their order means nothing.
  using Groups = std::map<const void*, Pods>;
  using GroupsByNamespace = std::map<std::string, Groups, std::less<>>;

  std::unordered_map<std::string, Load> loads;  // By node. None is empty.
  GroupsByNamespace by_labels;
  // Pods with affinity or anti-affinity to others. Those that look beyond their own namespace are under "".
  GroupsByNamespace by_peer_rules;

  [[nodiscard]] const Load& load_on(const std::string& node) const;
  void count(const model::Pod& pod, int sign);
};

}  // namespace refit::planner
