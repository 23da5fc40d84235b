#pragma once

#include <optional>
#include <vector>

#include "kinds/daemonsets/rollout.hpp"
#include "planner/gate/node_gate.hpp"

namespace refit::daemonsets {

// The value of a pause label while its component is kept off the node.
inline constexpr std::string_view paused_value = "paused-by-refit";

// Puts back the labels that the record has paused, unless someone has set them since.
void resume_all(model::Node& node, UpgradeRecord& record);

// A rollout's components on one node, and their restart.
class Stack {
 public:
  Stack(planner::NodePass& pass, const gate::NodeGate& gate, const Rollout& rollout, UpgradeRecord& record)
      : pass_(pass), gate_(gate), rollout_(rollout), record_(record) {}

  // Whether any component has, or should have, a pod here.
  [[nodiscard]] bool applies() const;
  // Whether a pod that only Refit would replace is of an old revision.
  [[nodiscard]] bool is_outdated() const;
  [[nodiscard]] bool awaits_safe_load() const;
  [[nodiscard]] Lack lack_of(const Component& component) const;
  [[nodiscard]] bool is_broken() const;
  // The first thing that keeps a component from being ready, and current if it was restarted. Else empty.
  [[nodiscard]] std::string fault() const;
  // Set if a restart would remove a pod that the controller would not make again.
  [[nodiscard]] std::optional<Note> would_not_return() const;

  // Notes the pods that have become due to be replaced. Returns whether there were any.
  bool plan();
  // The same, for the component that the restart has been waiting for.
  void plan_again();
  // Whether something is left to do for which the node must be clear.
  [[nodiscard]] bool has_more_to_stop() const;
  // The first pod that is down, if it is due to be replaced and all earlier components are up. Else null.
  [[nodiscard]] const model::Pod* dead_pod() const;
  // Deletes it ahead of the restart.
  void replace(const model::Pod& dead);
  // Advances the restart. Empty once it is over. The node must be clear if there is more to stop.
  [[nodiscard]] std::optional<Note> restart();

 private:
  using Due = std::vector<const Component*>;

  [[nodiscard]] gate::Pods pods_of(const Component& component) const;
  [[nodiscard]] bool applies(const Component& component) const;
  [[nodiscard]] bool was_restarted(const Component& component) const;
  [[nodiscard]] bool has_become_outdated(const Component& component) const;
  [[nodiscard]] const model::Pod* pod_to_delete(const Component& component) const;
  [[nodiscard]] bool can_be_paused(const Component& component) const;
  [[nodiscard]] std::string fault_of(const Component& component) const;
  [[nodiscard]] std::string obstacle_to_return(const Component& component) const;
  [[nodiscard]] Due due(const Component* asked_for = nullptr) const;
  void condemn(const Due& components);
  void condemn_followers();

  [[nodiscard]] std::optional<Note> pause_dependents();
  [[nodiscard]] std::optional<Note> bring_up(const Component& component);
  [[nodiscard]] bool may_stop_something();
  [[nodiscard]] Note await(const Component& component, std::string cause);

  planner::NodePass& pass_;
  const gate::NodeGate& gate_;
  const Rollout& rollout_;
  UpgradeRecord& record_;
};

}  // namespace refit::daemonsets
