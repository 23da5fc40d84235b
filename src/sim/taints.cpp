#include "sim/taints.hpp"

#include <algorithm>

namespace refit::sim {

bool tolerates(JsonView toleration, JsonView taint) {
  const auto open_or_equal = [&](std::string_view member) {
    return toleration[member].text().empty() || toleration[member].text() == taint[member].text();
  };
  return open_or_equal("key") && open_or_equal("effect") &&
         (toleration["operator"].text() == "Exists" || toleration["value"].text() == taint["value"].text());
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
