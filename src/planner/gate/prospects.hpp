#pragma once

#include <string>
#include <vector>

#include "planner/gate/admission.hpp"

namespace refit::gate {

struct Choice {
  std::vector<std::string> picked;
  std::vector<Queue> queues;      // Nodes that would be picked, but for the fleet's rules.
  planner::ByName<Wait> misfits;  // Newly found to have pods that would be lost, or fit nowhere else.
  bool cut_short = false;         // More nodes await a fit check than one choice makes.
};

enum class Prospect : std::uint8_t { Good, Deferred, Refused };

// Says whether a node is to be drained now, after the others, or not at all. One serves one choice.
class Prospects {
 public:
  // `claimed` are the nodes that are next in line. What the fit checks find goes into `choice`.
  Prospects(const planner::Cluster& cluster, const Ledger& ledger, const planner::Names& claimed,
            Choice& choice, Removal removal)
      : cluster_(cluster),
        ledger_(ledger),
        claimed_(claimed),
        choice_(choice),
        removal_(std::move(removal)) {}

  // `known` is what an earlier choice found, or null.
  [[nodiscard]] Prospect of(const model::Node& node, const Wait* known = nullptr);

 private:
  [[nodiscard]] Prospect by_fit(const model::Node& node, bool required, bool is_known_misfit);

  const planner::Cluster& cluster_;
  const Ledger& ledger_;
  const planner::Names& claimed_;
  Choice& choice_;
  Removal removal_;
  std::int64_t fit_checks_ = 0;
};

}  // namespace refit::gate
