#pragma once

#include <string>
#include <vector>

#include "model/meta.hpp"
#include "model/node_affinity.hpp"
#include "model/taint.hpp"

namespace refit::model {

// A ReplicaSet or a StatefulSet.
struct Workload : Identity {
  std::int64_t replicas = 0;

  [[nodiscard]] static Workload from_json(JsonView object) {
    const bool going = static_cast<bool>(object["metadata"]["deletionTimestamp"]);
    return {Identity::from_json(object), going ? 0 : object["spec"]["replicas"].integer(1)};
  }
};

struct DaemonSet : Identity {
  StringMap node_selector;
  NodeAffinity affinity;
  std::vector<Toleration> tolerations;
  Duration min_ready{};

  [[nodiscard]] static DaemonSet from_json(JsonView object) {
    const auto pod = object["spec"]["template"]["spec"];
    return {Identity::from_json(object), pod["nodeSelector"].string_map(), NodeAffinity::required_by(pod),
            tolerations_from_json(pod["tolerations"]),
            std::chrono::seconds(object["spec"]["minReadySeconds"].integer())};
  }
};

}  // namespace refit::model
