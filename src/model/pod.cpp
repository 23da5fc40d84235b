#include "model/pod.hpp"

#include <algorithm>

#include "model/config_map.hpp"

namespace refit::model {

Pod Pod::from_json(JsonView object) {
  const auto metadata = object["metadata"];
  const auto spec = object["spec"];
  Pod pod{Identity::from_json(object)};
  pod.node = spec["nodeName"].string();
  pod.labels = metadata["labels"].string_map();
  pod.controller = Controller::from_json(object);
  pod.tolerations = tolerations_from_json(spec["tolerations"]);
  pod.created = time_of(metadata["creationTimestamp"]);
  if (const auto ready = find_condition(object["status"]["conditions"], "Ready");
      ready["status"].text() == "True") {
    pod.ready_since = time_of(ready["lastTransitionTime"]);
  }
  pod.phase = parse_enum<Phase>(object["status"]["phase"].text()).value_or(Phase::Pending);
  pod.terminating = static_cast<bool>(metadata["deletionTimestamp"]);
  pod.mirror = static_cast<bool>(metadata["annotations"]["kubernetes.io/config.mirror"]);
  pod.has_empty_dir = std::ranges::any_of(
      spec["volumes"].array(), [](JsonView volume) { return static_cast<bool>(volume["emptyDir"]); });
  if (pod.of_daemon_set()) {
    std::string ids;
    for (const JsonView status : object["status"]["containerStatuses"].array())
      ids += status["containerID"].text();
    pod.containers = short_digest(ids);
  }
  if (auto step = Step::from_json(object)) pod.step = std::make_shared<const Step>(std::move(*step));
  return pod;
}

}  // namespace refit::model
