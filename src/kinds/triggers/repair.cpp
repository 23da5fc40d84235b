#include "kinds/triggers/repair.hpp"

#include <algorithm>

namespace refit::triggers {

using gate::Intent;
using host::Sign;

Repair::Repair(const engine::NodeContext& context, steps::Probes& probes, const Watch& watch,
               RepairRecord record)
    : pass_(context.pass),
      gate_(context.gate),
      runner_(context.runner),
      probes_(probes),
      watch_(watch),
      record_(std::move(record)) {
  const auto verdict = record_.phase == Phase::Spent ? pass_.take_verdict() : std::nullopt;
  if (record_.phase == Phase::Running) follow_commands();
  if (gate_.is_part_way(id_) && record_.phase <= Phase::Noticed)
    enter(Phase::Spent, "its record was removed, so nothing is known of how far it had come");
  if (verdict) obey(*verdict);
  sign_ = look();
  follow_cause();
  const auto due = due_at();
  is_due_ = due && pass_.reached(*due);
}

void Repair::follow_commands() {
  const auto& commands = attempt(record_.attempts).commands;
  if (!record_.progress.is_of(commands))
    return enter(Phase::Spent, fmt::format("attempt {} was edited while it ran", record_.attempts));
  const auto ending = commands_.emplace(pass_, runner_, id_, commands, record_.progress).observe();
  if (!ending) return;
  commands_.reset();
  record_.has_hung = ending->timed_out;
  if (ending->failure.empty()) return enter(Phase::Settling);
  // It may have left the node half-changed, so a cause that clears does not end it.
  const auto failure = fmt::format("attempt {} has failed at {}", record_.attempts, ending->failure);
  if (has_attempt_left()) tell(true, "AttemptFailed", failure);
  enter(has_attempt_left() ? Phase::Failed : Phase::Spent, failure);
}

void Repair::obey(model::Verdict verdict) {
  if (verdict == model::Verdict::Return) {
    gate_.waive_checks_of(id_);
    return enter(Phase::Returned);
  }
  record_.attempts = 0;
  is_held() ? enter(Phase::Failed, "a person has asked for the attempts again") : enter(Phase::Noticed);
}

Sign Repair::look() {
  if (trigger_.condition) {
    record_.answer = {};
    const auto* hold = gate_.hold();
    const auto sign = trigger_.condition->sign_on(pass_.stored);
    return sign == Sign::Present && hold != nullptr && is_in_other_hands(*hold, id_) ? Sign::Unknown : sign;
  }
  if (record_.phase == Phase::Running || record_.phase == Phase::Failed ||
      (record_.phase == Phase::Spent && is_held()))
    return Sign::Unknown;
  const bool is_of_this_boot = record_.spell == pass_.stored.boot_id;
  if (record_.phase == Phase::Noticed && !is_of_this_boot) record_.answer = {};
  const auto known = record_.answer.sign;
  // The pause keeps a probe that wavers from making pod after pod.
  const bool waits = is_of_this_boot &&
                     (known == Sign::Unknown || (known == Sign::Present && record_.phase == Phase::Noticed));
  if (auto news = ask_host({trigger_.when, known, waits, record_.phase == Phase::Settling}))
    take(std::move(*news));
  return record_.answer.sign;
}

std::optional<host::ProbeAnswer> Repair::ask_host(const host::ProbeRequest& request) {
  if (gate::unfit_for_agent(pass_.cluster.settings, pass_.stored)) return std::nullopt;
  const auto text = request.encode();
  probe_ = probes_.ask(
      trigger_.name, fmt::format("{} {} {}", trigger_.uid, text, request.known ? 0 : record_.attempts), [&] {
        auto container =
            steps::agent_container("", pass_.cluster.settings.agent_image,
                                   {std::string(host::probe_verb), std::string(steps::host_mount), text});
        container.access = steps::Access::Host;
        return steps::StepSpec{.containers = {std::move(container)}};
      });
  if (!probe_->answer) return std::nullopt;
  const auto answer = parse_json(*probe_->answer).value_or(nullptr);
  return host::ProbeAnswer::from_json(answer).value_or(
      host::ProbeAnswer{Sign::Unknown, "the agent's answer cannot be read"});
}

void Repair::take(host::ProbeAnswer answer) {
  record_.answer = std::move(answer);
  record_.spell = pass_.stored.boot_id;
}

void Repair::follow_cause() {
  const auto spell = trigger_.condition ? trigger_.condition->spell_on(pass_.stored) : record_.spell;
  switch (record_.phase) {
    case Phase::Quiet:
      if (record_.attempts > 0 && pass_.reached(record_.since + trigger_.forget_after)) record_.attempts = 0;
      if (sign_ == Sign::Present) enter(Phase::Noticed);
      break;
    case Phase::Noticed:
      // It may have come and gone unseen.
      if (sign_ != Sign::Present || spell != record_.spell)
        enter(sign_ == Sign::Present ? Phase::Noticed : Phase::Quiet);
      break;
    case Phase::Settling:
      if (sign_ == Sign::Absent) {
        tell(false, "Healed", fmt::format("the cause has cleared after attempt {}", record_.attempts));
        if (trigger_.when.contains("uptime")) record_.attempts = 0;  // It is meant to come back.
        enter(Phase::Quiet);
      } else if (sign_ == Sign::Unknown && pass_.reached(*due_at())) {
        end_in_doubt(trigger_.condition ? trigger_.condition->type + " is Unknown" : record_.answer.message);
      }
      break;
    case Phase::Spent:
    case Phase::Returned:
      if (sign_ == Sign::Absent && (record_.phase == Phase::Returned || !is_held())) enter(Phase::Quiet);
      break;
    case Phase::Running:
    case Phase::Failed: break;
  }
  if (record_.phase != Phase::Noticed) return;
  record_.spell = spell;
  // What a host asks for is routine, and no reason to keep a node out of service.
  if (!trigger_.condition && !has_attempt_left())
    enter(Phase::Spent, fmt::format("{} again, so soon after the last attempt", cause()));
}

std::optional<Instant> Repair::due_at() const {
  if (record_.phase == Phase::Failed) return record_.since;
  if (record_.phase == Phase::Settling) return record_.since + trigger_.settle;
  if (record_.phase != Phase::Noticed) return std::nullopt;
  // As a monitor recovers, the last nodes that it wrongs get their whole time again.
  return trigger_.condition ? std::max(record_.since, watch_.breaker_closed) + trigger_.condition->lasting
                            : record_.since;
}

const Attempt& Repair::attempt(std::int64_t number) const {
  return trigger_.attempts.at(std::clamp<std::int64_t>(number, 1, std::ssize(trigger_.attempts)) - 1);
}

std::optional<gate::Claim> Repair::claim() const {
  if (record_.phase != Phase::Noticed || !is_due_) return std::nullopt;
  return gate::Claim{.work = id_,
                     .moves_pods = attempt(record_.attempts + 1).mode == model::HoldMode::Drain,
                     .is_next = watch_.picked.contains(pass_.stored.name),
                     .can_start = !hindrance()};
}

std::optional<gate::HoldRequest> Repair::request() {
  const bool goes_on = is_due_ && !hindrance();
  const bool begins = record_.phase == Phase::Noticed;
  if (begins ? !goes_on ||
                   !(watch_.held.contains(pass_.stored.name) || watch_.picked.contains(pass_.stored.name))
             : !record_.is_under_way() && !(record_.phase == Phase::Spent && is_held()))
    return std::nullopt;
  const auto& next = attempt(record_.attempts + (goes_on ? 1 : 0));
  gate::HoldRequest request{.id = id_,
                            .intent = record_.phase == Phase::Spent ? Intent::Failed
                                      : trigger_.paused             ? Intent::Paused
                                                                    : Intent::Working,
                            .busy = steps::has_command_under_way(pass_.stored, runner_, id_.uid),
                            .mode = next.mode,
                            .over_limit = begins && watch_.room(gate_.standing().under_default()) <
                                                        (watch_.held.contains(pass_.stored.name) ? 0 : 1)};
  request.has_picked = [&picked = watch_.picked](const std::string& node) { return picked.contains(node); };
  if (steps::CommandProgress unbegun{.run = "trial"}; begins && !is_held())
    request.own_limit = steps::CommandList(pass_, runner_, id_, next.commands, unbegun).dry_run();
  return request;
}

void Repair::advance() {
  const bool is_cleared = gate_.answer(id_).cleared;
  const bool is_over = record_.phase != Phase::Noticed && !has_attempt_left();
  if (commands_ && is_cleared && !hindrance()) {
    gate_.disturb(id_);
    commands_->advance(record_.has_hung);
  } else if (is_due_ && (is_over || (is_cleared && !hindrance())) && is_confirmed()) {
    if (!is_over) gate_.disturb(id_);
    has_attempt_left()
        ? begin_attempt()
        : enter(Phase::Spent, fmt::format("{} {} after {}", cause(), is_over ? "even" : "again",
                                          record_.attempts == 1 ? "its attempt" : "all its attempts"));
  }
  const auto key = RepairRecord::key(trigger_.name);
  if (record_.is_blank()) {
    pass_.node.annotations.erase(key);
  } else {
    pass_.node.annotations[key] = record_.text();
  }
}

// What is known of the cause may be an hour old, and a drain may have taken longer.
bool Repair::is_confirmed() {
  if (record_.phase == Phase::Failed) return true;
  if (trigger_.condition) return pass_.freshly_read();
  auto answer = ask_host({trigger_.when});
  if (answer && answer->sign != Sign::Present) take(*answer);
  if (!answer && record_.phase == Phase::Settling && pass_.reached(*due_at() + steps::start_patience)) {
    const auto unfit = gate::unfit_for_commands(pass_.cluster, pass_.stored);
    if (unfit || !probe_->trouble.empty()) end_in_doubt(unfit ? unfit->cause : probe_->trouble);
  }
  return answer && answer->sign == Sign::Present;
}

void Repair::end_in_doubt(std::string_view why) {
  enter(Phase::Spent,
        fmt::format("it cannot be told whether attempt {} has helped: {}", record_.attempts, why));
}

void Repair::begin_attempt() {
  const auto why = record_.phase == Phase::Failed ? record_.note : cause();
  record_.progress = steps::CommandProgress::begin(pass_.stored, attempt(++record_.attempts).commands);
  tell(false, "AttemptBegun", fmt::format("attempt {} begins, as {}", record_.attempts, why));
  enter(Phase::Running);
}

void Repair::enter(Phase phase, std::string note) {
  if (phase == Phase::Spent) tell(true, std::string(needs_person_reason), note);
  if (phase == Phase::Quiet) record_.has_hung = false;
  if (phase == Phase::Quiet && trigger_.condition) record_.spell.clear();
  record_.phase = phase;
  record_.since = std::chrono::floor<std::chrono::seconds>(pass_.now);
  record_.note = std::move(note);
}

void Repair::tell(bool warning, std::string reason, std::string_view text) {
  pass_.events.push_back(
      {id_, warning, std::move(reason), fmt::format("Node {}: {}", pass_.stored.name, text)});
}

}  // namespace refit::triggers
