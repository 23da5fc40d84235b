#pragma once

#include <string>

#include "kinds/daemonsets/rollout.hpp"

namespace refit::daemonsets {

// How a component stands in the whole cluster.
struct Readiness {
  bool ready = false;
  std::string reason;
  std::string message;
  std::string revision;  // The hash of each of its DaemonSets, separated by commas.
  std::int64_t desired = 0;
  std::int64_t updated = 0;
  std::int64_t available = 0;
};

[[nodiscard]] Readiness readiness_of(const Rollout& rollout, std::size_t component);

// Its Ready condition.
[[nodiscard]] model::Condition readiness_of(const Rollout& rollout);

}  // namespace refit::daemonsets
