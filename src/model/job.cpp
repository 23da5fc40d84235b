#include "model/job.hpp"

namespace refit::model {

Job Job::from_json(JsonView object) {
  const auto metadata = object["metadata"];
  const auto pod_spec = object["spec"]["template"]["spec"];
  const auto status = object["status"];
  const auto holds = [&](std::string_view type) {
    return find_condition(status["conditions"], type)["status"].text() == "True";
  };
  Job job{Identity::from_json(object)};
  job.node = pod_spec["nodeName"].text();
  job.owner = OwnerReference::from_json(object);
  job.created = time_of(metadata["creationTimestamp"]);
  job.started = std::max(job.created, time_of(status["startTime"]));
  job.completed = time_of(find_condition(status["conditions"], "Complete")["lastTransitionTime"]);
  job.restarts_in_place = pod_spec["restartPolicy"].text() == "OnFailure";
  job.deleting = static_cast<bool>(metadata["deletionTimestamp"]);
  job.to_suspend = object["spec"]["suspend"].boolean();
  job.suspended = job.to_suspend && holds("Suspended");
  job.resuming = !job.to_suspend && holds("Suspended");
  job.complete = holds("Complete");
  if (holds("Failed")) {
    const auto reason = find_condition(status["conditions"], "Failed")["reason"];
    job.failure = reason ? reason.text() : "Failed";
  }
  job.recorded = metadata["annotations"][nodewright_api.state_recorded()].text() == "true";
  job.over_restart_limit =
      static_cast<bool>(metadata["annotations"][nodewright_api.restart_limit_exceeded()]);
  job.live_pods = status["active"].integer() + status["terminating"].integer();
  job.failed_pods = status["failed"].integer();
  if (job.complete && job.recorded) return job;
  if (auto step = PackagePod::of(metadata, pod_spec, {}))
    job.package = std::make_shared<const PackagePod>(std::move(*step));
  return job;
}

}  // namespace refit::model
