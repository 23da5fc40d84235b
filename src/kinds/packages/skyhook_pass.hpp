#pragma once

#include <map>

#include "kinds/packages/manifests.hpp"
#include "kinds/packages/rollout.hpp"
#include "planner/gate/node_gate.hpp"

namespace refit::packages {

using model::Stage;
using model::State;

// How one Skyhook stands on one node, as a pass finds it out. A pass calls observe(), request_hold(),
// advance() and publish().
struct SkyhookPass {
  planner::NodePass& pass;
  gate::NodeGate& gate;
  steps::Runner& runner;
  const Rollout& rollout;
  const Skyhook& skyhook = *rollout.skyhook;
  const model::Api& api = *skyhook.api;
  const std::optional<std::size_t> compartment = rollout.compartments.of(pass.stored.name);
  const Result<NodeState> stored_state = node_state_of(pass.stored.annotations, rollout.state_key);
  const PackageRecord stored_record = PackageRecord::of(pass.stored.annotations, skyhook.name);
  Progress progress{skyhook, rollout.configs, stored_state.value_or(NodeState{}), stored_record};
  const bool was_complete = complete();
  const bool ignored = !model::ignore_label_in(pass.stored.labels).empty();

  // From observe().
  std::multimap<std::string, const steps::Step*, std::less<>> owned_steps;  // By package, and without pulls.
  planner::ByName<const steps::Step*> current_steps;                        // Those whose result would count.
  planner::ByName<steps::Trouble> troubles;
  const steps::Step* visit = nullptr;           // The one that the record names.
  std::vector<const steps::Step*> stale_parts;  // Of that.
  bool awaits_lost_interrupt = false;           // Meanwhile nothing begins, and no progress is stored.
  struct SharedInterrupt {
    std::string share;
    model::Interrupt interrupt;
  };
  std::optional<SharedInterrupt> shared;  // One that it ran for its group, and that has just succeeded.

  // From the node's other Skyhooks.
  std::string behind;  // The one that it waits for.
  bool tolerates_runtime_taint = false;
  struct InGroup {
    bool leads = false;
    bool may_interrupt = true;
    bool fellow_reboots = false;
    std::vector<SkyhookPass*> sharers;  // The fellows that an interrupt which it began now could serve.
    std::optional<gate::Wait> wait;
  } group;

  // From request_hold() and advance().
  struct PreflightTrouble : steps::Trouble {
    bool overdue = false;
  };
  std::optional<PreflightTrouble> preflight_trouble;
  gate::Answer answer;
  std::string obstruction;  // What its next pod waits for, apart from the gate.

  [[nodiscard]] bool selected() const { return compartment.has_value(); }
  [[nodiscard]] bool leaving() const { return !selected() || rollout.cleaning; }
  [[nodiscard]] bool holder() const { return gate.holds(rollout.id); }
  [[nodiscard]] bool has_failed_pull() const { return preflight_trouble && preflight_trouble->overdue; }
  [[nodiscard]] bool complete() const;
  [[nodiscard]] bool halted() const;
  [[nodiscard]] bool admitted() const;
  [[nodiscard]] bool failed() const;
  [[nodiscard]] bool rebooting() const;
  // From a reboot, and fit for work.
  [[nodiscard]] bool is_back() const;
  [[nodiscard]] bool can_start() const;
  // Its next pod is a visit, and not that of one stage.
  [[nodiscard]] bool runs_visits() const;
  // It is about to ask for a hold on a node that serves, and makes sure of its pods first.
  [[nodiscard]] bool checks_first() const;
  [[nodiscard]] bool pulls_first() const;
  [[nodiscard]] bool validates_first() const;
  // No stage may begin now, since an interrupt or a reboot could kill it.
  [[nodiscard]] bool awaits_interrupt() const;
  [[nodiscard]] bool command_reboots() const;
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
  // With visits this is only logged: the node's conditions say as much, and an event is a write.
  void tell_of_routine(std::string reason, std::string message);
};

[[nodiscard]] bool owns(const Skyhook& skyhook, const steps::Step& step);

// observe.cpp
void observe(SkyhookPass& work);
void judge(SkyhookPass& work, const steps::Step& step);
// Its Job should have made one by now.
[[nodiscard]] bool lacks_a_pod(SkyhookPass& work, const steps::Step& step);
void discard(SkyhookPass& work, const steps::Step& step);

// visits.cpp
// Counts as attempted what visits that the record does not name have begun.
void note_stray_visits(SkyhookPass& work);
void observe_visits(SkyhookPass& work);
// Closes or ends the visit that is on the node, if the rest of it is no longer what should run.
void tend_visit(SkyhookPass& work);
// Stores the next visit, and with `may_start` asks for its pod. Returns whether there is one.
bool order_visit(SkyhookPass& work, const Package* interrupter, bool may_start);

// advance.cpp
void advance(SkyhookPass& work);
void begin_stage(SkyhookPass& work, const Package& package, Stage stage);
void start_step(SkyhookPass& work, steps::StepSpec spec, bool needs_node_metadata, bool reads_first);

// hold_request.cpp
[[nodiscard]] std::optional<gate::Intent> intent(const SkyhookPass& work);
[[nodiscard]] std::optional<gate::HoldRequest> request_hold(SkyhookPass& work);

[[nodiscard]] NodeResult publish(SkyhookPass& work);
[[nodiscard]] NodeReport report(const SkyhookPass& work, model::Status status);

}  // namespace refit::packages
