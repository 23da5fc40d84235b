#include "model/setting_table.hpp"

namespace refit::model {
namespace {

setting::Reader into_taint(Taint& target) {
  return [&target](const std::string& value) -> Result<> {
    target = TRY(Taint::parse(value));
    return {};
  };
}

}  // namespace

std::vector<setting::Setting> setting_table(Settings& target) {
  using namespace setting;
  return {
      {"NAMESPACE", target.ns, "Holds step pods, ConfigMaps, the Lease and the Secret",
       into(target.ns, dns_label)},
      {"AGENT_IMAGE", target.agent_image, "Runs the steps on a node",
       into(target.agent_image, image_reference)},
      {"AGENT_ARCHITECTURES", "",
       "Those that AGENT_IMAGE is built for; amd64,arm64 for an image called refit-agent",
       or_empty(into(target.agent_architectures, {"[a-z0-9]+(,[a-z0-9]+)*", "a list such as amd64,arm64"}))},
      {"AGENT_PROTOCOL", "",
       "A pod for each of the visits or of the stages; visits for an image called refit-agent",
       or_empty(into(target.agent_protocol, {"visits|stages", "visits or stages"}))},
      {"PAUSE_IMAGE", target.pause_image, "The idle container of a step pod",
       into(target.pause_image, image_reference)},
      {"IMAGE_PULL_SECRET", "", "The Secret with which step pods pull",
       or_empty(into(target.image_pull_secret, object_name))},
      {"STEP_PRIORITY_CLASS", "", "The PriorityClass of step pods",
       or_empty(into(target.step_priority_class, object_name))},
      {"COPY_DIR_ROOT", target.copy_dir_root, "Where a node keeps packages",
       into(target.copy_dir_root, absolute_path)},
      {"AGENT_LOG_ROOT", target.agent_log_root, "Where a node keeps the scripts' logs",
       into(target.agent_log_root, any_text)},
      {"REAPPLY_ON_REBOOT", "false", "Install packages again after a node reboots",
       into(target.reapply_on_reboot)},
      {"RUNTIME_REQUIRED_TAINT", target.runtime_required_taint.text(),
       "Lifted when runtimeRequired Skyhooks are complete", into_taint(target.runtime_required_taint)},
      {"JOB_BACKOFF_LIMIT", "3", "How often a NodeWright's failed stage is tried again",
       into(target.jobs.retries)},
      {"JOB_STAGE_TIMEOUT", "1h", "How long it may run, where its package does not say; 0 is no limit",
       into(target.jobs.stage_timeout)},
      {"JOB_TTL_SUCCEEDED", "1h", "How long its Job is kept after a success",
       into(target.jobs.kept_after_success, 1min)},
      {"JOB_TTL_FAILED", "24h", "And after a failure", into(target.jobs.kept_after_failure, 1min)},
      {"PUBLISH_LEGACY_METRICS", "true", "Report NodeWrights in the skyhook_ metrics too",
       into(target.legacy_metrics)},
      {"ENABLE_STANDBY_VOLUMES", "false", "Serve StandbyVolumes, which are experimental",
       into(target.standby_volumes)},
      {"POD_NAME", "", "This process's own pod, which is drained last",
       or_empty(into(target.own_pod_name, object_name))},
  };
}

}  // namespace refit::model
