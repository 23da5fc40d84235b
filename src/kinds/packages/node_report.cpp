// What a pass over a node tells the Skyhook's rollout.

#include <algorithm>

#include "kinds/packages/skyhook_pass.hpp"

namespace refit::packages {
namespace {

using model::Status;

// Whether a failure goes on, and is not just on record.
bool is_failing(const SkyhookPass& work) {
  return work.answer.timed_out || work.has_failed_pull() ||
         std::ranges::any_of(work.skyhook.spec.packages, [&](const auto& item) {
           return work.progress.is_erroring(item.second) &&
                  (work.current_steps.contains(item.first) || work.progress.facts(item.second).stuck_since);
         });
}

Eligibility eligibility(const SkyhookPass& work, bool needs_hold, bool is_refused) {
  if (work.can_start() && !is_refused)
    return needs_hold && work.gate.open() && !work.admitted() ? Eligibility::MayJoin : Eligibility::MayStart;
  const bool needs_admin =
      !work.complete() && (work.ignored || !work.stored_state || !work.progress.has_runnable());
  return needs_admin ? Eligibility::Sidelined : Eligibility::NotNow;
}

}  // namespace

NodeReport report(const SkyhookPass& work, Status status) {
  const auto& record = work.progress.record;
  const bool is_complete = work.complete();
  const bool needs_hold = work.progress.needs_hold();
  const auto refusal =
      work.holder() || !needs_hold ? std::nullopt : work.gate.refusal(work.skyhook.interrupt_group);
  const auto labelled =
      model::parse_enum<Status>(model::value_of(work.pass.stored.labels, work.rollout.status_key));
  const bool write_fails = !work.pass.memory.write_error.empty();
  NodeReport report{// Bad news is reported at once, and good news when it is stored.
                    .status = status == Status::Complete && !work.was_complete ? Status::InProgress
                              : status == Status::Complete ? labelled.value_or(Status::Unknown)
                                                           : status,
                    .compartment = *work.compartment,
                    .created = work.pass.stored.created,
                    .standing = work.gate.standing(),
                    .outcome = is_complete && work.was_complete ? Outcome::Done
                               : !work.failed()                 ? Outcome::Open
                               : is_failing(work)               ? Outcome::Failing
                                                                : Outcome::AwaitsRetry,
                    .eligibility = eligibility(work, needs_hold, refusal.has_value()),
                    .hold = work.holder() && !is_complete && !work.leaving() ? HoldState::Holder
                            : work.gate.given_up()                           ? HoldState::GivenUp
                                                                             : HoldState::None,
                    .is_new = is_complete || record.pick ? record.was_new : work.gate.standing().uncounted,
                    .started = record.started || work.stored_record.started || !work.current_steps.empty(),
                    .numbered = is_complete || !work.stored_state || write_fails ||
                                (record.pick && record.pick == work.stored_record.pick),
                    .needs_hold = needs_hold,
                    .ignored = work.ignored,
                    .untolerated = work.blocking_taint() != nullptr,
                    .malformed = !work.stored_state,
                    .behind = is_complete ? "" : work.behind,
                    .boot_id = record.boot_id.empty() ? work.pass.stored.boot_id : work.stored_record.boot_id,
                    .trouble_reason = record.reason,
                    .trouble = record.message,
                    .wait = work.answer.wait,
                    .obstacles = work.answer.obstacles};
  if (report.needs_hold) report.burden = work.gate.ledger().line.burden(work.pass.stored.name);
  if (!report.wait && !is_complete && !work.halted() && work.behind.empty())
    report.wait = refusal ? refusal : work.unfit();
  if (!work.stored_state) report.trouble = work.stored_state.error().message;
  // The node's patch is shared, but a refused pod is no concern of work that has none to make.
  const bool writes_here =
      work.pass.memory.patch_refused || !work.owned_steps.empty() || (work.admitted() && work.can_start());
  if (write_fails && writes_here && !is_fault(record.reason)) {
    report.trouble_reason = engine::write_refused_reason;
    report.trouble = work.pass.memory.write_error;
  }

  for (const auto& [name, package] : work.skyhook.spec.packages) {
    const auto* entry = work.progress.entry(package);
    const auto& key = package.key();
    const bool settled = work.progress.settled(package);
    if (!settled) report.unsettled.insert(name);
    const bool stored = work.stored_state && work.stored_state->contains(key);
    const bool was_present = work.stored_state && has_package(*work.stored_state, name);
    const bool may_come =
        record.visit && std::ranges::count(record.visit->open, name, &VisitRecord::Part::package) > 0;
    if (package.uninstall_enabled && (work.progress.present(package) || was_present || may_come))
      report.to_uninstall = true;
    if (entry == nullptr) continue;
    if (!settled) report.under_way.insert(name);
    if (stored && !write_fails && !work.stored_record.packages.contains(key)) report.unrecorded = true;
    if (entry->state == model::State::Erroring) report.failing.insert(name);
    if (entry->state == model::State::InProgress && !model::is_interrupt(entry->stage)) {
      report.applying = name + ":" + package.version;
    }
  }
  return report;
}

}  // namespace refit::packages
