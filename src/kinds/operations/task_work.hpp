#pragma once

#include <optional>
#include <vector>

#include "engine/controller.hpp"
#include "kinds/operations/objects.hpp"

namespace refit::operations {

using steps::Delay;

inline constexpr std::string_view paused_reason = "Paused";
inline constexpr std::string_view approval_reason = "AwaitingApproval";

// A task, with the live objects above it.
struct Lineage {
  const Operation& operation;
  const RuntimeTaskGroup& group;
  const RuntimeTask& task;
};

// One task's part in a pass over its node. Like the pass, it writes or acts: if the task's status would
// change, that is all that it plans.
class TaskWork {
 public:
  TaskWork(const engine::NodeContext& context, const Objects& objects, const Lineage& lineage);

  [[nodiscard]] std::optional<gate::HoldRequest> request() const;
  void advance();
  // After advance(): whether the pod is this task's, and may begin its next command unasked.
  [[nodiscard]] bool lets_go_on(const steps::Step& pod) const;

 private:
  [[nodiscard]] bool is_surplus() const;
  [[nodiscard]] bool is_group_halted() const;
  // What keeps the next attempt from beginning, the gate apart.
  [[nodiscard]] std::optional<Delay> hindrance() const;
  [[nodiscard]] std::optional<gate::Intent> intent() const;
  [[nodiscard]] std::optional<gate::Wait> dry_run_first_pod() const;
  [[nodiscard]] bool gives_up_its_place() const;
  // Null unless the pod has reached the attempt in hand.
  [[nodiscard]] const model::CommandRun* run_in(const steps::Step& pod) const;
  [[nodiscard]] bool has_begun_unasked() const;

  void recover();
  void go_on();
  [[nodiscard]] bool is_cleared();
  void begin_attempt();
  void follow_attempt();
  void tell_of_refusal();
  void start_pod(std::int64_t ask);
  void run_without_pod(const host::Command& command);
  void end_attempt(host::CommandResult result);
  void move_on();
  void wait_for(const Delay& delay);
  void wait_at_gate();
  void store_status();

  planner::NodePass& pass_;
  gate::NodeGate& gate_;
  steps::Runner& runner_;
  const Objects& objects_;
  const Operation& operation_;
  const RuntimeTaskGroup& group_;
  const RuntimeTask& task_;
  bool takes_hold_;
  bool needs_nothing_;
  TaskStatus status_;
  std::optional<steps::StepSpec> new_step_;
  std::vector<planner::Event> events_;
};

}  // namespace refit::operations
