#include <algorithm>

#include "planner/gate/gate_pass.hpp"

namespace refit::gate {
namespace {

// `request` is null if its object has nothing more to say.
bool lets_go(const Holder& holder, const HoldRequest* request) {
  switch (request == nullptr ? Intent::Considering : request->intent) {
    case Intent::Considering: return true;
    case Intent::Working:
    case Intent::Failed: return false;
    case Intent::Paused:
    case Intent::Disabled: return !holder.disturbed;
    case Intent::Leaving:
    case Intent::Abandoning: return !holder.disturbed || !(request->busy || request->retrying);
  }
  std::unreachable();
}

// Whoever has yet to disturb the node lets go.
void obey_stops(GatePass& gate) {
  for (auto& holder : gate.hold->holders) {
    if (holder.done || holder.disturbed || gate.request_of(holder.id)->urgent) continue;
    for (const auto* policy : gate.policies) {
      for (const auto& blackout : policy->schedule.blackouts) std::ignore = gate.pass.reached(blackout.from);
    }
    const auto stop = gate.rules().ask_stop(gate.standing);
    if (!stop) return;
    gate.pass.warn(holder.id, "GrantWithdrawn", "it is given back before the work began, as " + stop->cause);
    holder.done = true;
    holder.evicting_since.reset();
  }
}

}  // namespace

bool is_stuck(const GatePass& gate, const Holder& holder) {
  const auto intent = gate.request_of(holder.id)->intent;
  return intent == Intent::Failed || intent == Intent::Paused || intent == Intent::Disabled ||
         (holder.evicting_since && gate.hold->waits_for(Reason::DrainTimeout));
}

void let_holders_go(GatePass& gate) {
  auto& holders = gate.hold->holders;
  for (auto& holder : holders) {
    const auto* request = gate.request_of(holder.id);
    if (holder.done || !lets_go(holder, request)) continue;
    holder.done = true;
    holder.evicting_since.reset();
    if (holder.disturbed && request != nullptr && request->intent == Intent::Abandoning)
      hand_cordon_to_admin(gate, holder);
  }
  obey_stops(gate);
  // The last holders stay on the record until the release, so that it says whose share the node takes.
  if (!std::ranges::all_of(holders, &Holder::done))
    std::erase_if(holders, [](const Holder& each) { return each.done; });
}

void order_turns(GatePass& gate) {
  auto& all = gate.hold->holders;
  const auto request_of = [&](const Holder& each) -> const auto& { return *gate.request_of(each.id); };
  const auto& first = request_of(all.front());
  auto next = std::ranges::find_if(
      all, [&](const Holder& each) { return request_of(each).lender == first.id && !is_stuck(gate, each); });
  if (next == all.end() && !first.busy && is_stuck(gate, all.front())) {
    next = std::ranges::find(all, true, [&](const Holder& each) { return request_of(each).by_hand; });
    if (next == all.end() && first.intent == Intent::Disabled)
      next = std::ranges::find_if(
          all, [&](const Holder& each) { return request_of(each).intent != Intent::Disabled; });
  }
  if (next == all.end() && !first.busy) {
    next = std::ranges::find_if(all, [&](const Holder& each) {
      return request_of(each).leads_group && request_of(each).is_in(first.group);
    });
  }
  if (next == all.end() || next == all.begin()) return;
  all.front().evicting_since.reset();
  std::rotate(all.begin(), next, next + 1);
}

}  // namespace refit::gate
