#pragma once

#include <string>

#include "kube/transport.hpp"

namespace refit::engine {

// When to try again after failures, and whether the admin should hear of them.
class Retries {
 public:
  void note(const Result<>& outcome, Instant now);

  [[nodiscard]] bool over(Instant now) const { return now >= retry_at_; }
  [[nodiscard]] Instant retry_at() const { return retry_at_; }
  // Empty unless the server refused outright, or keeps failing.
  [[nodiscard]] const std::string& error() const { return error_; }

 private:
  int failures_ = 0;
  Instant retry_at_;
  std::string error_;
};

}  // namespace refit::engine
