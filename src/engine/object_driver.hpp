#pragma once

#include <string>

#include "engine/executor.hpp"
#include "engine/retries.hpp"
#include "planner/gate/line.hpp"

namespace refit::engine {

// Plans the objects of a kind that picks nodes with a gate::Line, and carries their plans out, one plan at a
// time for each.
class ObjectDriver {
 public:
  struct Kind {
    std::string_view name;
    kube::Resource resource;
    // Null if it is gone.
    std::function<const model::Meta*(const std::string& name)> find;
    std::function<gate::ObjectPlan(const gate::ReconcileInput&, const std::string& name,
                                   const gate::ObjectMemory&)>
        plan;
  };

  ObjectDriver(kube::Clock& clock, Fleet& fleet, Executor& executor, WorkQueue& queue, Kind kind)
      : clock_(clock), fleet_(fleet), executor_(executor), queue_(queue), kind_(std::move(kind)) {}

  void drive(const std::string& name);

 private:
  struct State {
    gate::ObjectMemory memory;
    planner::ByName<gate::Wait> misfits;
    std::optional<Instant> misfits_expire;
    std::size_t in_flight = 0;
    Result<> outcome;
    Instant next_pass;
    Retries writes;
    Alarm alarm;
  };

  void note_misfits(State& state, gate::ObjectPlan& plan);
  void carry_out(const std::string& name, State& state, std::vector<planner::Action> actions);

  kube::Clock& clock_;
  Fleet& fleet_;
  Executor& executor_;
  WorkQueue& queue_;
  Kind kind_;
  planner::ByName<State> states_;
};

[[nodiscard]] ObjectDriver::Kind operation_kind(const Fleet& fleet);
[[nodiscard]] ObjectDriver::Kind daemon_rollout_kind(Fleet& fleet, Marks& marks);

}  // namespace refit::engine
