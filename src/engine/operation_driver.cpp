#include "engine/operation_driver.hpp"

#include <algorithm>

#include "engine/resources.hpp"

namespace refit::engine {
namespace {

// A pass walks the group's members, and a status write carries them, so both are rarer in a larger group.
Duration rest_after(const operations::OperationPlan& plan) { return Duration(plan.members / 20); }
Duration rest_after_status(const operations::OperationPlan& plan) { return 500ms + Duration(plan.members); }

}  // namespace

void OperationDriver::drive(const std::string& name) {
  auto& state = states_[name];
  if (state.in_flight > 0) return;  // It is marked again when they are done.
  const auto queues_key = fmt::format("{}/{}", model::Operation::kind, name);
  const auto* operation = fleet_.cluster.operations.get(name);
  if (operation == nullptr) {
    fleet_.file_queues(queues_key, {});
    states_.erase(name);
    return;
  }
  const auto now = clock_.now();
  if (const auto due = std::max(state.next_pass, state.writes.retry_at()); now < due)
    return state.alarm.set(clock_, due, marks_.operations, name);

  if (state.misfits_expire && now >= *state.misfits_expire) {
    state.misfits.clear();
    state.misfits_expire.reset();
  }
  state.memory.write_error = state.writes.error();
  auto plan = operations::plan_operation({fleet_.cluster, fleet_.ledger, fleet_.refusals, state.misfits, now},
                                         *operation, state.memory);
  note_misfits(state, plan);
  fleet_.file_queues(queues_key, std::move(plan.choice.queues));
  state.next_pass = now + rest_after(plan);
  if (plan.writes_status) state.memory.status_due = now + rest_after_status(plan);
  carry_out(name, state, plan);
  state.alarm.set(clock_, plan.wake_at, marks_.operations, name);
}

// Pods change all the time, so the more nodes there are to check again, the less often they are.
void OperationDriver::note_misfits(State& state, operations::OperationPlan& plan) {
  if (!plan.choice.misfits.empty()) {
    state.misfits.merge(plan.choice.misfits);
    state.misfits_expire = clock_.now() + 10s + 100ms * std::ssize(state.misfits);
  }
  keep_earliest(plan.wake_at, state.misfits_expire);
}

void OperationDriver::carry_out(const std::string& name, State& state,
                                const operations::OperationPlan& plan) {
  if (plan.actions.empty()) {
    if (!state.writes.error().empty()) marks_.operations.mark(name);
    return state.writes.note({}, clock_.now());
  }
  state.outcome = {};
  const auto done = [this, name, &state](const Result<>& outcome) {
    if (!outcome) state.outcome = outcome;
    if (--state.in_flight > 0) return;
    state.writes.note(state.outcome, clock_.now());
    marks_.operations.mark(name);
  };
  const auto perform = [this, &state, done, actions = plan.actions] {
    state.in_flight += actions.size();
    for (const auto& action : actions) executor_.perform(action, done);
  };
  const auto creates = [](const auto& action) {
    return std::holds_alternative<planner::CreateObject>(action);
  };
  if (std::ranges::none_of(plan.actions, creates)) return perform();

  // A deleted Operation's tasks can be seen to go before it is. Made again, they would repeat their commands.
  state.in_flight = 1;
  const std::string uid = fleet_.cluster.operations.get(name)->uid;
  executor_.read(operation_objects, {name}, [this, name, uid, perform, done](const Result<>& outcome) {
    const auto* operation = fleet_.cluster.operations.get(name);
    if (outcome && operation != nullptr && operation->uid == uid && !operation->deleting) perform();
    done(outcome);
  });
}

}  // namespace refit::engine
