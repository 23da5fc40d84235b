#pragma once

#include "base/time.hpp"

namespace refit::sim {

// How long the simulated parts of Kubernetes take.
struct Timing {
  Instant start = std::chrono::sys_days(std::chrono::year(2026) / 1 / 1);
  Duration controller = 10ms;  // From a change to a controller's or the scheduler's answer.
  Duration reschedule{};       // Added before a pod that found no node is tried again.
  Duration kubelet = 100ms;    // Between two things that a kubelet does for one pod.
  // If set, a kubelet reports on a pod this long after a change, and all that has changed by then at once.
  Duration pod_report{};
  // If set, the same for a visit, for as long as it goes well and has not ended.
  Duration visit_report{};
  Duration reboot = 60s;           // From going down to the kubelet running again.
  Duration ready_after_boot = 5s;  // Meanwhile the node is not Ready, but pods start.
  Duration silence = 40s;          // Until a silent node is marked Unknown. A quicker reboot never shows so.
  // Whether a kubelet reports its containers killed, with exit code 143, before its node goes down.
  bool reports_shutdown = false;
  bool awaits_config_maps = true;  // Whether a pod starts only once those that it mounts exist.
};

}  // namespace refit::sim
