#pragma once

#include <string>

#include "engine/executor.hpp"
#include "engine/retries.hpp"
#include "planner/packages/rollout_plan.hpp"

namespace refit::engine {

// Plans Skyhooks and carries their plans out, one plan at a time for each.
class RolloutDriver {
 public:
  RolloutDriver(kube::Clock& clock, Fleet& fleet, Marks& marks, Executor& executor)
      : clock_(clock), fleet_(fleet), marks_(marks), executor_(executor) {}

  void drive(const std::string& name);

 private:
  struct State {
    gate::ObjectMemory memory;
    int in_flight = 0;
    Retries status;
    Retries others;  // Of the object itself and its ConfigMaps.
    Alarm alarm;
    planner::Names warned_misfits;
  };

  void seek_successor(const std::string& name, State& state);
  void see_off(const std::string& name, State& state);
  void note_misfits(const std::string& name, State& state, packages::RolloutPlan& plan);
  void write_status(const std::string& name, State& state, packages::RolloutPlan& plan,
                    planner::Names offers);
  void write_others(const std::string& name, State& state, const packages::RolloutPlan& plan);
  // Lets the nodes that were on offer, and have not been picked, be released.
  void decline(const std::string& name, const planner::Names& offers);
  void finish_request(const std::string& name, State& state);

  kube::Clock& clock_;
  Fleet& fleet_;
  Marks& marks_;
  Executor& executor_;
  planner::ByName<State> states_;
};

}  // namespace refit::engine
