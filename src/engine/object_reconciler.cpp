#include "base/sets.hpp"
#include "engine/manager.hpp"

namespace refit::engine {

ObjectReconciler::ObjectReconciler(Manager& manager, Controller& controller, Priority priority)
    : manager_(manager),
      controller_(controller),
      keys_(manager.queue.make(priority, [this](const auto& key) { reconcile(key); })) {
  keys_.may_run = [this] { return !rest_; };
  keys_.is_slow = priority == Priority::Objects;  // A pick may check the fit of many nodes.
  manager.reconcilers.push_back(this);
}

void ObjectReconciler::reconcile(const std::string& key) {
  auto& state = states_[key];
  if (state.in_flight > 0) return;  // It is queued again when they are done.
  const auto known = undrainable_.find(key);
  auto input = manager_.input(known == undrainable_.end() ? nullptr : &known->second);
  input.status_due = state.status_due;
  input.write_error = state.others.error();
  auto found = controller_.reconcile(key, input);
  const bool is_gone = !found;
  auto plan = std::move(found).value_or(ObjectPlan{});
  keep_choice(key, plan);
  if (is_gone) return void(states_.erase(key));
  send_status(key, state, plan);
  send_others(key, state, plan);
  state.alarm.set(manager_.clock, plan.wake_at, keys_, key);
  rest_after_round(plan.rest);
}

void ObjectReconciler::keep_choice(const std::string& key, ObjectPlan& plan) {
  auto& [picked, yielding, queues, refused, undrainable, cut_short, wake_at] = plan.choice;
  for (const auto& node : yielding) manager_.nodes.ask_to_yield(node);
  keep_earliest(plan.wake_at, wake_at);
  set_membership(refusing_, key, !refused.empty());
  if (cut_short) plan.wake_at = manager_.clock.now();
  for (const auto& queue : queues) keep_earliest(plan.wake_at, queue.wait.until);
  if (!undrainable.empty()) undrainable_[key].merge(undrainable);
  if (planner::replace_entry(queues_, key, queues.empty() ? std::nullopt : std::optional(std::move(queues))))
    manager_.policies.requeue();
}

void ObjectReconciler::send_status(const std::string& key, State& state, ObjectPlan& plan) {
  const bool sends = plan.status && state.status.over(manager_.clock.now());
  if (plan.status_due && (sends || !plan.status)) state.status_due = *plan.status_due;
  if (plan.status && !sends) keep_earliest(plan.wake_at, state.status.retry_at());
  if (!sends) return plan.after_status(false);
  ++state.in_flight;
  manager_.executor.perform(
      std::move(*plan.status),
      [this, key, &state, after = std::move(plan.after_status)](const Result<>& outcome) {
        state.status.note(outcome, manager_.clock.now());
        if (!outcome) state.status_due = {};
        after(!outcome);
        if (--state.in_flight == 0) keys_.add(key);
      });
}

void ObjectReconciler::send_others(const std::string& key, State& state, ObjectPlan& plan) {
  const auto now = manager_.clock.now();
  if (plan.actions.empty() && !plan.request) {
    // An error stands until the status has told of it.
    if (!plan.status && !state.others.error().empty()) keys_.add(key);
    if (!plan.status) state.others.note({}, now);
    return;
  }
  if (!state.others.over(now)) return keep_earliest(plan.wake_at, state.others.retry_at());
  ++state.in_flight;
  const Done done = [this, key, &state](const Result<>& outcome) {
    state.others.note(outcome, manager_.clock.now());
    if (--state.in_flight == 0) keys_.add(key);
  };
  plan.request ? plan.request(done) : manager_.executor.perform_all(plan.actions, done);
}

// The objects rest together, so that the oldest keeps its first call on the gate.
void ObjectReconciler::rest_after_round(Duration rest) {
  left_in_round_ = left_in_round_ == 0 ? keys_.size() : std::min(left_in_round_ - 1, keys_.size());
  if (left_in_round_ > 0 || rest == 0ms) return;
  rest_ = manager_.clock.after(rest, [this] {
    manager_.queue.wake();
    rest_.reset();
  });
}

void ObjectReconciler::line_changed() {
  if (!refusing_.empty() || !manager_.gate.ledger.waiting().empty()) controller_.requeue();
}

// Pods change all the time, so the more nodes there are to check again, the less often they are.
void ObjectReconciler::room_changed() {
  if (recheck_ || undrainable_.empty()) return;
  std::int64_t count = 0;
  for (const auto& item : undrainable_) count += std::ssize(item.second);
  recheck_ = manager_.clock.after(2s + 100ms * count, [this] {
    undrainable_.clear();
    controller_.requeue();
    recheck_.reset();
  });
}

}  // namespace refit::engine
