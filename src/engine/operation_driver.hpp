#pragma once

#include <string>

#include "engine/executor.hpp"
#include "planner/operations/operation_plan.hpp"

namespace refit::engine {

// Plans Operations and carries their plans out, one plan at a time for each.
class OperationDriver {
 public:
  OperationDriver(kube::Clock& clock, Fleet& fleet, Marks& marks, Executor& executor)
      : clock_(clock), fleet_(fleet), marks_(marks), executor_(executor) {}

  void drive(const std::string& name);

 private:
  struct State {
    operations::OperationMemory memory;
    planner::ByName<gate::Wait> misfits;
    std::optional<Instant> misfits_expire;
    std::size_t in_flight = 0;
    Result<> outcome;
    Instant next_pass;
    Backoff writes;
    Alarm alarm;
  };

  void note_misfits(State& state, operations::OperationPlan& plan);
  void carry_out(const std::string& name, State& state, const operations::OperationPlan& plan);

  kube::Clock& clock_;
  Fleet& fleet_;
  Marks& marks_;
  Executor& executor_;
  planner::ByName<State> states_;
};

}  // namespace refit::engine
