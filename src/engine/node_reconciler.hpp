#pragma once

#include <string>

#include "engine/executor.hpp"
#include "engine/node_plan.hpp"
#include "engine/retries.hpp"
#include "engine/work_queue.hpp"

namespace refit::engine {

// Plans nodes and carries their plans out. A node is not planned while a request of its last plan is
// under way, so each plan starts from the outcome of the one before.
class NodeReconciler {
 public:
  explicit NodeReconciler(Manager& manager);

  void add(const std::string& name) { keys_.add(name); }
  // Has it planned for its reports alone, ahead of all else.
  void refresh(const std::string& name) { refreshes_.add(name); }
  [[nodiscard]] bool all_have_reported() const { return refreshes_.size() == 0; }
  // For a node that is gone, or is another one, or has been uncordoned.
  void reset(const std::string& name);
  // For a held node that only waits for protected pods.
  void ask_to_yield(const std::string& name);
  // For when a PodDisruptionBudget has come to allow one.
  void retry_refused_evictions();
  // Whether the reports of its last plan still stand: there is no news, and nothing left to store or await.
  [[nodiscard]] bool is_settled(std::string_view name) const;

 private:
  struct State {
    planner::NodeMemory memory;
    int in_flight = 0;
    bool owes_patch = false;
    bool step_refused = false;  // The last try at a step's pod or Job failed.
    Result<> action_outcome;
    Retries patches;
    Retries actions;
    Alarm alarm;
    std::unique_ptr<kube::Call> grant_expiry;
    Instant patches_settle;  // No patch that failed can be stored after this.
  };

  [[nodiscard]] NodePlan plan(const model::Node& node, State& state, bool afresh);
  void plan_for_report(const std::string& name);
  void reconcile(const std::string& name);
  void clean_up_deleted_node(const std::string& name, State& state);
  void note_failed_patch(const std::string& name, State& state, const Error& error);
  void patch(State& state, NodePlan& plan);
  void act(const std::string& name, State& state, std::vector<planner::Action> actions, bool just_read);
  void evict(const std::string& name, const planner::EvictPod& eviction, Done done);
  void dry_run(const std::string& name, const planner::DryRunPod& pod, Done done);
  void read_again(const std::string& name, Done done);
  void finish_request(const std::string& name);

  Manager& manager_;
  kube::Clock& clock_;
  Keys& refreshes_;
  Keys& keys_;
  Keys& backlog_;
  Instant started_;
  Lookup<State> states_;
};

}  // namespace refit::engine
