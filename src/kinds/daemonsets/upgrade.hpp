#pragma once

#include <optional>

#include "kinds/daemonsets/stack.hpp"

namespace refit::daemonsets {

// One rollout's part in a pass over one node: every change of state is made here.
class Upgrade {
 public:
  Upgrade(planner::NodePass& pass, gate::NodeGate& gate, const Rollout& rollout, UpgradeRecord record);
  Upgrade(const Upgrade&) = delete;  // Its stack refers to its record.

  [[nodiscard]] const Rollout& rollout() const { return rollout_; }
  [[nodiscard]] std::optional<gate::Claim> claim() const;
  [[nodiscard]] std::optional<gate::HoldRequest> request() const;
  // After the gate has decided. Empty if the rollout has no business on the node.
  [[nodiscard]] std::optional<NodeReport> advance();

 private:
  [[nodiscard]] bool is_selected() const { return spec_.node_selector.matches(pass_.stored.labels); }
  [[nodiscard]] bool is_requested() const;
  [[nodiscard]] bool is_asked_for() const;
  [[nodiscard]] bool is_wanted() const;
  [[nodiscard]] bool is_set_aside() const;
  [[nodiscard]] std::optional<Note> reason_not_to_start() const;
  [[nodiscard]] bool may_start() const;
  [[nodiscard]] gate::Intent intent() const;
  [[nodiscard]] model::HoldMode mode() const;

  [[nodiscard]] std::optional<Note> follow_gate();
  [[nodiscard]] Note work();
  [[nodiscard]] bool retries();
  [[nodiscard]] std::optional<Note> clear_node(const gate::Answer& answer);
  [[nodiscard]] std::optional<Note> await_jobs();
  [[nodiscard]] Note await_removal(const gate::Answer& answer);
  [[nodiscard]] Note begin_drain();
  [[nodiscard]] gate::Pods awaited_jobs() const;
  [[nodiscard]] gate::Pods device_users() const;
  [[nodiscard]] gate::Pods pods_in_the_way(const gate::Answer& answer) const;
  [[nodiscard]] std::optional<Note> replace_dead_pod(const gate::Answer& answer);
  [[nodiscard]] bool must_stay_clear() const;
  [[nodiscard]] std::optional<Note> validate();
  [[nodiscard]] Note finish();
  [[nodiscard]] Note judge(Note note);
  void update(UpgradeState state);
  void start_afresh(UpgradeState state);
  void store(std::optional<UpgradeState> shown);

  planner::NodePass& pass_;
  gate::NodeGate& gate_;
  const Rollout& rollout_;
  const DaemonSetRollout& spec_;
  model::HolderId id_;
  UpgradeRecord record_;
  Stack stack_;
  bool starts_ = false;  // It asks for a hold with which to begin.
};

}  // namespace refit::daemonsets
