#pragma once

#include <optional>

#include "base/time.hpp"

namespace refit::cli {

// Tells a command that waits when an error is the server's last word. An API server that has just
// restarted, as with its node, forbids everything until it has loaded its roles.
class OutagePatience {
 public:
  // Call it after each look at the cluster, with what went wrong, if anything.
  [[nodiscard]] bool final(const std::optional<Error>& error, Instant now) {
    if (error && error->kind == ErrorKind::Unavailable) last_outage_ = now;
    if (!error || error->kind == ErrorKind::Unavailable) return false;
    return !last_outage_ || now >= *last_outage_ + recovery_time;
  }
  template <typename T>
  [[nodiscard]] bool final(const Result<T>& outcome, Instant now) {
    return final(outcome ? std::nullopt : std::optional(outcome.error()), now);
  }

 private:
  static constexpr Duration recovery_time = 2min;

  std::optional<Instant> last_outage_;
};

}  // namespace refit::cli
