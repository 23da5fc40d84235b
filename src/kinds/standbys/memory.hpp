#pragma once

#include <optional>
#include <string>

#include "planner/core/cluster.hpp"

namespace refit::standbys {

// When a request for one volume and node may be sent again.
class Retry {
 public:
  // Requests that fail together are spread by `salt`.
  void note(const Result<>& outcome, std::string_view salt, Instant now);

  [[nodiscard]] Instant due() const { return due_; }
  // Empty unless the server refused outright, or keeps failing.
  [[nodiscard]] const std::string& error() const { return error_; }

 private:
  std::size_t failures_ = 0;
  bool raced_ = false;
  Instant due_;
  std::string error_;
};

// What the engine has seen of one volume over time. Without it, waits begin again and nothing is hurried.
struct Memory {
  struct Failure {
    std::string attachment_uid;
    Instant time;
    std::string error;
  };
  struct Reading {
    std::string node;
    Instant asked;
  };

  std::optional<Instant> unused_since;
  planner::ByName<Instant> unfit_since;  // These two are by the attachment's UID.
  planner::ByName<Instant> unlabelled_since;
  planner::ByName<Failure> failures;  // By node.
  planner::ByName<Retry> retries;     // By node. The claim's own are under "".

  std::optional<model::PendingStandby> own_pending;  // The last that this engine wrote on the claim.
  Instant creations_settle;          // Until then, one that went unanswered may still be stored.
  std::optional<Reading> just_read;  // That node and its pods were read for this very plan.
};

}  // namespace refit::standbys
