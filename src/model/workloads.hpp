#pragma once

#include "model/meta.hpp"

namespace refit::model {

// A ReplicaSet or a StatefulSet.
struct Workload : Identity {
  std::int64_t replicas = 0;

  [[nodiscard]] static Workload from_json(JsonView object) {
    const bool going = static_cast<bool>(object["metadata"]["deletionTimestamp"]);
    return {Identity::from_json(object), going ? 0 : object["spec"]["replicas"].integer(1)};
  }
};

}  // namespace refit::model
