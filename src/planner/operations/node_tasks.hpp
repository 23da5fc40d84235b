#pragma once

#include <vector>

#include "planner/operations/task_work.hpp"

namespace refit::operations {

// Operations' part in a pass over one node.
class NodeTasks {
 public:
  NodeTasks(planner::NodePass& pass, gate::NodeGate& gate, steps::Runner& runner);

  void request(std::vector<gate::HoldRequest>& requests) const;
  // After the gate has decided.
  void advance();

 private:
  [[nodiscard]] bool may_run(const Lineage& lineage) const;
  [[nodiscard]] bool ran_to_its_end(const std::string& operation_uid) const;
  [[nodiscard]] const model::Operation* about_to_pick() const;
  [[nodiscard]] bool is_spent(const steps::Step& pod) const;

  planner::NodePass& pass_;
  gate::NodeGate& gate_;
  steps::Runner& runner_;
  std::vector<Lineage> live_;
  std::vector<TaskWork> works_;  // Of those that are unfinished.
};

}  // namespace refit::operations
