#include "engine/object_driver.hpp"

#include <algorithm>

#include "engine/resources.hpp"
#include "planner/daemonsets/rollout_plan.hpp"
#include "planner/operations/operation_plan.hpp"

namespace refit::engine {
namespace {

// A pass walks the members, and a status write may carry them, so both are rarer when there are more.
Duration rest_after(const gate::ObjectPlan& plan) { return Duration(plan.members / 20); }
Duration rest_after_status(const gate::ObjectPlan& plan) { return 500ms + Duration(plan.members); }

// Of the nodes on which the Operation has a task that is not over.
std::string node_write_errors(const Fleet& fleet, const std::string& operation) {
  std::vector<std::string> lines;
  for (const auto& [node, error] : fleet.write_errors) {
    const auto is_its = [&](const model::RuntimeTask* task) {
      return task->active() && model::value_of(task->labels, model::own::operation) == operation;
    };
    if (std::ranges::any_of(fleet.cluster.tasks_on(node), is_its))
      lines.push_back(fmt::format("node {}: {}", node, error));
  }
  return planner::some_lines(std::move(lines));
}

}  // namespace

void ObjectDriver::drive(const std::string& name) {
  auto& state = states_[name];
  if (state.in_flight > 0) return;  // It is marked again when they are done.
  const auto queues_key = fmt::format("{}/{}", kind_.name, name);
  if (kind_.find(name) == nullptr) {
    fleet_.file_queues(queues_key, {});
    states_.erase(name);
    return;
  }
  const auto now = clock_.now();
  if (const auto due = std::max(state.next_pass, state.writes.retry_at()); now < due)
    return state.alarm.set(clock_, due, queue_, name);

  if (state.misfits_expire && now >= *state.misfits_expire) {
    state.misfits.clear();
    state.misfits_expire.reset();
  }
  state.memory.write_error = state.writes.error();
  auto plan =
      kind_.plan({fleet_.cluster, fleet_.ledger, fleet_.refusals, state.misfits, now}, name, state.memory);
  note_misfits(state, plan);
  fleet_.file_queues(queues_key, std::move(plan.choice.queues));
  state.next_pass = now + rest_after(plan);
  if (plan.writes_status) state.memory.status_due = now + rest_after_status(plan);
  carry_out(name, state, std::move(plan.actions));
  state.alarm.set(clock_, plan.wake_at, queue_, name);
}

// Pods change all the time, so the more nodes there are to check again, the less often they are.
void ObjectDriver::note_misfits(State& state, gate::ObjectPlan& plan) {
  if (!plan.choice.misfits.empty()) {
    state.misfits.merge(plan.choice.misfits);
    state.misfits_expire = clock_.now() + 10s + 100ms * std::ssize(state.misfits);
  }
  keep_earliest(plan.wake_at, state.misfits_expire);
}

void ObjectDriver::carry_out(const std::string& name, State& state, std::vector<planner::Action> actions) {
  if (actions.empty()) {
    if (!state.writes.error().empty()) queue_.mark(name);
    return state.writes.note({}, clock_.now());
  }
  const bool creates = std::ranges::any_of(
      actions, [](const auto& action) { return std::holds_alternative<planner::CreateObject>(action); });
  state.outcome = {};
  const auto done = [this, name, &state](const Result<>& outcome) {
    if (!outcome) state.outcome = outcome;
    if (--state.in_flight > 0) return;
    state.writes.note(state.outcome, clock_.now());
    queue_.mark(name);
  };
  auto perform = [this, &state, done, actions = std::move(actions)] {
    state.in_flight += actions.size();
    for (const auto& action : actions) executor_.perform(action, done);
  };
  if (!creates) return perform();

  // A deleted object's children can be seen to go before it is. Made again, tasks would repeat their
  // commands.
  state.in_flight = 1;
  executor_.read(
      kind_.resource, {name},
      [this, name, uid = kind_.find(name)->uid, perform = std::move(perform), done](const Result<>& outcome) {
        const auto* object = kind_.find(name);
        if (outcome && object != nullptr && object->uid == uid && !object->deleting) perform();
        done(outcome);
      });
}

ObjectDriver::Kind operation_kind(const Fleet& fleet) {
  const auto find = [&fleet](const std::string& name) { return fleet.cluster.operations.get(name); };
  return {
      model::Operation::kind, operation_objects, find,
      [find, &fleet](const gate::ReconcileInput& input, const std::string& name, gate::ObjectMemory memory) {
        if (memory.write_error.empty()) memory.write_error = node_write_errors(fleet, name);
        return operations::plan_operation(input, *find(name), memory);
      }};
}

ObjectDriver::Kind daemon_rollout_kind(Fleet& fleet, Marks& marks) {
  const auto plan = [&](const gate::ReconcileInput& input, const std::string& name,
                        const gate::ObjectMemory& memory) {
    auto& rollout = fleet.daemon_rollouts.at(name);
    auto found = daemonsets::plan_rollout(input, rollout, memory);
    const auto& picked = found.choice.picked;
    const auto earlier = std::exchange(rollout.picked, {picked.begin(), picked.end()});
    for (const auto& node : picked) {
      if (!earlier.contains(node)) marks.nodes.mark(node);
    }
    return found;
  };
  return {model::DaemonSetRollout::kind, daemon_set_rollouts,
          [&fleet](const std::string& name) { return fleet.cluster.daemon_set_rollouts.get(name); }, plan};
}

}  // namespace refit::engine
