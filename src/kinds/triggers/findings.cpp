// How a repair stands, in words.

#include "kinds/triggers/repair.hpp"

namespace refit::triggers {

using engine::Finding;
using engine::Outlook;

std::string Repair::cause() const {
  const auto& condition = trigger_.condition;
  return condition ? fmt::format("{} is {}", condition->type, condition->status) : record_.answer.message;
}

std::optional<Finding> Repair::hindrance() const {
  if (trigger_.paused) return Finding{Outlook::Blocked, "Paused", "spec.paused is true", "Unset it."};
  auto wait = gate::unfit_for_commands(pass_.cluster, pass_.stored);
  // An attempt that has begun is finished. The next is like new work, though it keeps the hold.
  if (record_.phase != Phase::Running) {
    if (auto breaker = watch_.breaker(); !breaker.empty()) {
      return Finding{Outlook::Blocked, std::string(breaker_reason), std::move(breaker),
                     "Look at the monitor. If the nodes are as ill as it says, raise spec.stopAbove."};
    }
    if (!wait) wait = gate_.pause_for(id_);
    if (!wait && record_.is_under_way())
      wait = gate::FleetRules(pass_.cluster, gate_.ledger(), pass_.now).ask_stop(gate_.standing());
  }
  if (wait) keep_earliest(pass_.wake_at, wait->until);
  return wait ? std::optional(engine::finding_at_gate(*wait, pass_.stored)) : std::nullopt;
}

Finding Repair::finding_at_work() const {
  const auto due = due_at();
  // A node is silent in the middle of its reboot.
  const bool awaits_pod = commands_ && !commands_->needs_pod() && !trigger_.paused;
  const bool settles = record_.phase == Phase::Settling && (!is_due_ || !has_attempt_left());
  if (auto hindered = awaits_pod || settles ? std::nullopt : hindrance()) return std::move(*hindered);
  if (const auto wait = gate_.answer(id_).wait; wait && !awaits_pod)
    return engine::finding_at_gate(*wait, pass_.stored);
  if (!pass_.memory.write_error.empty()) return engine::refused_write(pass_.memory.write_error);
  const auto place = fmt::format("attempt {} of {}", record_.attempts, trigger_.attempts.size());
  if (commands_) {
    const auto& reason = commands_->delay().reason;
    if (engine::is_start_failure(reason))
      return {Outlook::Blocked, reason, commands_->describe(),
              std::string(engine::remedy_for_start_failure(reason))};
    return {Outlook::Working, "Attempting", fmt::format("{}: {}", place, commands_->describe())};
  }
  if (record_.phase == Phase::Settling && !is_due_)
    return {Outlook::Working, "Settling", fmt::format("{} is over, and the cause has yet to clear", place),
            "", due};
  if (due && !is_due_) return {Outlook::Waiting, "Noticed", cause() + ", and has yet to last", "", due};
  return {Outlook::Working, "Starting", record_.phase == Phase::Failed ? record_.note : cause()};
}

std::optional<Finding> Repair::finding() const {
  const auto& node = pass_.stored;
  if (record_.phase == Phase::Spent) {
    return Finding{
        Outlook::Failed, std::string(needs_person_reason), record_.note,
        fmt::format("Mend the node, then run kubectl refit node return {0}, or try again with kubectl "
                    "refit node retry {0}",
                    node.name)};
  }
  const bool is_broken = record_.answer.sign == host::Sign::Unknown && record_.phase != Phase::Settling;
  if (is_broken || (probe_ && !probe_->trouble.empty() && node.ready())) {
    return Finding{
        Outlook::Blocked, std::string(probe_reason), is_broken ? record_.answer.message : probe_->trouble,
        "Correct spec.when, or clear what keeps the probe from running. It is tried again by itself."};
  }
  if (record_.phase != Phase::Quiet && record_.phase != Phase::Returned) return finding_at_work();
  if (const auto wait = gate_.lists(id_) ? gate_.answer(id_).wait : std::nullopt)
    return engine::finding_at_gate(*wait, node);
  if (record_.phase == Phase::Returned)
    return Finding{Outlook::Skipped, "Returned",
                   "a person has returned it, so it is left alone until the cause has cleared"};
  if (const auto unfit = trigger_.condition ? std::nullopt : gate::unfit_for_commands(pass_.cluster, node))
    return Finding{Outlook::Skipped, std::string(name_of(unfit->reason)), unfit->cause};
  if (probe_ && !probe_->is_running) return Finding{Outlook::Waiting, "Probing", "its probe is starting"};
  if (record_.attempts == 0) return std::nullopt;
  return Finding{Outlook::Done, "Healed",
                 fmt::format("the cause has cleared since attempt {}", record_.attempts)};
}

std::optional<NodeReport> Repair::report() const {
  auto found = finding();
  if (!found) return std::nullopt;
  if (!found->since && !record_.is_blank()) found->since = record_.since;
  return NodeReport{std::move(*found), record_.phase == Phase::Noticed && is_due_ && !hindrance()};
}

}  // namespace refit::triggers
