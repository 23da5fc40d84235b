#include "engine/rollout_driver.hpp"

#include "engine/resources.hpp"
#include "planner/packages/succession.hpp"

namespace refit::engine {
namespace {

// The server rewrites the whole object for any patch, so a large status is written less often.
Duration status_interval(const packages::Rollout& rollout) {
  const auto nodes = rollout.compartments.selected();
  const auto packages = std::ssize(rollout.skyhook->spec.packages);
  return std::min<Duration>(200ms + 2ms * nodes * (1 + packages), 15s);
}

}  // namespace

void RolloutDriver::drive(const std::string& name) {
  auto& state = states_[name];
  if (state.in_flight > 0) return;  // It is marked again when they are done.
  const auto* rollout = fleet_.rollouts.get(name);
  if (rollout == nullptr) return see_off(name, state);
  if (rollout->may_have_successor) return seek_successor(name, state);
  if (!rollout->surveyed()) return;  // It is marked again by the missing report.

  const auto now = clock_.now();
  state.memory.write_error = state.others.error();
  auto plan =
      packages::plan_rollout(fleet_.cluster, fleet_.ledger, fleet_.rollouts, *rollout, state.memory, now);
  note_misfits(name, state, plan);
  fleet_.file_queues(name, std::move(plan.queues));

  const bool writes_status = plan.status_patch && state.status.over(now);
  if (writes_status || (plan.status_checked && !plan.status_patch))
    state.memory.status_due = now + status_interval(*rollout);
  if (writes_status) {
    write_status(name, state, plan, rollout->reports.on_offer());
  } else {
    if (plan.status_patch) keep_earliest(plan.wake_at, state.status.retry_at());
    decline(name, rollout->reports.on_offer());
  }
  if (!plan.object_patch && plan.actions.empty()) {
    if (!plan.status_patch && !state.others.error().empty()) marks_.rollouts.mark(name);
    if (!plan.status_patch) state.others.note({}, now);
  } else if (state.others.over(now)) {
    write_others(name, state, plan);
  } else {
    keep_earliest(plan.wake_at, state.others.retry_at());
  }
  state.alarm.set(clock_, plan.wake_at, marks_.rollouts, name);
}

// One watch can overtake another, and an uninstall cannot be taken back. A NodeWright that is found enters
// the cache, and so takes the rollout over.
void RolloutDriver::seek_successor(const std::string& name, State& state) {
  if (!state.others.over(clock_.now()))
    return state.alarm.set(clock_, state.others.retry_at(), marks_.rollouts, name);
  ++state.in_flight;
  executor_.read(
      nodewrights, {name},
      [this, name, &state, uid = fleet_.rollouts.get(name)->skyhook->uid](const Result<>& outcome) {
        // NotFound: the cluster has no such kind.
        const bool answered = outcome || outcome.error().kind == ErrorKind::NotFound;
        state.others.note(answered ? Result<>() : outcome, clock_.now());
        if (answered) fleet_.rule_out_successor(name, uid);
        finish_request(name, state);
      });
}

// A superseded Skyhook must lose its finalizer though its successor has gone.
void RolloutDriver::see_off(const std::string& name, State& state) {
  const packages::RolloutPlan plan{.actions = packages::plan_succession(fleet_.cluster, name, clock_.now())};
  if (plan.actions.empty()) {
    states_.erase(name);
  } else if (state.others.over(clock_.now())) {
    write_others(name, state, plan);
  } else {
    state.alarm.set(clock_, state.others.retry_at(), marks_.rollouts, name);
  }
}

void RolloutDriver::note_misfits(const std::string& name, State& state, packages::RolloutPlan& plan) {
  auto& rollout = *fleet_.rollouts.get(name);
  rollout.misfits.merge(plan.misfits);
  for (const auto& node : plan.picked) state.warned_misfits.erase(node);
  for (const auto& [wait, standing, nodes, count] : plan.queues) {
    if (!model::is_undrainable(wait.reason) || !state.warned_misfits.insert(nodes.front()).second) continue;
    executor_.announce({rollout.skyhook->holder_id(), true, std::string(model::name_of(wait.reason)),
                        fmt::format("Node {}: {}", nodes.front(), wait.cause)});
  }
}

void RolloutDriver::write_status(const std::string& name, State& state, packages::RolloutPlan& plan,
                                 planner::Names offers) {
  fleet_.rollouts.get(name)->picking = std::move(plan.picked);
  ++state.in_flight;
  const auto kind = objects_of(*fleet_.rollouts.get(name)->skyhook->api);
  executor_.write(kube::merge_patch(kind.path("", name, "status"), *plan.status_patch), kind, {name},
                  [this, name, &state, offers = std::move(offers),
                   events = std::move(plan.events)](const Result<>& outcome) {
                    state.status.note(outcome, clock_.now());
                    if (auto* rollout = fleet_.rollouts.get(name)) rollout->picking.clear();
                    if (outcome) {
                      for (const auto& event : events) executor_.announce(event);
                      decline(name, offers);
                    } else {
                      state.memory.status_due = {};
                    }
                    finish_request(name, state);
                  });
}

void RolloutDriver::write_others(const std::string& name, State& state, const packages::RolloutPlan& plan) {
  // One failure stands for the whole plan, whatever succeeds after it.
  const auto failed = std::make_shared<bool>(false);
  const auto done = [this, name, &state, failed](const Result<>& outcome) {
    if (!*failed && (!outcome || state.in_flight == 1)) state.others.note(outcome, clock_.now());
    *failed = *failed || !outcome;
    finish_request(name, state);
  };
  if (plan.object_patch) {
    ++state.in_flight;
    const auto kind = objects_of(*fleet_.rollouts.get(name)->skyhook->api);
    executor_.write(kube::merge_patch(kind.path("", name), *plan.object_patch), kind, {name}, done);
  }
  for (const auto& action : plan.actions) {
    ++state.in_flight;
    executor_.perform(action, done);
  }
}

void RolloutDriver::decline(const std::string& name, const planner::Names& offers) {
  auto* rollout = fleet_.rollouts.get(name);
  if (rollout == nullptr) return;
  for (const auto& node : offers) {
    if (rollout->reports.on_offer().contains(node) && rollout->declined.insert(node).second)
      marks_.nodes.mark(node);
  }
}

void RolloutDriver::finish_request(const std::string& name, State& state) {
  if (--state.in_flight == 0) marks_.rollouts.mark(name);
}

}  // namespace refit::engine
