#pragma once

#include "engine/controller.hpp"
#include "kinds/triggers/api/repair_record.hpp"
#include "kinds/triggers/watch.hpp"
#include "planner/steps/probes.hpp"

namespace refit::triggers {

// One Trigger's part in a pass over a node that it selects. Making it records what has happened there.
class Repair {
 public:
  Repair(const engine::NodeContext& context, steps::Probes& probes, const Watch& watch, RepairRecord record);
  Repair(const Repair&) = delete;

  [[nodiscard]] std::optional<gate::Claim> claim() const;
  [[nodiscard]] std::optional<gate::HoldRequest> request();
  void advance();
  // findings.cpp. Empty if there is nothing to tell.
  [[nodiscard]] std::optional<NodeReport> report() const;

  [[nodiscard]] const Trigger& trigger() const { return trigger_; }
  [[nodiscard]] const RepairRecord& record() const { return record_; }

 private:
  void follow_commands();
  void obey(model::Verdict verdict);
  [[nodiscard]] host::Sign look();
  [[nodiscard]] std::optional<host::ProbeAnswer> ask_host(const host::ProbeRequest& request);
  void take(host::ProbeAnswer answer);
  void follow_cause();
  [[nodiscard]] bool is_confirmed();
  void end_in_doubt(std::string_view why);
  void begin_attempt();
  void enter(Phase phase, std::string note = {});
  void tell(bool warning, std::string reason, std::string_view text);

  [[nodiscard]] bool is_held() const { return gate_.holds(id_); }
  [[nodiscard]] bool has_attempt_left() const { return record_.attempts < std::ssize(trigger_.attempts); }
  // Counted from 1. The spec may have lost it since.
  [[nodiscard]] const Attempt& attempt(std::int64_t number) const;
  // When the present phase may lead to an attempt.
  [[nodiscard]] std::optional<Instant> due_at() const;
  // What keeps the next command from starting, the gate's answer apart.
  [[nodiscard]] std::optional<engine::Finding> hindrance() const;
  [[nodiscard]] std::string cause() const;
  [[nodiscard]] std::optional<engine::Finding> finding() const;
  [[nodiscard]] engine::Finding finding_at_work() const;

  planner::NodePass& pass_;
  gate::NodeGate& gate_;
  steps::Runner& runner_;
  steps::Probes& probes_;
  const Watch& watch_;
  const Trigger& trigger_ = *watch_.trigger;
  const model::HolderId id_ = trigger_.holder_id();
  RepairRecord record_;
  std::optional<steps::CommandList> commands_;  // While an attempt runs.
  host::Sign sign_ = host::Sign::Unknown;
  std::optional<steps::Probes::Reply> probe_;  // The last that was asked.
  bool is_due_ = false;
};

}  // namespace refit::triggers
