#include <algorithm>

#include "planner/gate/cordon.hpp"
#include "planner/gate/gate_pass.hpp"
#include "planner/gate/losses.hpp"
#include "planner/gate/room.hpp"

namespace refit::gate {
namespace {

Wait own_limit_exceeded(const HoldRequest& request) {
  return {Reason::BudgetUsed, fmt::format("more nodes are held than {} allows", request.id.text())};
}

std::optional<Wait> check_pods(GatePass& gate, const HoldRequest& request) {
  constexpr Duration recheck = 10s;
  auto& pass = gate.pass;
  const auto removal = request.foreseen.value_or(Removal{request.evicted, request.options});
  // What is urgent gets its cordon. Its drain then waits for the pod.
  auto wait =
      request.urgent ? std::nullopt : irreplaceable_pod(pass.cluster, gate.ledger, pass.stored, removal);
  const auto check = fit_check_of(gate.ledger, gate.standing);
  if (!wait && check != model::FitCheck::Ignore) {
    wait = lack_of_room(pass.cluster, gate.ledger, pass.stored, {}, removal.only);
    if (wait && (check != model::FitCheck::Require || request.by_hand)) {
      pass.warn(request.id, name_of(wait->reason), wait->cause);
      return std::nullopt;
    }
  }
  if (wait) keep_earliest(pass.wake_at, pass.now + recheck);
  return wait;
}

}  // namespace

std::optional<Wait> refusal(const GatePass& gate, std::string_view group) {
  if (gate.unreadable) return gate.unreadable;
  const auto& hold = gate.hold;
  if (auto wait = work_of_neighbour(gate.pass.stored, gate.open() ? &*hold : nullptr); wait || !hold)
    return wait;
  if (const auto* given_up = hold->in<model::GivenUp>();
      given_up != nullptr && gate.pass.now < given_up->retry_at)
    return Wait{Reason::DrainGivenUp, hold->waiting ? hold->waiting->cause : "", given_up->retry_at};
  if (const auto* yielded = hold->in<model::Yielded>();
      yielded != nullptr && gate.pass.now < yielded->retry_at)
    return Wait{Reason::Yielded, "the node has given its share to one with nothing to wait for",
                yielded->retry_at};
  if (hold->reserves()) return reserved_wait(gate);
  if (hold->in<model::Releasing>() != nullptr && hold->waits_for(Reason::ReleaseCommands))
    return hold->waiting;
  for (const auto& holder : hold->holders) {
    const auto* request = holder.done ? nullptr : gate.request_of(holder.id);
    if (request == nullptr || request->intent == Intent::Disabled || request->is_in(group)) continue;
    if (request->by_hand) return Wait{Reason::TurnTaken, holder.id.text() + " has the node"};
    if (is_stuck(gate, holder))
      return Wait{Reason::TurnTaken, holder.id.text() + " has the node, and has failed or is paused"};
  }
  return std::nullopt;
}

std::optional<Wait> judge(GatePass& gate, const HoldRequest& request) {
  auto admission = gate.rules();
  // The node may count by a grant that failed, or as it soaks. But the fleet may have changed since.
  const auto standing = gate.open() ? gate.standing : admission.take_back(gate.standing);
  const bool is_guest = request.lender && gate.holds(*request.lender);
  auto wait = request.by_hand || is_guest ? gate.unreadable : refusal(gate, request.group);
  if (!wait) wait = request.urgent ? admission.ask_control_plane(standing) : admission.ask(standing);
  if (!wait) wait = request.own_limit;
  if (!wait && !gate.open() && request.over_limit) wait = own_limit_exceeded(request);
  if (!wait && (request.mode != model::HoldMode::Cordon || request.foreseen))
    wait = check_pods(gate, request);
  return wait;
}

// This is the fence that a Lease is not. The write that grants a hold touches nothing, and the first that
// does comes only once the hold, as stored, fits beside all the others. So of two leaders' grants of the last
// share, however late either lands, at most one is used.
std::optional<Wait> judge_again(const GatePass& gate, const HoldRequest& request) {
  auto admission = gate.rules();
  const auto unheld = admission.take_back(gate.standing);
  if (std::ranges::any_of(gate.requests,
                          [&](const HoldRequest& each) { return each.urgent && gate.holds(each.id); }))
    return admission.ask_control_plane(unheld);
  if (auto wait = admission.ask_room(unheld)) return wait;
  return request.over_limit ? std::optional(own_limit_exceeded(request)) : std::nullopt;
}

}  // namespace refit::gate
