#pragma once

#include <string>

#include "base/release.hpp"
#include "model/taint.hpp"

namespace refit::model {

// The operator's settings that bear on decisions, with their defaults.
struct Settings {
  std::string ns = "skyhook";
  std::string agent_image = fmt::format("refit.local/refit-agent:{}", release_version());
  std::string pause_image = "registry.k8s.io/pause:3.10";
  std::string image_pull_secret;
  std::string copy_dir_root = "/var/lib/skyhook";
  std::string agent_log_root = "/var/log/skyhook";
  bool reapply_on_reboot = false;
  bool standby_volumes = false;
  Taint runtime_required_taint{"skyhook.nvidia.com", "runtime-required", "NoSchedule"};
  std::string own_pod_name;  // In `ns`. Empty outside a cluster.
};

}  // namespace refit::model
