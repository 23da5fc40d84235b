#pragma once

#include <string>

#include "engine/executor.hpp"
#include "engine/retries.hpp"

namespace refit::engine {

// Plans nodes and carries their plans out. A node is not planned while a request of its last plan is
// under way, so each plan starts from the outcome of the one before.
class NodeDriver {
 public:
  NodeDriver(kube::Clock& clock, Fleet& fleet, Marks& marks, Executor& executor);

  // Takes only the reports, and leaves the node in the backlog if there is more to do.
  void survey(const std::string& name);
  void drive(const std::string& name);
  // Whether the reports of its last plan still stand: there is no news, and nothing left to store or await.
  [[nodiscard]] bool is_settled(std::string_view name) const;

 private:
  struct State {
    planner::NodeMemory memory;
    int in_flight = 0;
    bool owes_patch = false;
    Result<> action_outcome;
    Retries patches;
    Retries actions;
    Alarm alarm;
    std::unique_ptr<kube::Call> grant_expiry;
    Instant patches_settle;  // No patch that failed can be stored after this.
  };

  [[nodiscard]] planner::NodePlan plan(const model::Node& node, State& state);
  void see_off(const std::string& name, State& state);
  void note_failed_patch(const std::string& name, State& state, const Error& error);
  void patch(State& state, planner::NodePlan& plan);
  void act(const std::string& name, State& state, const std::vector<planner::Action>& actions,
           bool just_read);
  void evict(const std::string& name, const planner::EvictPod& eviction, Executor::Done done);
  void dry_run(const std::string& name, const planner::DryRunPod& pod, Executor::Done done);
  void read_again(const std::string& name, Executor::Done done);
  void finish_request(const std::string& name);
  void retry_refused_evictions();

  kube::Clock& clock_;
  Fleet& fleet_;
  Marks& marks_;
  Executor& executor_;
  Instant started_;
  planner::Lookup<State> states_;
};

}  // namespace refit::engine
