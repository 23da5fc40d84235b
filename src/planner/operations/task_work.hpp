#pragma once

#include <optional>
#include <vector>

#include "planner/gate/visit.hpp"
#include "planner/operations/attempt.hpp"

namespace refit::operations {

inline constexpr std::string_view paused_reason = "Paused";
inline constexpr std::string_view approval_reason = "AwaitingApproval";

// A task, with the live objects above it.
struct Lineage {
  const model::Operation& operation;
  const model::RuntimeTaskGroup& group;
  const model::RuntimeTask& task;
};

// One task's part in a pass over its node. Like the pass, it writes or acts: if the task's status would
// change, that is all that it plans.
class TaskWork {
 public:
  TaskWork(planner::NodePass& pass, gate::Visit& visit, const Lineage& lineage);

  [[nodiscard]] std::optional<gate::Want> want() const;
  void advance();

 private:
  [[nodiscard]] bool is_surplus() const;
  [[nodiscard]] bool is_group_halted() const;
  // What keeps the next attempt from beginning, the gate apart.
  [[nodiscard]] std::optional<Delay> hindrance() const;
  [[nodiscard]] std::optional<gate::Stance> stance() const;
  [[nodiscard]] std::optional<gate::Wait> rehearse_first_pod() const;
  [[nodiscard]] bool gives_up_its_place() const;
  [[nodiscard]] const model::Pod* latest_pod() const;
  [[nodiscard]] const model::Pod* pod_in_the_way(const host::Command& command) const;

  void recover();
  void take_next_step();
  [[nodiscard]] bool is_cleared();
  void begin_attempt();
  void follow_attempt();
  void start_pod(std::int64_t ask);
  void run_without_pod(const host::Command& command);
  void end_attempt(host::CommandResult result);
  void move_on();
  void wait_for(const Delay& delay);
  void wait_at_gate();
  void store_status();

  planner::NodePass& pass_;
  gate::Visit& visit_;
  const model::Operation& operation_;
  const model::RuntimeTaskGroup& group_;
  const model::RuntimeTask& task_;
  bool takes_hold_;
  bool needs_nothing_;
  model::TaskStatus status_;
  std::optional<planner::CreatePod> new_pod_;
  std::vector<planner::Event> events_;
};

// Whether a command of the Operation's is running on the node, or is about to.
[[nodiscard]] bool has_command_under_way(const planner::NodePass& pass, std::string_view operation_uid);

}  // namespace refit::operations
