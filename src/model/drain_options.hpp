#pragma once

#include <optional>

#include "base/time.hpp"
#include "model/selector.hpp"

namespace refit::model {

// How one holder wants its node cleared.
struct DrainOptions {
  Selector protected_pods;   // Waited for, never evicted. Empty selects none.
  Selector expendable_pods;  // The admin has said to wait no longer for these. Empty selects none.
  bool disable_eviction = false;
  bool delete_empty_dir_data = true;
  // Whether pods that will not come back are evicted. Unless this says, the node's policies do.
  std::optional<bool> force;
  bool ignore_daemon_sets = true;
  std::optional<Duration> grace_period;
  std::optional<Duration> timeout;

  bool operator==(const DrainOptions&) const = default;
};

}  // namespace refit::model
