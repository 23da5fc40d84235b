#pragma once

#include <deque>

#include "kinds/triggers/repair.hpp"

namespace refit::triggers {

inline constexpr std::string_view probe_sort = "trigger";

// All Triggers' part in a pass over one node.
class NodeRepairs final : public engine::NodeWork {
 public:
  NodeRepairs(const engine::NodeContext& context, Watches& watches);

  void request(std::vector<gate::HoldRequest>& requests) override;
  void advance() override;
  bool report(const model::Node& node, const engine::NodePlan& plan) override;

 private:
  planner::NodePass& pass_;
  gate::NodeGate& gate_;
  steps::Runner& runner_;
  Watches& watches_;
  steps::Probes probes_{pass_, runner_, probe_sort};
  std::deque<Repair> repairs_;
  planner::ByName<engine::Finding> standing_still_;  // By Trigger: its spec or its record cannot be read.
  planner::ByName<std::optional<NodeReport>> reports_;
};

}  // namespace refit::triggers
