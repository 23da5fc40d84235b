#pragma once

#include <map>

#include "kinds/packages/manifests.hpp"
#include "kinds/packages/rollout.hpp"
#include "planner/gate/node_gate.hpp"

namespace refit::packages {

using model::Stage;
using model::State;

// How one Skyhook stands on one node, as a pass finds it out. The functions below it are the pass's phases.
struct SkyhookPass {
  planner::NodePass& pass;
  gate::NodeGate& gate;
  steps::Runner& runner;
  const Rollout& rollout;
  const Skyhook& skyhook = *rollout.skyhook;
  const model::Api& api = *skyhook.api;
  const std::optional<std::size_t> compartment = rollout.compartments.of(pass.stored.name);
  const Result<NodeState> stored_state = node_state_of(pass.stored.annotations, api.node_state(skyhook.name));
  const PackageRecord stored_record = PackageRecord::of(pass.stored.annotations, skyhook.name);
  Progress progress{skyhook, rollout.configs, stored_state.value_or(NodeState{}), stored_record};
  const bool was_complete = complete();

  // From observe().
  std::multimap<std::string, const steps::Step*, std::less<>> owned_steps;  // By package, and without pulls.
  planner::ByName<const steps::Step*> current_steps;                        // Those whose result would count.
  planner::ByName<steps::Trouble> troubles;
  bool awaits_lost_interrupt = false;  // Meanwhile nothing begins, and no progress is stored.

  // From the node's other Skyhooks.
  std::string behind;  // The one that it waits for.
  bool tolerates_runtime_taint = false;

  // From request_hold() and advance().
  struct PreflightTrouble : steps::Trouble {
    bool overdue = false;
  };
  std::optional<PreflightTrouble> preflight_trouble;
  gate::Answer answer;
  std::string obstruction;  // What its next pod waits for, apart from the gate.

  [[nodiscard]] bool selected() const { return compartment.has_value(); }
  [[nodiscard]] bool leaving() const { return !selected() || rollout.cleaning; }
  [[nodiscard]] bool holder() const { return gate.holds(skyhook.holder_id()); }
  [[nodiscard]] bool has_failed_pull() const { return preflight_trouble && preflight_trouble->overdue; }
  [[nodiscard]] bool complete() const;
  [[nodiscard]] bool halted() const;
  [[nodiscard]] bool admitted() const;
  [[nodiscard]] bool failed() const;
  [[nodiscard]] bool ignored() const;
  [[nodiscard]] bool rebooting() const;
  [[nodiscard]] bool can_start() const;
  [[nodiscard]] bool tolerates(const model::Taint& taint) const;
  // The taints that its own reboot brings delay the next pod, but do not make the node blocked.
  [[nodiscard]] const model::Taint* blocking_taint() const;
  [[nodiscard]] std::optional<gate::Wait> unfit() const;
  [[nodiscard]] bool has_working_step() const;
  [[nodiscard]] std::vector<const steps::Step*> failing_disruptive_steps() const;
  // The package whose interrupt has begun, for itself and for others. Null if none has.
  [[nodiscard]] const Package* interrupter() const;
  [[nodiscard]] StageOrder order_for(const Package& package, Stage stage) const;

  void note_stuck(const Package& package, steps::Trouble trouble);
  void tell_node(std::string reason, std::string message);
};

[[nodiscard]] bool owns(const Skyhook& skyhook, const steps::Step& step);

void observe(SkyhookPass& work);
[[nodiscard]] std::optional<gate::Intent> intent(const SkyhookPass& work);
[[nodiscard]] std::optional<gate::HoldRequest> request_hold(SkyhookPass& work);
void advance(SkyhookPass& work);
[[nodiscard]] NodeResult publish(SkyhookPass& work);
[[nodiscard]] NodeReport report(const SkyhookPass& work, model::Status status);

}  // namespace refit::packages
