#pragma once

#include <optional>

#include "base/time.hpp"
#include "model/selector.hpp"

namespace refit::model {

// How one holder wants its node cleared.
struct DrainOptions {
  Selector protected_pods;  // Waited for, never evicted. Empty selects none.
  bool disable_eviction = false;
  bool delete_empty_dir_data = true;
  bool force = true;
  bool ignore_daemon_sets = true;
  std::optional<Duration> grace_period;
  std::optional<Duration> timeout;

  bool operator==(const DrainOptions&) const = default;
};

}  // namespace refit::model
