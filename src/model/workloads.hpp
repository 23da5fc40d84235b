#pragma once

#include "model/meta.hpp"

namespace refit::model {

// A ReplicaSet or a StatefulSet.
struct Workload : Identity {
  std::int64_t replicas = 0;
  bool pinned = false;  // Its template names a node, so no cordon keeps its pods away.

  [[nodiscard]] static Workload from_json(JsonView object);
};

// A Job of any namespace, as far as a drain must know it.
struct WorkloadJob : Identity {
  std::int64_t failures_left = 0;  // How many more of its pods may fail before it does.
  bool ignores_evictions = false;

  [[nodiscard]] static WorkloadJob from_json(JsonView object);
};

}  // namespace refit::model
