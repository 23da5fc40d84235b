#pragma once

#include <string>
#include <vector>

#include "planner/gate/prospects.hpp"

namespace refit::gate {

// What a pass over an object that picks nodes reads.
struct ReconcileInput {
  const planner::Cluster& cluster;
  const Ledger& ledger;
  const planner::ByName<Wait>& refusals;  // The nodes that the gate would refuse a new holder.
  const planner::ByName<Wait>& misfits;   // Those whose pods were lately found to keep them in service.
  Instant now;

  // Why work that takes a hold should pass the node over for now, if there is a reason.
  [[nodiscard]] std::optional<Wait> refusal(const model::Node& node) const;
};

// What the engine has learnt by acting on such an object.
struct ObjectMemory {
  Instant status_due;       // Until then, a status is written only if its verdict changes.
  std::string write_error;  // Why the server refused the last write, if it did.
};

struct ObjectPlan {
  std::vector<planner::Action> actions;
  bool writes_status = false;
  Choice choice;
  std::size_t members = 0;  // The nodes that it walked, which is what a pass costs.
  std::optional<Instant> wake_at;

  // Also arranges to choose again when the answer may differ by itself.
  void take(Choice chosen, Instant now);
};

// Who goes next, for work that keeps no order of its own but a list. A node is picked only if the gate would
// grant it now, with the earlier picks counted as granted.
class Line {
 public:
  explicit Line(const ReconcileInput& input, Removal removal = {})
      : cluster_(input.cluster),
        ledger_(input.ledger),
        admission_(cluster_, ledger_, input.now),
        removal_(std::move(removal)) {}

  // For a node that was picked before, and may not be held yet.
  void claim(const std::string& node);
  // None of the candidates is one that the gate refuses by its state alone. The choice has only the misfits
  // that are refused.
  [[nodiscard]] Choice choose(std::vector<const model::Node*> candidates, std::int64_t room, bool drains);

 private:
  [[nodiscard]] bool must_wait(const model::Node& node);

  const planner::Cluster& cluster_;
  const Ledger& ledger_;
  Admission admission_;
  Removal removal_;
  planner::Names claimed_;
  Choice choice_;
};

}  // namespace refit::gate
