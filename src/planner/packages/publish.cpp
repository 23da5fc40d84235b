#include <algorithm>

#include "base/text.hpp"
#include "planner/packages/work.hpp"

namespace refit::packages {
namespace {

using model::Status;

constexpr std::string_view not_ready_type = "NotReady";
constexpr std::string_view erroring_type = "Erroring";
constexpr std::string_view blocked_reason = "Blocked";

bool is_fault(std::string_view reason) { return model::parse_enum<planner::Fault>(reason).has_value(); }

}  // namespace

bool Work::has_working_run() const {
  return std::ranges::any_of(
      runs_, [&](const auto& item) { return planner::is_working(*item.second, pass_.stored); });
}

Filing Work::publish() {
  Filing filing{skyhook_.name};
  if (awaits_lost_interrupt_) {
    progress_.state = *stored_state_;
    progress_.record = stored_record_;
    progress_.record.reason = obstructed_reason;
    progress_.record.message =
        "an interrupt's pod was asked for and has not appeared; it may for up to a minute";
    store_progress();
    filing.residue = leaving();
    if (selected()) filing.report = report(Status::InProgress);
    return filing;
  }
  const bool valid = skyhook_.problem.empty();
  if (valid ? leaving() : rollout_.cleaning) {
    const auto before = pass_.node;
    clean_up();
    const bool can_finish = pass_.stored.readiness != model::Readiness::Silent;
    filing.residue = pass_.node.differs_from(before) || (has_working_run() && can_finish);
    if (selected()) filing.report = report(Status::Unknown);
    return filing;
  }
  if (!selected()) return filing;
  if (!valid) {
    filing.report = NodeReport{.compartment = *compartment_};
    return filing;
  }

  auto& record = progress_.record;
  const bool is_complete = complete();
  const bool finishes_now = is_complete && record.started;
  if (is_complete || !admitted()) {
    record.started = false;
    record.pick.reset();
  }
  if (is_complete) record.expects_reboot = false;
  if (finishes_now) tell_node("State", fmt::format("{} [{}] complete.", api_.kind, skyhook_.name));
  explain();
  if (stored_state_) store_progress();
  store_drain();
  const auto current = status();
  store_status(current);
  filing.report = report(current);
  return filing;
}

// Whether a failure goes on, and is not just on record.
bool Work::is_failing() const {
  return answer_.timed_out || pull_failed_ ||
         std::ranges::any_of(skyhook_.spec.packages, [&](const auto& item) {
           return is_erroring(item.second) &&
                  (current_runs_.contains(item.first) || progress_.facts(item.second).stuck_since);
         });
}

Status Work::status() const {
  if (skyhook_.paused()) return Status::Paused;
  if (skyhook_.disabled() && !rollout_.finished) return Status::Disabled;
  if (complete()) return Status::Complete;
  if (!stored_state_) return Status::Unknown;
  if (!behind.empty()) return Status::Waiting;
  if (ignored() || blocking_taint() != nullptr || !has_runnable()) return Status::Blocked;
  if (failed()) return Status::Erroring;
  if (progress_.record.started || !current_runs_.empty()) return Status::InProgress;
  return rollout_.policy_problem.empty() ? Status::Waiting : Status::Unknown;
}

void Work::note_trouble(const std::string& subject, const planner::Trouble& trouble) {
  auto& record = progress_.record;
  const auto reason = model::name_of(trouble.fault);
  const bool same_trouble = record.reason == reason && record.message.starts_with(subject);
  // Between tries the kubelet only says that it is backing off, which would hide the cause.
  if (!same_trouble || !trouble.text.contains("Back-off pulling")) record.message = subject + trouble.text;
  record.reason = reason;
  if (same_trouble) return;
  pass_.events.push_back({skyhook_.holder_id(), true, record.reason,
                          fmt::format("Node {}: {}", pass_.stored.name, record.message)});
}

void Work::explain() {
  auto& record = progress_.record;
  if (!troubles_.empty()) {
    const auto& [name, trouble] = *troubles_.begin();
    const auto& entry = *progress_.entry(skyhook_.spec.packages.at(name));
    return note_trouble(
        fmt::format("package {}:{}, stage {}: ", name, entry.version, model::name_of(entry.stage)), trouble);
  }
  if (pull_trouble_) return note_trouble("before the cordon: ", *pull_trouble_);
  // While a failed step is being tried again, its last words stand.
  const auto is_stuck = [](const auto& item) { return item.second.stuck_since.has_value(); };
  const auto is_retried = [&](const auto& item) { return is_erroring(item.second); };
  if (is_fault(record.reason) && !complete() &&
      (failed() || std::ranges::any_of(skyhook_.spec.packages, is_retried) ||
       std::ranges::any_of(record.packages, is_stuck)))
    return;

  record.message = obstruction_;
  if (status() == Status::Blocked) {
    const auto* taint = blocking_taint();
    const auto is_artifact = [](const auto& item) { return item.second.needs_artifact(); };
    record.message =
        ignored() ? fmt::format("the node has the label {}=true", model::ignore_label_in(pass_.stored.labels))
        : taint != nullptr ? fmt::format("taint {} is not in additionalTolerations", taint->text())
        : std::ranges::any_of(progress_.state, is_artifact)
            ? "a package was installed from an OCI artifact, which Refit cannot run: name an image, and "
              "rerun the package"
            : "a package depends on one that is uninstalled";
  }
  record.reason = record.message.empty()           ? ""
                  : record.message == obstruction_ ? obstructed_reason
                                                   : blocked_reason;
}

void Work::store_progress() {
  auto& annotations = pass_.node.annotations;
  if (progress_.state != *stored_state_) {
    annotations[api_.node_state(skyhook_.name)] = to_text(model::node_state_to_json(progress_.state));
  }
  const auto key = model::own::package_record(skyhook_.name);
  if (progress_.record == model::PackageRecord{}) {
    annotations.erase(key);
  } else if (progress_.record != stored_record_) {
    annotations[key] = progress_.record.text();
  }
}

// The gate's state, in the keys that a NodeWright's tools read.
void Work::store_drain() {
  constexpr std::size_t most_pods_named = 10;
  constexpr std::size_t longest_name = 50;  // With "drainBlocked_", the 63 characters of an annotation key.
  if (!api_.runs_jobs || skyhook_.name.size() > longest_name) return;
  auto& annotations = pass_.node.annotations;
  annotations.erase(api_.drain_blocked(skyhook_.name));
  if (answer_.obstacles.empty()) {
    annotations.erase(api_.drain_start(skyhook_.name));
    return;
  }
  annotations.try_emplace(api_.drain_start(skyhook_.name), format_time(pass_.now));
  json::array blocked;
  for (const auto& [pod, reason, detail] : answer_.obstacles) {
    if (reason == gate::Reason::PodsTerminating || reason == gate::Reason::ProtectedPods ||
        blocked.size() == most_pods_named)
      continue;
    const auto parts = split(pod, '/');
    blocked.push_back(json::object{{"namespace", parts.front()},
                                   {"name", parts.back()},
                                   {"reason", model::name_of(reason)},
                                   {"detail", detail}});
  }
  if (!blocked.empty()) annotations[api_.drain_blocked(skyhook_.name)] = to_text(blocked);
}

void Work::store_status(Status status) {
  auto& node = pass_.node;
  const auto& name = skyhook_.name;
  node.labels[api_.node_status(name)] = node.annotations[api_.node_status(name)] = model::name_of(status);

  const bool erroring = std::ranges::any_of(skyhook_.spec.packages, [&](const auto& item) {
    const auto* entry = progress_.entry(item.second);
    return entry != nullptr &&
           (entry->state == model::State::Erroring || entry->state == model::State::Unknown);
  });
  const bool is_complete = complete();
  node.set_condition({api_.node_condition(name, not_ready_type), !is_complete,
                      is_complete ? "Complete" : "Incomplete", fmt::format("{} {} Ready", api_.kind, name)});
  node.set_condition({api_.node_condition(name, erroring_type), erroring,
                      erroring ? "Package(s) Erroring or Unknown" : "Not Erroring",
                      fmt::format("Package Erroring or Unknown for {}", name)});
}

void Work::clean_up() {
  auto& node = pass_.node;
  const auto& name = skyhook_.name;
  node.labels.erase(api_.node_status(name));
  for (const auto& key : {api_.node_status(name), api_.drain_start(name), api_.drain_blocked(name)})
    node.annotations.erase(key);
  node.remove_condition(api_.node_condition(name, not_ready_type));
  node.remove_condition(api_.node_condition(name, erroring_type));

  // Whoever adopts these entries assumes that a package's own interrupt is owed until post-interrupt, and
  // that no reboot has been asked for. Only facts that say otherwise stay: each prevents a second reboot.
  // A displaced entry would pass for installed without its facts.
  auto kept = std::move(progress_.record.packages);
  std::erase_if(kept, [&](const auto& item) {
    const auto& entry = progress_.state.at(item.first);
    const bool past_interrupt = entry.stage == model::Stage::Config && !item.second.owes_own_interrupt;
    return !past_interrupt && !item.second.interrupting && !item.second.displaced;
  });
  progress_.record = {.packages = std::move(kept)};
  if (stored_state_) store_progress();
  if (progress_.state.empty()) {
    node.annotations.erase(api_.node_state(name));
    node.annotations.erase(api_.node_release(name));
    node.annotations.erase(model::own::package_record(name));
  }
}

NodeReport Work::report(Status status) const {
  const auto& record = progress_.record;
  const bool is_complete = complete();
  const auto refusal = holder() || !needs_hold() ? std::nullopt : visit_.refusal();
  const auto labelled =
      model::parse_enum<Status>(model::value_of(pass_.stored.labels, api_.node_status(skyhook_.name)));
  const bool write_fails = !pass_.memory.write_error.empty();
  NodeReport report{// Bad news is reported at once, and good news when it is stored.
                    .status = status == Status::Complete && !was_complete_ ? Status::InProgress
                              : status == Status::Complete ? labelled.value_or(Status::Unknown)
                                                           : status,
                    .compartment = *compartment_,
                    .created = pass_.stored.created,
                    .standing = ledger_.standing(pass_.stored.name),
                    .done = is_complete && was_complete_,
                    .failed = failed(),
                    .dormant = failed() && !is_failing(),
                    .can_start = can_start() && !refusal,
                    .sidelined = !is_complete && (ignored() || !stored_state_ || !has_runnable()),
                    .started = record.started || stored_record_.started || !current_runs_.empty(),
                    .numbered = is_complete || !stored_state_ || write_fails ||
                                (record.pick && record.pick == stored_record_.pick),
                    .needs_hold = needs_hold(),
                    .holder = holder() && !is_complete && !leaving(),
                    .given_up = visit_.given_up(),
                    .ignored = ignored(),
                    .untolerated = blocking_taint() != nullptr,
                    .malformed = !stored_state_,
                    .behind = behind,
                    .boot_id = record.boot_id.empty() ? pass_.stored.boot_id : stored_record_.boot_id,
                    .trouble_reason = record.reason,
                    .trouble = record.message,
                    .wait = answer_.wait,
                    .obstacles = answer_.obstacles};
  report.on_offer = report.can_start && report.needs_hold && visit_.open() && !admitted();
  if (!report.wait && !is_complete && !halted() && behind.empty()) report.wait = refusal ? refusal : unfit();
  if (write_fails && !is_fault(record.reason)) {
    report.trouble_reason = write_refused_reason;
    report.trouble = pass_.memory.write_error;
  }

  for (const auto& [name, package] : skyhook_.spec.packages) {
    const auto* entry = progress_.entry(package);
    const auto key = package.key();
    const bool settled = progress_.settled(package);
    if (!settled) report.unsettled.insert(name);
    const bool stored = stored_state_ && stored_state_->contains(key);
    const bool was_present = stored_state_ && model::has_package(*stored_state_, name);
    if (package.uninstall_enabled && (progress_.present(package) || was_present)) report.to_uninstall = true;
    if (entry == nullptr) continue;
    if (!settled) report.under_way.insert(name);
    if (stored && !write_fails && !stored_record_.packages.contains(key)) report.unrecorded = true;
    if (entry->state == model::State::Erroring) report.failing.insert(name);
    if (entry->state == model::State::InProgress && !model::is_interrupt(entry->stage)) {
      report.applying = name + ":" + package.version;
    }
  }
  return report;
}

}  // namespace refit::packages
