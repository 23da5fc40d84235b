// Writes the outcome of a pass to the node.

#include <algorithm>

#include "base/text.hpp"
#include "kinds/packages/skyhook_pass.hpp"

namespace refit::packages {
namespace {

using model::Status;

constexpr std::string_view not_ready_type = "NotReady";
constexpr std::string_view erroring_type = "Erroring";

Status status_of(const SkyhookPass& work) {
  if (work.skyhook.paused()) return Status::Paused;
  if (work.skyhook.disabled() && !work.rollout.finished) return Status::Disabled;
  if (work.complete()) return Status::Complete;
  if (!work.stored_state) return Status::Unknown;
  if (work.group.wait && work.failed()) return Status::Erroring;
  if (!work.behind.empty()) return work.holder() ? Status::InProgress : Status::Waiting;
  if (work.ignored || work.blocking_taint() != nullptr ||
      (!work.progress.has_runnable() && !work.progress.record.visit))
    return Status::Blocked;
  if (work.failed()) return Status::Erroring;
  if (work.progress.record.started || !work.current_steps.empty()) return Status::InProgress;
  return work.rollout.policy_problem.empty() ? Status::Waiting : Status::Unknown;
}

void note_trouble(SkyhookPass& work, const std::string& subject, const steps::Trouble& trouble) {
  auto& record = work.progress.record;
  const auto reason = model::name_of(trouble.fault);
  const bool same_trouble = record.reason == reason && record.message.starts_with(subject);
  // Between tries the kubelet only says that it is backing off, which would hide the cause.
  if (!same_trouble || !trouble.backing_off) record.message = subject + trouble.text;
  record.reason = reason;
  if (same_trouble) return;
  work.pass.events.push_back({work.rollout.id, true, record.reason,
                              fmt::format("Node {}: {}", work.pass.stored.name, record.message)});
}

void explain(SkyhookPass& work) {
  auto& record = work.progress.record;
  for (const auto& [name, trouble] : work.troubles) {
    const auto* entry = work.progress.entry(work.skyhook.spec.packages.at(name));
    if (entry == nullptr) continue;  // Another pod's result has removed it since.
    return note_trouble(
        work, fmt::format("package {}:{}, stage {}: ", name, entry->version, model::name_of(entry->stage)),
        trouble);
  }
  if (work.preflight_trouble) return note_trouble(work, "before the cordon: ", *work.preflight_trouble);
  // While a failed step is being tried again, its last words stand.
  const auto is_stuck = [](const auto& item) { return item.second.stuck_since.has_value(); };
  const auto is_retried = [&](const auto& item) { return work.progress.is_erroring(item.second); };
  if (is_fault(record.reason) && !work.complete() &&
      (work.failed() || std::ranges::any_of(work.skyhook.spec.packages, is_retried) ||
       std::ranges::any_of(record.packages, is_stuck)))
    return;

  record.message = work.obstruction;
  record.reason = work.obstruction.empty() ? "" : obstructed_reason;
  if (status_of(work) == Status::Blocked) {
    record.reason = "Blocked";
    const auto* taint = work.blocking_taint();
    const auto is_artifact = [](const auto& item) { return item.second.needs_artifact(); };
    record.message =
        work.ignored
            ? fmt::format("the node has the label {}=true", model::ignore_label_in(work.pass.stored.labels))
        : taint != nullptr ? fmt::format("taint {} is not in additionalTolerations", taint->text())
        : std::ranges::any_of(work.progress.state, is_artifact)
            ? "a package was installed from an OCI artifact, which Refit cannot run: name an image, and "
              "rerun the package"
            : "a package depends on one that is uninstalled";
  }
}

void store_progress(SkyhookPass& work) {
  auto& annotations = work.pass.node.annotations;
  if (work.progress.state != *work.stored_state) {
    annotations[work.rollout.state_key] = to_text(node_state_to_json(work.progress.state));
  }
  const auto& key = work.rollout.record_key;
  if (work.progress.record == PackageRecord{}) {
    annotations.erase(key);
  } else if (work.progress.record != work.stored_record) {
    annotations[key] = work.progress.record.text();
  }
}

// The gate's state, in the keys that a NodeWright's tools read.
void store_drain(SkyhookPass& work) {
  constexpr std::size_t most_pods_named = 10;
  constexpr std::size_t longest_name = 50;  // With "drainBlocked_", the 63 characters of an annotation key.
  if (!work.api.runs_jobs || work.skyhook.name.size() > longest_name) return;
  auto& annotations = work.pass.node.annotations;
  annotations.erase(work.api.drain_blocked(work.skyhook.name));
  if (work.answer.obstacles.empty()) {
    annotations.erase(work.api.drain_start(work.skyhook.name));
    return;
  }
  annotations.try_emplace(work.api.drain_start(work.skyhook.name), format_time(work.pass.now));
  json::array blocked;
  for (const auto& [pod, reason, detail] : work.answer.obstacles) {
    if (reason == gate::Reason::PodsTerminating || reason == gate::Reason::ProtectedPods ||
        blocked.size() == most_pods_named)
      continue;
    const auto parts = split(pod, '/');
    blocked.push_back(json::object{{"namespace", parts.front()},
                                   {"name", parts.back()},
                                   {"reason", model::name_of(reason)},
                                   {"detail", detail}});
  }
  if (!blocked.empty()) annotations[work.api.drain_blocked(work.skyhook.name)] = to_text(blocked);
}

void store_status(SkyhookPass& work, Status status) {
  auto& node = work.pass.node;
  const auto& name = work.skyhook.name;
  node.labels[work.rollout.status_key] = model::name_of(status);
  const bool forecasts = work.pass.cluster.settings.forecasts;
  // Any one key tells that the node is not new.
  if (!forecasts || !work.api.has_key_in(node.annotations))
    node.annotations.try_emplace(work.rollout.release_key, work.api.stand_in_release);
  if (forecasts) return;

  node.annotations[work.rollout.status_key] = model::name_of(status);
  const bool erroring = std::ranges::any_of(work.skyhook.spec.packages, [&](const auto& item) {
    const auto* entry = work.progress.entry(item.second);
    return entry != nullptr &&
           (entry->state == model::State::Erroring || entry->state == model::State::Unknown);
  });
  const bool is_complete = work.complete();
  node.set_condition({work.api.node_condition(name, not_ready_type), !is_complete,
                      is_complete ? "Complete" : "Incomplete",
                      fmt::format("{} {} Ready", work.api.kind, name)});
  node.set_condition({work.api.node_condition(name, erroring_type), erroring,
                      erroring ? "Package(s) Erroring or Unknown" : "Not Erroring",
                      fmt::format("Package Erroring or Unknown for {}", name)});
}

void clean_up(SkyhookPass& work) {
  auto& node = work.pass.node;
  const auto& name = work.skyhook.name;
  node.labels.erase(work.rollout.status_key);
  for (const auto& key : {work.rollout.status_key, work.api.drain_start(name), work.api.drain_blocked(name)})
    node.annotations.erase(key);
  node.remove_condition(work.api.node_condition(name, not_ready_type));
  node.remove_condition(work.api.node_condition(name, erroring_type));

  // Whoever adopts these entries assumes that a package's own interrupt is owed until post-interrupt, and
  // that no reboot has been asked for. Only facts that say otherwise stay: each prevents a second reboot.
  // A displaced entry would pass for installed without its facts.
  auto kept = std::move(work.progress.record.packages);
  std::erase_if(kept, [&](const auto& item) {
    const auto& entry = work.progress.state.at(item.first);
    const bool past_interrupt = entry.stage == model::Stage::Config && !item.second.owes_own_interrupt;
    return !past_interrupt && !item.second.interrupting && !item.second.displaced;
  });
  work.progress.record = {.packages = std::move(kept), .visit = work.progress.record.visit};
  if (work.stored_state) store_progress(work);
  if (work.progress.state.empty()) {
    node.annotations.erase(work.rollout.state_key);
    node.annotations.erase(work.rollout.release_key);
    node.annotations.erase(work.rollout.record_key);
  }
}

}  // namespace

NodeResult publish(SkyhookPass& work) {
  NodeResult result;
  if (work.awaits_lost_interrupt) {
    work.progress.state = *work.stored_state;
    work.progress.record = work.stored_record;
    work.progress.record.reason = obstructed_reason;
    work.progress.record.message =
        "an interrupt's pod was asked for and has not appeared; it may for up to a minute";
    store_progress(work);
    result.residue = work.leaving();
    if (work.selected()) result.report = report(work, Status::InProgress);
    return result;
  }
  const bool valid = work.skyhook.problem.empty();
  if (valid ? work.leaving() : work.rollout.cleaning) {
    const auto before = work.pass.node;
    clean_up(work);
    const bool can_finish = !work.pass.stored.unreachable();
    result.residue = work.pass.node.differs_from(before) || (work.has_working_step() && can_finish);
    if (work.selected()) result.report = report(work, Status::Unknown);
    return result;
  }
  if (!work.selected()) return result;
  if (!valid) {
    result.report = NodeReport{.compartment = *work.compartment};
    return result;
  }

  auto& record = work.progress.record;
  const bool is_complete = work.complete();
  const bool finishes_now = is_complete && record.started && !work.skyhook.deleting;
  if (is_complete || !work.admitted()) {
    record.started = false;
    record.pick.reset();
    record.validated.clear();
  }
  if (is_complete) record.expects_reboot = false;
  if (finishes_now)
    work.tell_of_routine("State", fmt::format("{} [{}] complete.", work.api.kind, work.skyhook.name));
  explain(work);
  if (work.stored_state) store_progress(work);
  store_drain(work);
  const auto current = status_of(work);
  store_status(work, current);
  result.report = report(work, current);
  return result;
}

}  // namespace refit::packages
