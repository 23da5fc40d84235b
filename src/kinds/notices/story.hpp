#pragma once

#include "kinds/notices/outbox.hpp"

namespace refit::notices {

// What has been told of one piece of work on one policy's nodes.
class Story {
 public:
  // `findings` are those on the policy's nodes. Work that is under way at an operator's first look began
  // earlier.
  [[nodiscard]] std::vector<Notice> follow(const model::HolderId& work,
                                           const std::vector<const engine::Finding*>& findings, Instant now,
                                           bool is_first_look);
  [[nodiscard]] bool is_under_way() const { return !touched_.empty(); }
  // When there may be news with no change.
  [[nodiscard]] std::optional<Instant> wake_at() const { return wake_at_; }

 private:
  // Of the nodes in one kind of trouble.
  struct Trouble {
    planner::ByName<Instant> since;
    planner::Names told;
    Instant quiet_until;
  };

  [[nodiscard]] std::vector<const engine::Finding*> news_of(Trouble& trouble,
                                                            std::vector<const engine::Finding*> findings,
                                                            Instant now);

  planner::Names touched_;  // The nodes that it has been at work on since it started.
  std::optional<Instant> over_since_;
  Trouble failed_;
  Trouble blocked_;
  std::optional<Instant> wake_at_;
};

}  // namespace refit::notices
