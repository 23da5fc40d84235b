#pragma once

#include <string>
#include <string_view>

#include "base/time.hpp"

namespace refit::agent {

// Tells one boot of the host from the next.
struct Boot {
  std::string id;          // The kernel's.
  std::string init_start;  // For a node that is itself a container, and restarts under the same kernel.

  [[nodiscard]] std::string text() const { return id + " " + init_start; }
  // Whether an order that names a Node's boot ID was for an earlier boot, or for another machine.
  [[nodiscard]] bool differs_from(std::string_view ordered_at) const {
    return !ordered_at.empty() && ordered_at != id;
  }
};

[[nodiscard]] Result<Boot> present_boot();
[[nodiscard]] Result<Duration> time_since_boot();

}  // namespace refit::agent
