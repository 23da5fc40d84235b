#pragma once

#include <string>

#include "base/release.hpp"
#include "base/time.hpp"
#include "model/taint.hpp"

namespace refit::model {

struct JobSettings {
  std::int64_t retries = 3;
  Duration stage_timeout = 1h;  // 0 is no limit.
  Duration kept_after_success = 1h;
  Duration kept_after_failure = 24h;
};

// The operator's settings that bear on decisions, with their defaults.
struct Settings {
  std::string ns = "skyhook";
  std::string agent_image = fmt::format("refit.local/refit-agent:{}", release_version());
  std::string agent_architectures;  // With commas between.
  std::string agent_protocol;       // "visits" or "stages". Empty goes by the image's name.
  std::string pause_image = "registry.k8s.io/pause:3.10";
  std::string image_pull_secret;
  std::string step_priority_class;
  std::string copy_dir_root = "/var/lib/skyhook";
  std::string agent_log_root = "/var/log/skyhook";
  bool reapply_on_reboot = false;
  bool standby_volumes = false;
  Taint runtime_required_taint{"skyhook.nvidia.com", "runtime-required", "NoSchedule"};
  std::string own_pod_name;  // In `ns`. Empty outside a cluster.
  JobSettings jobs;
  bool legacy_metrics = true;
  // Set in a plan, where nobody reads what is written only for users and for hosts. So that is left out:
  // events, conditions on nodes, all of a Skyhook's status but its decisions, and its pods' files, rights and
  // variables. Nor is anything read afresh, since a plan's caches are never behind.
  bool forecasts = false;

  [[nodiscard]] bool has_own_agent() const { return agent_image.contains("refit-agent"); }
  [[nodiscard]] bool runs_visits() const {
    return agent_protocol.empty() ? has_own_agent() : agent_protocol == "visits";
  }
  // Empty if they are not known.
  [[nodiscard]] std::string_view architectures_of_agent() const {
    if (agent_architectures.empty() && has_own_agent()) return "amd64,arm64";
    return agent_architectures;
  }

  // The configured taint, and the default of either API.
  [[nodiscard]] bool is_runtime_required(const Taint& taint) const {
    return taint.same_as(runtime_required_taint) || taint.is_default_runtime_required();
  }
};

}  // namespace refit::model
