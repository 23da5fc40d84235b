#include <algorithm>

#include "planner/gate/admission.hpp"
#include "planner/gate/cordon.hpp"
#include "planner/gate/losses.hpp"
#include "planner/gate/stayers.hpp"
#include "planner/gate/unmounts.hpp"
#include "planner/gate/visit.hpp"
#include "planner/standbys/node_part.hpp"

namespace refit::gate {

using model::Holder;
using model::HolderId;

namespace {

// How long drains must have been refused before they are taken to be blocking each other.
constexpr Duration deadlock_patience = 5min;

// Read from the record alone, so that all the nodes of a deadlock agree on which of them must yield.
bool can_be_given_up(const model::Hold& hold) {
  return !hold.disturbed && std::ranges::none_of(hold.holders, [](const Holder& holder) {
    return holder.id.kind == model::NodeHold::kind;
  });
}

}  // namespace

void Visit::clear_node(Holder& holder, const Want& want) {
  // One that is on its way out starts nothing more, so it needs no pod moved.
  if (want.stance == Stance::Leaving || want.stance == Stance::Abandoning)
    return note_wait(holder.id, std::nullopt);
  holder.mode = want.mode;
  // Nor is the node given back meanwhile: the other tool found it cordoned, and would leave it so.
  if (const auto wait = want.by_hand ? std::nullopt : work_of_neighbour(pass_.stored, hold())) {
    holder.evicting_since.reset();
    return note_wait(holder.id, wait);
  }
  auto drain = look_at_pods(holder, want);
  const auto standstill = reason_to_touch_nothing(holder, want, drain);

  // A record with no wait in it is that of a grant which nobody has yet seen stored.
  if (!hold_->disturbed && !hold_->evicting && (!standstill || hold_->waiting_reason.empty())) {
    if (const auto wait = judge_again(want)) return withdraw(HolderId(holder.id), *wait);
  }
  if (standstill) {
    holder.evicting_since.reset();
    if (standstill->reason == Reason::ProtectedPods) answers_[holder.id].obstacles = drain.obstacles();
    std::ignore = wait_or_give_up(holder, *standstill);
  } else if (holder.mode == model::HoldMode::Cordon || drain.clear()) {
    holder.evicting_since.reset();
    const auto wait = await_quiet(holder);
    answers_[holder.id].cleared = !wait;
    note_wait(holder.id, wait);
  } else {
    drain_node(holder, want, drain);
  }
}

// From then on, all that is on the node or relies on it is best served by the work's end.
bool Visit::has_gone_down_for(const Holder& holder) const {
  return holder.disturbed && (want_of(holder.id)->by_hand || pass_.stored.boot_id != holder.boot_id);
}

Drain Visit::look_at_pods(const Holder& holder, const Want& want) {
  Drain drain(pass_, want.options, want.evicted, policies_, hold_->since);
  if (holder.mode != model::HoldMode::Drain) return drain;
  note_volumes(pass_.cluster, drain.to_move(), *hold_);
  if (has_gone_down_for(holder)) return drain;
  auto stayers = want.options.disable_eviction
                     ? std::vector<Obstacle>()
                     : guarded_stayers(pass_.cluster, ledger_, pass_.stored, *hold_);
  const auto unfinished = staying_to_completion(pass_.cluster, pass_.stored, hold_->since);
  for (const auto* pod : unfinished) {
    if (auto loss = loss_of(pass_.cluster, *pod, unfinished, want.options, policies_); !loss.empty())
      stayers.push_back({pod->key(), Reason::UnmanagedPod, std::move(loss)});
  }
  if (!stayers.empty()) pass_.waits_for_fleet = true;
  drain.await_too(std::move(stayers));
  return drain;
}

std::optional<Wait> Visit::reason_to_touch_nothing(const Holder& holder, const Want& want,
                                                   const Drain& drain) {
  const bool only_cordons = holder.mode == model::HoldMode::Cordon;
  if (drain.waits_for_protected_pods() && (!only_cordons || (want.foreseen && !holder.disturbed)))
    return drain.wait();
  // A node that has emptied by itself goes on at any hour, or long jobs would starve it.
  if (only_cordons || holder.disturbed || hold_->evicting || want.urgent || !drain.has_evictions())
    return std::nullopt;
  auto wait = Admission(pass_.cluster, ledger_, pass_.now).ask_window(standing());
  if (wait) keep_earliest(pass_.wake_at, wait->until);
  return wait;
}

// This is the fence that a Lease is not. The write that grants a hold touches nothing, and the first that
// does comes only once the hold, as stored, fits beside all the others. So of two leaders' grants of the last
// share, however late either lands, at most one is used.
std::optional<Wait> Visit::judge_again(const Want& want) const {
  Admission admission(pass_.cluster, ledger_, pass_.now);
  const auto unheld = admission.take_back(standing());
  if (std::ranges::any_of(wants_, [&](const Want& each) { return each.urgent && holds(each.id); }))
    return admission.ask_control_plane(unheld);
  if (auto wait = admission.ask_room(unheld)) return wait;
  return want.over_limit ? std::optional(own_limit_exceeded(want)) : std::nullopt;
}

void Visit::withdraw(const HolderId& id, const Wait& wait) {
  pass_.warn(id, "GrantWithdrawn", "it is given back untouched, as " + wait.cause);
  for (auto& holder : hold_->holders) holder.done = true;
  lift_cordon();
  hold_->released = this_second();
  answers_.clear();
  release();
}

// What is left to wait for on a node whose pods are gone.
std::optional<Wait> Visit::await_quiet(const Holder& holder) {
  // A peer may have fallen ill since the drain began.
  if (!standing().control_plane.empty() && !has_gone_down_for(holder)) {
    pass_.waits_for_fleet = true;
    if (auto wait = Admission(pass_.cluster, ledger_, pass_.now).ask_control_plane(standing())) return wait;
  }
  // On a silent node, nothing would ever be seen to stop.
  if (pass_.stored.readiness == model::Readiness::Silent) return std::nullopt;
  if (auto wait = await_unmounts(pass_, holder.id, *hold_)) return wait;
  for (const auto& other : hold_->holders) {
    const auto* want = want_of(other.id);
    if (other.id != holder.id && other.disturbed && want != nullptr && (want->busy || want->retrying))
      return Wait{Reason::AwaitingTurn, "a step of " + other.id.text() + " has yet to stop"};
  }
  return std::nullopt;
}

void Visit::drain_node(Holder& holder, const Want& want, Drain& drain) {
  if (const auto standby = prepare_standbys(holder, drain.to_move())) return note_wait(holder.id, standby);
  note_workloads(pass_, policies_, drain.to_move(), *hold_);
  hold_->evicting = hold_->evicting || drain.has_evictions();
  if (!holder.evicting_since) holder.evicting_since = this_second();

  auto& answer = answers_[holder.id];
  const auto timeout = want.options.timeout;
  const bool overdue = timeout && pass_.reached(*holder.evicting_since + *timeout);
  answer.obstacles = drain.obstacles();
  // The pod's Job may be only late in coming to the cache.
  if (answer.obstacles.front().reason == Reason::UnmanagedPod) pass_.waits_for_fleet = true;
  answer.timed_out =
      overdue && (hold_->waiting_reason == model::name_of(Reason::DrainTimeout) || pass_.freshly_read());
  auto wait = drain.wait();
  if (answer.timed_out) {
    wait = {Reason::DrainTimeout, fmt::format("no more is evicted after {}, and {} remains",
                                              format_duration(*timeout), drain.obstacles().front().pod)};
  }
  if (wait_or_give_up(holder, std::move(wait)) && !overdue) drain.evict();
}

// The holder's own timeout has not begun meanwhile. Of a policy's, half is left for the drain.
std::optional<Wait> Visit::prepare_standbys(const Holder& holder, const Pods& leaving) {
  auto claims = standbys::served_claims(pass_.cluster, leaving);
  if (claims.empty()) return std::nullopt;
  hold_->standbys = {last_preparation_ ? last_preparation_->since : this_second(), std::move(claims)};
  if (holder.evicting_since) return std::nullopt;
  auto latest = Instant::max();
  for (const auto* policy : policies_) {
    if (policy->drain_timeout) latest = std::min<Instant>(latest, hold_->since + *policy->drain_timeout / 2);
  }
  return standbys::await_standbys(pass_, ledger_.held(), *hold_->standbys, latest);
}

void Visit::restart_drain() {
  turn()->evicting_since.reset();
  if (hold_->standbys) hold_->standbys->since = this_second();
}

// Returns whether the drain is to go on.
bool Visit::wait_or_give_up(const Holder& holder, Wait wait) {
  // The drain that stays must have time to finish before its own timeout.
  const auto timeout = want_of(holder.id)->options.timeout;
  const auto patience = timeout ? std::min(*timeout / 2, deadlock_patience) : deadlock_patience;
  bool gives_up = wait.reason == Reason::PodDisruptionBudget &&
                  pass_.reached(*holder.evicting_since + patience) &&
                  is_newest_of_deadlocked_drains(patience);
  if (gives_up) wait.cause = "drains are blocking each other, and " + wait.cause;
  for (const auto* policy : policies_) {
    if (!policy->drain_timeout || !pass_.reached(hold_->since + *policy->drain_timeout)) continue;
    gives_up = gives_up || policy->give_up;
    if (wait.reason == Reason::DrainOverdue || wait.reason == Reason::DrainTimeout) continue;
    wait = {Reason::DrainOverdue,
            fmt::format("the {} that MaintenancePolicy {} allows have passed, and {}",
                        format_duration(*policy->drain_timeout), policy->name, wait.cause)};
  }
  gives_up = gives_up && can_be_given_up(*hold_);
  if (gives_up && pass_.freshly_read()) {
    give_up(HolderId(holder.id), wait);
  } else {
    note_wait(holder.id, wait);
  }
  return !gives_up;
}

bool Visit::is_newest_of_deadlocked_drains(Duration patience) const {
  if (!starved_by_pending_pod(pass_.cluster, pass_.stored)) return false;
  bool has_company = false;
  for (const auto& name : ledger_.held()) {
    const auto& node = *pass_.cluster.nodes.get(name);
    const auto other = model::Hold::readable(node.annotations);
    if (name == pass_.stored.name || !other || other->holders.empty()) continue;
    const auto& first = other->holders.front();
    if (!first.evicting_since || pass_.now < *first.evicting_since + patience) continue;
    if (!starved_by_pending_pod(pass_.cluster, node)) continue;
    if (can_be_given_up(*other) && std::tie(other->since, name) > std::tie(hold_->since, pass_.stored.name))
      return false;
    has_company = true;
  }
  return has_company;
}

void Visit::give_up(const HolderId& id, const Wait& wait) {
  lift_cordon();
  Duration delay = pass_.now - hold_->since;
  // Drains that block each other time out together, and would for ever be tried again together.
  if (starved_by_pending_pod(pass_.cluster, pass_.stored)) {
    const auto luck = std::hash<std::string>()(pass_.stored.name + format_time(hold_->since));
    delay += delay * static_cast<int>(luck % 100) / 50;
  }
  const auto retry_at = std::chrono::ceil<std::chrono::seconds>(pass_.now + delay);
  hold_ = model::Hold{.since = hold_->since, .retry_at = retry_at};
  answers_.clear();
  note_wait(id, Wait{Reason::DrainGivenUp,
                     fmt::format("the drain was given up until {}: {}", format_time(retry_at), wait.cause),
                     retry_at});
}

}  // namespace refit::gate
