#pragma once

#include <set>
#include <string>
#include <vector>

#include "planner/packages/batches.hpp"

namespace refit::packages {

// Chooses a rollout's next nodes. One that will need a hold is chosen only if the gate would grant it now.
class Picker {
 public:
  Picker(const planner::Cluster& cluster, const gate::Ledger& ledger, const Rollouts& all,
         const Rollout& rollout, BatchDecision& decision, Instant now);

  // Adds up to `room` nodes of the compartment to the decision, and returns how many.
  std::int64_t pick(std::size_t compartment, std::int64_t room, bool only_held);
  void admit(const std::string& node);

 private:
  // A place in one lane.
  struct Cursor {
    const Lane* lane;
    const std::set<Candidate>* candidates;
    std::set<Candidate>::const_iterator next;
  };

  // Counts the nodes that are picked and not yet held, for this rollout and for the others.
  void count_claims();
  void claim(const Rollout& owner, const std::string& node);
  [[nodiscard]] gate::Prospect prospect_of(const Lane& lane, const Candidate& candidate,
                                           gate::Prospects& prospects);
  void note_misfit(const Lane& lane, const std::string& node, const gate::Wait& wait);
  [[nodiscard]] std::optional<gate::Wait> ask(const Lane& lane) const;
  [[nodiscard]] std::vector<Cursor> cursors(std::size_t compartment, bool only_held) const;
  void take(const std::string& node);
  void note_queue(const Cursor& cursor, gate::Wait wait);

  const planner::Cluster& cluster_;
  const gate::Ledger& ledger_;
  const Rollouts& all_;
  const Rollout& rollout_;
  BatchDecision& decision_;
  gate::Admission admission_;
  std::vector<std::int64_t> promised_;  // By compartment.
  planner::Names claimed_;
  bool claims_counted_ = false;
  Instant time_;
};

}  // namespace refit::packages
