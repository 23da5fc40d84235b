#include "model/workloads.hpp"

#include <algorithm>

namespace refit::model {
namespace {

// The action of the first rule that an evicted pod is sure to match.
std::string_view action_on_eviction(JsonView spec) {
  const auto is_eviction = [](JsonView condition) {
    return condition["type"].text() == "DisruptionTarget" &&
           (!condition["status"] || condition["status"].text() == "True");
  };
  for (const JsonView rule : spec["podFailurePolicy"]["rules"].array()) {
    if (std::ranges::any_of(rule["onPodConditions"].array(), is_eviction)) return rule["action"].text();
  }
  return "Count";
}

}  // namespace

Workload Workload::from_json(JsonView object) {
  const auto spec = object["spec"];
  const bool going = static_cast<bool>(object["metadata"]["deletionTimestamp"]);
  return {Identity::from_json(object), going ? 0 : spec["replicas"].integer(1),
          !spec["template"]["spec"]["nodeName"].text().empty()};
}

WorkloadJob WorkloadJob::from_json(JsonView object) {
  constexpr std::int64_t default_backoff_limit = 6;
  const auto spec = object["spec"];
  const auto action = action_on_eviction(spec);
  const bool fails_at_once = action.starts_with("Fail") || spec["backoffLimitPerIndex"].integer(1) == 0;
  const auto left =
      spec["backoffLimit"].integer(default_backoff_limit) - object["status"]["failed"].integer();
  return {Identity::from_json(object), fails_at_once ? 0 : left, action == "Ignore"};
}

}  // namespace refit::model
