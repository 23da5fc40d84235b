#include "planner/gate/visit.hpp"

#include <algorithm>

#include "planner/gate/admission.hpp"
#include "planner/gate/room.hpp"
#include "planner/standbys/node_part.hpp"

namespace refit::gate {
namespace {

using model::Holder;
using model::HolderId;

// How long drains must have been refused before they are taken to be blocking each other.
constexpr Duration deadlock_patience = 5min;
// A hold's first conditions usually find a patch to ride on within this time.
constexpr Duration conditions_delay = 2s;

constexpr Duration fit_recheck = 10s;

// Read from the record alone, so that all the nodes of a deadlock agree on which of them must yield.
bool can_be_given_up(const model::Hold& hold) {
  return !hold.disturbed && std::ranges::none_of(hold.holders, [](const Holder& holder) {
    return holder.id.kind == model::NodeHold::kind;
  });
}

// Records hold whole seconds, and a plan must not change just because it was stored.
Instant whole_seconds(Instant time) { return std::chrono::floor<std::chrono::seconds>(time); }

}  // namespace

Visit::Visit(planner::NodePass& pass, const Ledger& ledger)
    : pass_(pass), ledger_(ledger), policies_(ledger.policies_of(pass.stored.name)) {
  if (auto hold = hold_on(pass.cluster, pass.stored, whole_seconds(pass.now))) {
    hold_ = std::move(*hold);
  } else {
    unreadable_ = Wait{Reason::UnreadableHold, hold.error().message};
  }
}

std::vector<HolderId> Visit::holders() const {
  std::vector<HolderId> ids;
  if (!hold_) return ids;
  for (const auto& holder : hold_->holders) {
    if (!holder.done) ids.push_back(holder.id);
  }
  return ids;
}

bool Visit::holds(const HolderId& id) const { return std::ranges::count(holders(), id) > 0; }

bool Visit::lists(const HolderId& id) const {
  return hold_ && std::ranges::count(hold_->holders, id, &Holder::id) > 0;
}

bool Visit::lists_a_skyhook() const { return hold_ && std::ranges::any_of(hold_->holders, of_skyhook); }

const std::string& Visit::recorded_cause(const Wait& wait) const {
  const bool is_recorded =
      wait.reason == Reason::PodsTerminating && hold_ && hold_->waiting_reason == model::name_of(wait.reason);
  return is_recorded ? hold_->waiting_for : wait.cause;
}

const Want* Visit::want_of(const HolderId& id) const {
  const auto found = std::ranges::find(wants_, id, &Want::id);
  return found == wants_.end() ? nullptr : &*found;
}

Holder* Visit::turn() {
  return hold_ && !hold_->holders.empty() && !hold_->holders.front().done ? &hold_->holders.front() : nullptr;
}

bool Visit::stuck(const Holder& holder) const {
  const auto stance = want_of(holder.id)->stance;
  return stance == Stance::Failed || stance == Stance::Paused || stance == Stance::Disabled ||
         (holder.evicting_since && hold_->waiting_reason == model::name_of(Reason::DrainTimeout));
}

void Visit::decide(std::vector<Want> wants) {
  wants_ = std::move(wants);
  if (hold_) {
    last_preparation_ = std::exchange(hold_->standbys, std::nullopt);
    let_holders_go();
  }
  if (granted_in_error()) {
    warn(hold_->holders.front().id, "GrantWithdrawn",
         "its hold was over the budget, and is withdrawn until there is room");
    lift_cordon();
    hold_.reset();
    return;
  }
  std::ranges::stable_partition(wants_, &Want::by_hand);
  for (const auto& want : wants_) {
    if (want.stance == Stance::Working && !holds(want.id)) admit(want);
  }
  if (!hold_) return;
  if (turn() == nullptr) {
    release();
    return;
  }
  order_turns();
  keep_cordon();
  auto& first = *turn();
  for (const auto& id : holders()) {
    if (id != first.id) answers_[id].wait = Wait{Reason::AwaitingTurn, first.id.text() + " has the turn"};
  }
  clear_node(first, *want_of(first.id));
}

// A Lease cannot fence, so two leaders can each have given out the last share. It is judged even if its
// holder has gone, or other work would join it at no cost.
bool Visit::granted_in_error() const {
  const auto grant = pass_.memory.grant;
  if (grant == planner::Grant::Checked || !open() || hold_->holders.empty() ||
      !pass_.stored.annotations.contains(model::own::hold)) {
    return false;
  }
  // A grant on an empty node begins its first step in the same patch, but that step has no pod yet. Pods that
  // need no hold may be running there, and prove nothing.
  const auto runs_command = [&](const model::Pod* pod) {
    const auto uid_of = [](const Holder& each) { return each.id.uid; };
    return planner::is_command_pod(pass_.cluster, *pod) && pod->created >= hold_->since &&
           std::ranges::count(hold_->holders, pod->command->operation_uid, uid_of) > 0;
  };
  const auto interrupts = [](const planner::Run& run) {
    return run.step->label && model::is_interrupt(run.step->label->stage) && !run.step->succeeded() &&
           !run.dormant();
  };
  if (hold_->disturbed &&
      (grant != planner::Grant::Unexpected || std::ranges::any_of(pass_.pods(), runs_command) ||
       std::ranges::any_of(pass_.runs, interrupts)))
    return false;

  const Admission admission(pass_.cluster, ledger_, pass_.now);
  const auto& standing = ledger_.standing(pass_.stored.name);
  const auto ids = holders();
  const auto* want = ids.empty() ? nullptr : want_of(ids.front());
  const bool over_limit = want != nullptr ? want->over_limit : std::ranges::any_of(wants_, &Want::over_limit);
  const bool cost_a_share = hold_->was_ready && !hold_->foreign_cordon;
  return over_limit || admission.shares_control_plane(standing) ||
         ((want == nullptr || !want->urgent) && admission.exceeds_policies(standing, cost_a_share));
}

void Visit::let_holders_go() {
  for (auto& holder : hold_->holders) {
    if (holder.done) continue;
    const auto* want = want_of(holder.id);
    switch (want == nullptr ? Stance::Considering : want->stance) {
      case Stance::Considering: holder.done = true; break;
      case Stance::Working:
      case Stance::Failed: break;
      case Stance::Paused:
      case Stance::Disabled: holder.done = !holder.disturbed; break;
      case Stance::Leaving:
      case Stance::Abandoning:
        holder.done = !(want->busy || want->retrying) || !holder.disturbed;
        if (holder.done && holder.disturbed && want->stance == Stance::Abandoning)
          hand_cordon_to_admin(holder);
    }
    if (holder.done) holder.evicting_since.reset();
  }
  // The last holders stay on the record until the release, so that it says whose share the node takes.
  if (!holders().empty()) std::erase_if(hold_->holders, [](const Holder& holder) { return holder.done; });
}

void Visit::hand_cordon_to_admin(const Holder& holder) {
  hold_->foreign_cordon = true;
  warn(holder.id, "CordonLeft",
       "it was told to leave the node part-way, which stays cordoned until you uncordon it");
  // Under another holder the cordon can become Refit's again.
  if (!holders().empty()) return;
  // The node stays out of service, so there is nothing for the release checks to protect.
  hold_->was_ready = false;
  hold_->disturbed = false;
  hold_->workloads.clear();
}

std::optional<Wait> Visit::refusal() const {
  if (unreadable_) return unreadable_;
  if (!hold_) return std::nullopt;
  if (hold_->retry_at && pass_.now < *hold_->retry_at) {
    return Wait{Reason::DrainGivenUp, hold_->waiting_for, hold_->retry_at};
  }
  for (const auto& holder : hold_->holders) {
    const auto* want = holder.done ? nullptr : want_of(holder.id);
    if (want == nullptr || want->stance == Stance::Disabled) continue;
    if (want->by_hand) return Wait{Reason::TurnTaken, holder.id.text() + " has the node"};
    if (stuck(holder))
      return Wait{Reason::TurnTaken, holder.id.text() + " has the node, and has failed or is paused"};
  }
  return std::nullopt;
}

void Visit::admit(const Want& want) {
  Admission admission(pass_.cluster, ledger_, pass_.now);
  auto standing = ledger_.standing(pass_.stored.name);
  // A grant that failed still counts, as it may yet be stored, but the fleet may have changed since.
  if (!hold_ || hold_->retry_at) standing = admission.take_back(std::move(standing));
  auto wait = want.by_hand ? unreadable_ : refusal();
  if (!wait) wait = want.urgent ? admission.ask_control_plane(standing) : admission.ask(standing);
  if (!wait) wait = want.own_limit;
  if (!wait && (want.mode != model::HoldMode::Cordon || want.drains_later)) wait = check_room(want);
  if (wait) {
    pass_.waits_for_fleet = true;
    keep_earliest(pass_.wake_at, wait->until);
    answers_[want.id].wait = std::move(wait);
    return;
  }
  if (!open()) begin_hold(want);
  std::erase_if(hold_->holders, [](const Holder& holder) { return holder.done; });
  hold_->holders.push_back({.id = want.id, .mode = want.mode, .since = whole_seconds(pass_.now)});
  hold_->finished.reset();
  for (const auto& name : want.daemon_sets) {
    if (std::ranges::count(hold_->daemon_sets, name) == 0) hold_->daemon_sets.push_back(name);
  }
  note_daemon_pods(pass_, policies_, *hold_);
}

std::optional<Wait> Visit::check_room(const Want& want) {
  const auto check = fit_check_of(ledger_, ledger_.standing(pass_.stored.name));
  if (check == model::FitCheck::Ignore) return std::nullopt;
  auto wait =
      lack_of_room(pass_.cluster, ledger_, pass_.stored, {}, want.drains_later ? PodFilter() : want.evicted);
  if (!wait) return std::nullopt;
  if (check == model::FitCheck::Require && !want.by_hand) {
    keep_earliest(pass_.wake_at, pass_.now + fit_recheck);
    return wait;
  }
  warn(want.id, std::string(model::name_of(wait->reason)), wait->cause);
  return std::nullopt;
}

void Visit::begin_hold(const Want& want) {
  auto& node = pass_.node;
  // A hold that was only soaking passes on what it still awaits.
  const auto soak_until = hold_ ? end_of_soak(policies_, *hold_, pass_.now) : std::nullopt;
  auto workloads = hold_ ? hold_->workloads : decltype(hold_->workloads){};
  hold_ = model::Hold{.since = whole_seconds(pass_.now),
                      .foreign_cordon = node.unschedulable,
                      .was_ready = node.ready(),
                      .uncounted = ledger_.standing(node.name).uncounted,
                      .boot_id = node.boot_id,
                      .workloads = std::move(workloads),
                      .soak_until = soak_until};
  node.unschedulable = true;
  for (const auto key : model::autoscaler_annotations) {
    auto& value = node.annotations[std::string(key)];
    if (value != "true") hold_->undo.emplace(key, std::exchange(value, "true"));
  }
  if (node.control_plane() && ledger_.control_plane().size() < 3) {
    warn(want.id, "ControlPlaneAtRisk",
         "the cluster has fewer than three control-plane nodes, so its API may go away for a while");
  }
}

void Visit::order_turns() {
  auto& all = hold_->holders;
  const auto& first = *want_of(all.front().id);
  if (first.busy || !stuck(all.front())) return;
  auto next = std::ranges::find_if(all, [&](const Holder& each) { return want_of(each.id)->by_hand; });
  if (next == all.end() && first.stance == Stance::Disabled) {
    next = std::ranges::find_if(
        all, [&](const Holder& each) { return want_of(each.id)->stance != Stance::Disabled; });
  }
  if (next == all.end() || next == all.begin()) return;
  all.front().evicting_since.reset();
  std::rotate(all.begin(), next, next + 1);
}

void Visit::keep_cordon() {
  if (pass_.node.unschedulable) return;
  pass_.node.unschedulable = true;
  hold_->foreign_cordon = false;
  hold_->since = whole_seconds(pass_.now);
  warn(turn()->id, "Uncordoned",
       "someone uncordoned the node in the middle of the work, so it is cordoned again");
}

void Visit::clear_node(Holder& holder, const Want& want) {
  auto& answer = answers_[holder.id];
  // One that is on its way out starts nothing more, so it needs no pod moved.
  if (want.stance == Stance::Leaving || want.stance == Stance::Abandoning) {
    note_wait(holder.id, std::nullopt);
    return;
  }
  holder.mode = want.mode;
  Drain drain(pass_, want.options, want.evicted, policies_, hold_->since);
  answer.cleared = holder.mode == model::HoldMode::Cordon || drain.clear();
  if (answer.cleared || drain.waits_for_protected_pods()) holder.evicting_since.reset();
  if (answer.cleared) {
    const auto last = std::ranges::find_if(wants_, [&](const Want& other) {
      return std::ranges::any_of(hold_->holders,
                                 [&](const Holder& each) {
                                   return each.id == other.id && each.id != holder.id && each.disturbed;
                                 }) &&
             (other.busy || other.retrying);
    });
    // On a silent node it would never be seen to stop.
    answer.cleared = last == wants_.end() || pass_.stored.readiness == model::Readiness::Silent;
    note_wait(holder.id, answer.cleared
                             ? std::nullopt
                             : std::optional(Wait{Reason::AwaitingTurn,
                                                  "a step of " + last->id.text() + " has yet to stop"}));
    return;
  }

  auto wait = drain.wait();
  bool overdue = false;
  if (!drain.waits_for_protected_pods()) {
    if (const auto standby = prepare_standbys(holder, drain.to_move())) return note_wait(holder.id, standby);
    note_workloads(pass_, policies_, drain.to_move(), *hold_);
    if (!holder.evicting_since) holder.evicting_since = whole_seconds(pass_.now);
    const auto timeout = want.options.timeout;
    overdue = timeout && pass_.reached(*holder.evicting_since + *timeout);
    answer.timed_out =
        overdue && (hold_->waiting_reason == model::name_of(Reason::DrainTimeout) || pass_.freshly_read());
    if (answer.timed_out) {
      wait = {Reason::DrainTimeout, fmt::format("no more is evicted after {}, and {} remains",
                                                format_duration(*timeout), drain.obstacles().front().pod)};
    }
  }
  if (should_give_up(holder, wait)) {
    give_up(HolderId(holder.id), wait);
    return;
  }
  if (!overdue) drain.evict();
  answer.obstacles = drain.obstacles();
  note_wait(holder.id, wait);
}

// The holder's own timeout has not begun meanwhile. Of a policy's, half is left for the drain.
std::optional<Wait> Visit::prepare_standbys(const Holder& holder, const Pods& leaving) {
  auto claims = standbys::served_claims(pass_.cluster, leaving);
  if (claims.empty()) return std::nullopt;
  hold_->standbys = {last_preparation_ ? last_preparation_->since : whole_seconds(pass_.now),
                     std::move(claims)};
  if (holder.evicting_since) return std::nullopt;
  auto latest = Instant::max();
  for (const auto* policy : policies_) {
    if (policy->drain_timeout) latest = std::min<Instant>(latest, hold_->since + *policy->drain_timeout / 2);
  }
  return standbys::await_standbys(pass_, ledger_.held(), *hold_->standbys, latest);
}

void Visit::restart_drain() {
  turn()->evicting_since.reset();
  if (hold_->standbys) hold_->standbys->since = whole_seconds(pass_.now);
}

bool Visit::should_give_up(const Holder& holder, Wait& wait) {
  // The drain that stays must have time to finish before its own timeout.
  const auto timeout = want_of(holder.id)->options.timeout;
  const auto patience = timeout ? std::min(*timeout / 2, deadlock_patience) : deadlock_patience;
  bool give_up = wait.reason == Reason::PodDisruptionBudget &&
                 pass_.reached(*holder.evicting_since + patience) && is_newest_of_deadlocked_drains(patience);
  if (give_up) wait.cause = "drains are blocking each other, and " + wait.cause;
  for (const auto* policy : policies_) {
    if (!policy->drain_timeout || !pass_.reached(hold_->since + *policy->drain_timeout)) continue;
    give_up = give_up || policy->give_up;
    if (wait.reason == Reason::DrainOverdue || wait.reason == Reason::DrainTimeout) continue;
    wait = {Reason::DrainOverdue,
            fmt::format("the {} that MaintenancePolicy {} allows have passed, and {}",
                        format_duration(*policy->drain_timeout), policy->name, wait.cause)};
  }
  return give_up && can_be_given_up(*hold_) && pass_.freshly_read();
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

void Visit::release() {
  const auto considers = [](const Want& want) { return want.stance == Stance::Considering; };
  if (hold_->retry_at) {
    // The record sends the node to the back of the line for as long as anyone is in it.
    if (pass_.reached(*hold_->retry_at) && wants_.empty()) hold_.reset();
    return;
  }
  if (!hold_->finished) hold_->finished = whole_seconds(pass_.now);
  std::optional<Wait> wait;
  if (!hold_->released) {
    wait = check_before_uncordon(pass_, policies_, *hold_);
    if (!wait && std::ranges::any_of(wants_, considers)) return;
    if (!wait) {
      lift_cordon();
      hold_->released = whole_seconds(pass_.now);
    }
  }
  if (!wait) wait = check_after_uncordon(pass_, policies_, *hold_);
  if (!wait) {
    hold_.reset();
  } else if (!hold_->holders.empty()) {
    note_wait(hold_->holders.back().id, wait);
  }
}

void Visit::lift_cordon() {
  if (!hold_->foreign_cordon) pass_.node.unschedulable = false;
  for (const auto& [key, before] : std::exchange(hold_->undo, {})) {
    if (model::value_of(pass_.node.annotations, key) != "true") continue;  // Someone has changed it since.
    pass_.node.annotations.erase(key);
    if (!before.empty()) pass_.node.annotations[key] = before;
  }
}

void Visit::note_wait(const HolderId& id, const std::optional<Wait>& wait) {
  const auto reason = wait ? model::name_of(wait->reason) : "";
  if (wait && is_trouble(wait->reason) && hold_->waiting_reason != reason)
    warn(id, std::string(reason), wait->cause);
  // Pods stop one after another, and naming each in turn would cost a write apiece.
  if (hold_->waiting_reason != reason || !wait || wait->reason != Reason::PodsTerminating ||
      pass_.reached(hold_->since + 1min)) {
    hold_->waiting_for = wait ? wait->cause : "";
  }
  hold_->waiting_reason = reason;
  answers_[id].wait = wait;
}

void Visit::warn(const HolderId& id, std::string reason, std::string_view text) {
  pass_.events.push_back({id, true, std::move(reason), fmt::format("Node {}: {}", pass_.stored.name, text)});
}

Answer Visit::answer(const HolderId& id) const {
  const auto found = answers_.find(id);
  return found == answers_.end() ? Answer{} : found->second;
}

std::optional<Wait> Visit::wait() const {
  for (const auto& [id, answer] : answers_) {
    if (answer.wait && answer.wait->reason != Reason::AwaitingTurn) return answer.wait;
  }
  return std::nullopt;
}

void Visit::disturb(const HolderId& id) {
  invariant(turn() != nullptr && turn()->id == id, "only the holder with the turn disturbs a node");
  follow_reboot(pass_, policies_, *hold_);
  if (!turn()->disturbed) note_daemon_pods(pass_, policies_, *hold_);
  hold_->soak_until.reset();
  // A node that has recovered since the hold began must come back from this too.
  if (pass_.stored.ready()) hold_->was_ready = true;
  turn()->disturbed = true;
  hold_->disturbed = true;
}

void Visit::cordon_for_admin() {
  pass_.node.unschedulable = true;
  if (open()) hold_->foreign_cordon = true;
}

void Visit::close() {
  if (unreadable_) return;
  auto& annotations = pass_.node.annotations;
  std::erase_if(annotations,
                [](const auto& item) { return is_cordon_key(item.first) || item.first == model::own::hold; });
  if (hold_) annotations.emplace(model::own::hold, hold_->text());
  if (open()) {
    for (const auto& holder : hold_->holders) {
      if (const auto* api = model::api_of_kind(holder.id.kind))
        annotations[api->cordon(holder.id.name)] = "true";
    }
  }
  write_conditions();
}

void Visit::write_conditions() {
  const auto* first = open() ? turn() : nullptr;
  const bool drains = first != nullptr && first->mode != model::HoldMode::Cordon;
  const auto state = drains ? answer(first->id) : Answer{};
  const auto set = [&](std::string_view type, bool is_true, std::string message) {
    if (is_true) {
      pass_.node.set_condition({std::string(type), true, "HeldByRefit", std::move(message)});
    } else {
      pass_.node.remove_condition(type);
    }
  };
  set(model::maintenance_condition, open(),
      first != nullptr ? "Held for " + first->id.text() : "Awaiting release");
  set(model::draining_condition, !state.obstacles.empty(), "Pods have yet to leave");
  set(model::drained_condition, state.cleared, "Every pod that had to leave is gone");
  if (open()) pass_.conditions_due = hold_->since + conditions_delay;
}

}  // namespace refit::gate
