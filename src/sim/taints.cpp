#include "sim/taints.hpp"

#include <algorithm>

#include "model/taint.hpp"

namespace refit::sim {

bool tolerates(JsonView toleration, JsonView taint) {
  return model::Toleration::from_json(toleration).tolerates(model::Taint::from_json(taint));
}

bool admits(const Object& node, JsonView pod_spec) {
  const auto tolerated = [&](JsonView taint) {
    return taint["effect"].text() == "PreferNoSchedule" ||
           std::ranges::any_of(pod_spec["tolerations"].array(),
                               [&](JsonView each) { return tolerates(each, taint); });
  };
  const auto labelled = [&](const json::key_value_pair& wanted) {
    return node.metadata()["labels"][wanted.key()].value() == wanted.value();
  };
  return std::ranges::all_of(node["spec"]["taints"].array(), tolerated) &&
         std::ranges::all_of(pod_spec["nodeSelector"].object(), labelled);
}

}  // namespace refit::sim
