#pragma once

#include <string>
#include <vector>

#include "planner/gate/admission.hpp"

namespace refit::gate {

struct Choice {
  std::vector<std::string> picked;
  std::vector<Queue> queues;      // Nodes that would be picked, but for the fleet's rules.
  planner::ByName<Wait> misfits;  // Refused under `fitCheck: Require`.
  bool cut_short = false;         // There were more misfits than one choice looks for.
};

// Who goes next, for work that keeps no order of its own but a list. A node is picked only if the gate would
// grant it now, with the earlier picks counted as granted.
class Line {
 public:
  Line(const planner::Cluster& cluster, const Ledger& ledger, Instant now)
      : cluster_(cluster), ledger_(ledger), admission_(cluster, ledger, now) {}

  // For a node that was picked before, and may not be held yet.
  void claim(const std::string& node);
  // None of the candidates is one that the gate refuses by its state alone.
  [[nodiscard]] Choice choose(std::vector<const model::Node*> candidates, std::int64_t room, bool drains);

 private:
  enum class Prospect : std::uint8_t { Good, Deferred, Refused };

  [[nodiscard]] bool must_wait(const model::Node& node);
  [[nodiscard]] Prospect prospect_of_drain(const model::Node& node);

  const planner::Cluster& cluster_;
  const Ledger& ledger_;
  Admission admission_;
  planner::Names claimed_;
  std::int64_t fit_checks_ = 0;
  Choice choice_;
};

}  // namespace refit::gate
