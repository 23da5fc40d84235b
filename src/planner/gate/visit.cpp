#include "planner/gate/visit.hpp"

#include <algorithm>

#include "planner/gate/admission.hpp"
#include "planner/gate/control_plane.hpp"
#include "planner/gate/cordon.hpp"
#include "planner/gate/losses.hpp"
#include "planner/gate/room.hpp"

namespace refit::gate {

using model::Holder;
using model::HolderId;

namespace {

// A hold's first conditions usually find a patch to ride on within this time.
constexpr Duration conditions_delay = 2s;

constexpr Duration fit_recheck = 10s;
constexpr std::string_view own_condition_reason = "HeldByRefit";

}  // namespace

Visit::Visit(planner::NodePass& pass, const Ledger& ledger)
    : pass_(pass), ledger_(ledger), policies_(ledger.policies_of(pass.stored.name)) {
  if (auto hold = hold_on(pass.cluster, pass.stored, this_second())) {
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
    forget_lifted_marks(pass_.stored, *hold_);
    let_holders_go();
  }
  const bool was_open = open();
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
  if (was_open) return clear_node(first, *want_of(first.id));
  answers_[first.id].wait = Wait{Reason::AwaitingTurn, "the cordon has yet to be stored"};
}

bool Visit::lends_to(const Holder& holder, const Want& guest) const {
  return holder.id.kind == model::NodeHold::kind && holder.id.name == guest.lent_by && !holder.done;
}

// Whoever has yet to begin a step lets go.
void Visit::obey_stops() {
  const Admission admission(pass_.cluster, ledger_, pass_.now);
  for (auto& holder : hold_->holders) {
    if (holder.done || holder.disturbed || want_of(holder.id)->urgent) continue;
    for (const auto* policy : policies_) {
      for (const auto& blackout : policy->schedule.blackouts) std::ignore = pass_.reached(blackout.from);
    }
    const auto stop = admission.ask_stop(standing());
    if (!stop) return;
    pass_.warn(holder.id, "GrantWithdrawn", "it is given back before the work began, as " + stop->cause);
    holder.done = true;
    holder.evicting_since.reset();
  }
}

bool Visit::is_drained() const {
  return open() && pods_to_move(pass_.cluster, pass_.stored, {}, hold_->since).empty();
}

std::optional<Wait> Visit::pause_for(const HolderId& id) const {
  const auto is_part_way = [&](const Holder& each) { return each.id == id && each.disturbed && !each.done; };
  if (hold_ && std::ranges::any_of(hold_->holders, is_part_way)) return std::nullopt;
  return pause_of(ledger_, standing());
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
  obey_stops();
  // The last holders stay on the record until the release, so that it says whose share the node takes.
  if (!holders().empty()) std::erase_if(hold_->holders, [](const Holder& holder) { return holder.done; });
}

void Visit::hand_cordon_to_admin(const Holder& holder) {
  hold_->foreign_cordon = true;
  pass_.warn(holder.id, "CordonLeft",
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
  if (auto wait = work_of_neighbour(pass_.stored, open() ? hold() : nullptr)) return wait;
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
  auto asked_for = standing();
  // The node may count by a grant that failed, or as it soaks. But the fleet may have changed since.
  if (!open()) asked_for = admission.take_back(std::move(asked_for));
  const bool is_guest =
      hold_ && std::ranges::any_of(hold_->holders, [&](const Holder& each) { return lends_to(each, want); });
  auto wait = want.by_hand || is_guest ? unreadable_ : refusal();
  if (!wait) wait = want.urgent ? admission.ask_control_plane(asked_for) : admission.ask(asked_for);
  if (!wait) wait = want.own_limit;
  if (!wait && !open() && want.over_limit) wait = own_limit_exceeded(want);
  if (!wait && (want.mode != model::HoldMode::Cordon || want.foreseen)) wait = check_pods(want);
  if (wait) {
    pass_.waits_for_fleet = true;
    keep_earliest(pass_.wake_at, wait->until);
    answers_[want.id].wait = std::move(wait);
    return;
  }
  if (!open()) begin_hold(want);
  std::erase_if(hold_->holders, [](const Holder& holder) { return holder.done; });
  hold_->holders.push_back({.id = want.id, .mode = want.mode, .since = this_second()});
  hold_->finished.reset();
  for (const auto& name : want.daemon_sets) {
    if (std::ranges::count(hold_->daemon_sets, name) == 0) hold_->daemon_sets.push_back(name);
  }
  note_daemon_pods(pass_, policies_, *hold_);
}

std::optional<Wait> Visit::check_pods(const Want& want) {
  const auto removal = want.foreseen.value_or(Removal{want.evicted, want.options});
  // What is urgent gets its cordon. Its drain then waits for the pod.
  auto wait = want.urgent ? std::nullopt : irreplaceable_pod(pass_.cluster, ledger_, pass_.stored, removal);
  const auto check = fit_check_of(ledger_, standing());
  if (!wait && check != model::FitCheck::Ignore) {
    wait = lack_of_room(pass_.cluster, ledger_, pass_.stored, {}, removal.only);
    if (wait && (check != model::FitCheck::Require || want.by_hand)) {
      pass_.warn(want.id, model::name_of(wait->reason), wait->cause);
      return std::nullopt;
    }
  }
  if (wait) keep_earliest(pass_.wake_at, pass_.now + fit_recheck);
  return wait;
}

void Visit::begin_hold(const Want& want) {
  auto& node = pass_.node;
  // A hold that was only soaking passes on what it still awaits.
  const auto soak_until = hold_ ? end_of_soak(policies_, *hold_, pass_.now) : std::nullopt;
  auto workloads = hold_ ? hold_->workloads : decltype(hold_->workloads){};
  hold_ = model::Hold{.since = this_second(),
                      .was_ready = node.ready(),
                      .uncounted = standing().uncounted,
                      .boot_id = node.boot_id,
                      .workloads = std::move(workloads),
                      .soak_until = soak_until};
  place_cordon(node, labels_for_hold(pass_, policies_), *hold_);
  if (runs_control_plane(node) && ledger_.control_plane().size() < 3) {
    pass_.warn(want.id, "ControlPlaneAtRisk",
               "the cluster has fewer than three control-plane nodes, so its API may go away for a while");
  }
}

void Visit::order_turns() {
  auto& all = hold_->holders;
  const auto& first = *want_of(all.front().id);
  const auto guest = std::ranges::find_if(
      all, [&](const Holder& each) { return lends_to(all.front(), *want_of(each.id)) && !stuck(each); });
  if (guest != all.end()) {
    all.front().evicting_since.reset();
    std::rotate(all.begin(), guest, guest + 1);
    return;
  }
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
  hold_->since = this_second();
  pass_.warn(turn()->id, "Uncordoned",
             "someone uncordoned the node in the middle of the work, so it is cordoned again");
}

void Visit::release() {
  const auto considers = [](const Want& want) { return want.stance == Stance::Considering; };
  if (hold_->retry_at) {
    // The record sends the node to the back of the line for as long as anyone is in it.
    if (pass_.reached(*hold_->retry_at) && wants_.empty()) hold_.reset();
    return;
  }
  if (!hold_->finished) hold_->finished = this_second();
  std::optional<Wait> wait;
  if (!hold_->released) {
    wait = check_fitness();
    if (!wait && std::ranges::any_of(wants_, considers)) return;
    if (!wait) {
      lift_cordon();
      hold_->released = this_second();
    }
  }
  if (!wait) wait = check_after_uncordon(pass_, policies_, *hold_);
  if (!wait) {
    hold_.reset();
  } else if (!hold_->holders.empty()) {
    note_wait(hold_->holders.back().id, wait);
  }
}

// Whatever ails a node on which no step has begun is not the work's doing, so that one is given back.
std::optional<Wait> Visit::check_fitness() {
  auto wait = work_of_neighbour(pass_.stored, hold());
  if (!wait && hold_->disturbed) wait = check_before_uncordon(pass_, policies_, *hold_);
  if (!wait && hold_->disturbed) wait = degradation(pass_.stored, *hold_);
  if (!wait || hold_->holders.empty() || model::ignore_label_in(pass_.stored.labels).empty()) return wait;
  hand_cordon_to_admin(hold_->holders.back());
  return std::nullopt;
}

void Visit::lift_cordon() {
  const auto* claim = hold_->foreign_cordon ? nullptr : newer_claim(pass_.stored, *hold_);
  if (claim != nullptr && pass_.stored.unschedulable) {
    hold_->foreign_cordon = true;
    pass_.warn(pass_.subject(), "CordonLeft",
               fmt::format("{} has claimed it, so it stays cordoned until that tool or you uncordon it",
                           claim->text()));
  }
  undo_cordon(pass_.node, *hold_);
}

void Visit::note_wait(const HolderId& id, const std::optional<Wait>& wait) {
  const auto reason = wait ? model::name_of(wait->reason) : "";
  if (wait && is_trouble(wait->reason) && hold_->waiting_reason != reason)
    pass_.warn(id, reason, wait->cause);
  // Pods stop one after another, and naming each in turn would cost a write apiece.
  if (hold_->waiting_reason != reason || !wait || wait->reason != Reason::PodsTerminating ||
      pass_.reached(hold_->since + 1min)) {
    hold_->waiting_for = wait ? wait->cause : "";
  }
  hold_->waiting_reason = reason;
  answers_[id].wait = wait;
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
  if (!std::exchange(turn()->disturbed, true)) turn()->boot_id = pass_.stored.boot_id;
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
    const auto stored = std::ranges::find(pass_.stored.conditions, type, &model::Condition::type);
    if (stored != pass_.stored.conditions.end() && stored->reason != own_condition_reason) return;
    if (is_true) {
      pass_.node.set_condition(
          {std::string(type), true, std::string(own_condition_reason), std::move(message)});
    } else {
      pass_.node.remove_condition(type);
    }
  };
  set(model::maintenance_condition, open(),
      first != nullptr ? "Held for " + first->id.text() : "Awaiting release");
  set(model::draining_condition, !state.obstacles.empty(), "Pods have yet to leave");
  set(model::drained_condition, state.cleared && first->mode == model::HoldMode::Drain,
      "Every pod that had to leave is gone");
  if (open()) pass_.conditions_due = hold_->since + conditions_delay;
}

}  // namespace refit::gate
