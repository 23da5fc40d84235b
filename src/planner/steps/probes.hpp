#pragma once

#include "planner/steps/runner.hpp"

namespace refit::steps {

// The pods of one sort that only look at a node's host. They need no hold, and are in nothing's way.
// A pass asks for all that it wants, and then tidies up.
class Probes {
 public:
  struct Reply {
    std::optional<std::string> answer;
    std::string trouble;  // Why there may never be one.
    bool has_ended = false;
    bool is_running = false;
    bool is_overdue = false;  // It has had all the time that a pod has to start.
  };

  Probes(planner::NodePass& pass, Runner& runner, std::string_view sort);

  // `question` has all that the answer depends on. `make` gives the containers, of which the last answers.
  [[nodiscard]] Reply ask(std::string_view owner, std::string_view question, std::function<StepSpec()> make);
  [[nodiscard]] bool has_pod_for(std::string_view owner) const;
  // Deletes those that were not asked for, and starts those that are missing.
  void tidy_up(bool may_start);

  bool replaces_lost = false;  // One that has ended with no answer is followed by another, in a while.

 private:
  planner::NodePass& pass_;
  Runner& runner_;
  std::string_view sort_;
  planner::Pods pods_;
  planner::Names wanted_;
  std::vector<StepSpec> missing_;
};

}  // namespace refit::steps
