#pragma once

#include <vector>

#include "engine/controller.hpp"
#include "kinds/operations/task_work.hpp"

namespace refit::operations {

// Operations' part in a pass over one node.
class NodeTasks final : public engine::NodeWork {
 public:
  NodeTasks(const engine::NodeContext& context, const Objects& objects);

  void request(std::vector<gate::HoldRequest>& requests) override;
  void advance() override;

 private:
  // For each Operation that has yet to begin here.
  void claim_node();
  [[nodiscard]] bool may_run(const Lineage& lineage) const;
  [[nodiscard]] bool ran_to_its_end(const std::string& owner_uid) const;
  [[nodiscard]] const Operation* about_to_pick() const;
  [[nodiscard]] bool is_spent(const steps::Step& pod) const;

  planner::NodePass& pass_;
  gate::NodeGate& gate_;
  steps::Runner& runner_;
  const Objects& objects_;
  std::vector<Lineage> live_;
  std::vector<TaskWork> works_;  // Of those that are unfinished.
};

}  // namespace refit::operations
