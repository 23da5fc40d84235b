#pragma once

#include <string>

#include "base/result.hpp"

namespace refit::agent {

// Tells one boot of the host from the next.
struct Boot {
  std::string id;          // The kernel's.
  std::string init_start;  // For a node that is itself a container, and restarts under the same kernel.

  [[nodiscard]] std::string text() const { return id + " " + init_start; }
};

[[nodiscard]] Result<Boot> present_boot();

}  // namespace refit::agent
