#include <algorithm>

#include "base/text.hpp"
#include "base/version.hpp"
#include "planner/packages/work.hpp"

namespace refit::packages {
namespace {

// How long a kubelet may take to say that a pod has started.
constexpr Duration status_lag = 30s;

// Releases up to 0.7 could leave entries that are keyed by name alone and have no image.
bool may_have_old_entries(std::string_view release) {
  return !Version::parse(release) || (!version_less(release, "0.5.0-0") && version_less(release, "0.8.0-0"));
}

// Whether a run that has lost a ConfigMap can be taken to be waiting for it, which it would do for ever. The
// kubelet mounts it before the first container, and again after a reboot or a restart of its own.
bool awaits_mount(planner::NodePass& pass, const planner::Run& run) {
  const bool mounts_none = run.step->label && model::is_interrupt(run.step->label->stage);
  bool has_run = false;
  for (const auto& container : run.step->containers) {
    has_run = has_run || container.exit || container.last_exit;
    if (container.running || (has_run && mounts_none)) return false;
  }
  // Not from when a container ended, since the node's clock dates that.
  const auto news = pass.memory.step_news.find(run.attempts.empty() ? run.uid : run.attempts.back()->uid);
  const auto idle_since = !has_run                              ? run.created
                          : news == pass.memory.step_news.end() ? pass.now
                                                                : news->second.heard;
  return pass.reached(idle_since + planner::start_patience);
}

}  // namespace

Work::Work(planner::NodePass& pass, gate::Visit& visit, const gate::Ledger& ledger, const Rollout& rollout)
    : pass_(pass),
      visit_(visit),
      ledger_(ledger),
      rollout_(rollout),
      skyhook_(*rollout.skyhook),
      api_(*skyhook_.api),
      compartment_(rollout.compartments.of(pass.stored.name)),
      stored_state_(model::node_state_of(pass.stored.annotations, api_.node_state(skyhook_.name))),
      stored_record_(model::PackageRecord::of(pass.stored.annotations, skyhook_.name)),
      progress_(skyhook_, rollout.configs, stored_state_.value_or(model::NodeState{}), stored_record_),
      was_complete_(complete()) {
  for (const auto& run : pass.runs) {
    if (!skyhook_.owns(*run.controller)) continue;
    if (run.step->only_pulls) {
      pull_pods_.push_back(&run);
    } else {
      // A late pod can run beside a Job for the same stage. Once one has succeeded the other is stale, so
      // a success is judged first.
      const auto package = run.step->label ? run.step->label->package : "";
      const auto [first, last] = runs_.equal_range(package);
      runs_.emplace_hint(run.step->succeeded() ? first : last, package, &run);
    }
  }
  suspend_jobs();
  // Results can be neither stored in a malformed state nor judged by an invalid spec. The pods keep them.
  if (!stored_state_ || !skyhook_.problem.empty()) return;
  awaits_lost_interrupt_ = forsakes_unseen_interrupt();
  if (awaits_lost_interrupt_) return;
  if (!leaving()) {
    migrate();
    notice_reboot();
  }
  progress_.boot_id = pass.stored.boot_id;
  // A request for a pod can land long after the spec has moved on.
  for (const auto& [package, run] : runs_) {
    if (const auto& label = run->step->label) progress_.note_attempt(package, label->version, label->stage);
  }
  for (const auto& [package, run] : runs_) judge(*run);
}

// Whether an interrupt is no longer wanted whose pod may still be on its way. If the work went on, that pod
// could reboot the node under another step, or after the release.
bool Work::forsakes_unseen_interrupt() {
  const auto is_ordered = [&](const auto& item) {
    const auto entry = stored_state_->find(item.first);
    return item.second.interrupting && (entry == stored_state_->end() || entry->second.unfinished());
  };
  const auto interrupts = [](const auto& item) {
    return item.second->step->label && model::is_interrupt(item.second->step->label->stage);
  };
  return holder() && std::ranges::any_of(stored_record_.packages, is_ordered) &&
         std::ranges::none_of(runs_, interrupts) && (leaving() || ignored() || carrier() == nullptr) &&
         !pass_.reached(pass_.memory.creations_settle);
}

bool Work::complete() const {
  if (!skyhook_.problem.empty()) {
    // An invalid spec cannot say, so its last word stands. One that never ran here holds nothing up.
    const auto last = model::value_of(pass_.stored.annotations, api_.node_status(skyhook_.name));
    return last.empty() || last == model::name_of(model::Status::Complete);
  }
  return stored_state_ && progress_.complete();
}

void Work::migrate() {
  const auto key = api_.node_release(skyhook_.name);
  const auto release = model::value_of(pass_.stored.annotations, key);
  if (release == api_.stand_in_release || !may_have_old_entries(release)) return;
  model::NodeState migrated;
  for (auto [name, entry] : progress_.state) {
    if (!entry.image.empty()) {
      migrated[name] = std::move(entry);
    } else if (const auto* package = skyhook_.spec.find(entry.name, entry.version)) {
      entry.image = package->image;
      migrated.emplace(package->key(), std::move(entry));
    }
  }
  progress_ = Progress(skyhook_, rollout_.configs, std::move(migrated), stored_record_);
  for (const auto& [type, status, reason, message] : pass_.stored.conditions) {
    if (type.starts_with(api_.node_condition(skyhook_.name, "")) && !type.ends_with("/NotReady") &&
        !type.ends_with("/Erroring"))
      pass_.node.remove_condition(type);
  }
  pass_.node.annotations[key] = api_.stand_in_release;
}

void Work::notice_reboot() {
  auto& record = progress_.record;
  const auto& booted = pass_.stored.boot_id;
  if (!pass_.cluster.settings.reapply_on_reboot) {
    record.boot_id.clear();
    record.expects_reboot = false;
    return;
  }
  if (booted.empty()) return;
  // The ID is kept on the node, so that it is stored together with the reset and a reset happens once.
  const auto seen =
      record.boot_id.empty() ? skyhook_.status["nodeBootIds"][pass_.stored.name].string() : record.boot_id;
  const bool in_own_reboot =
      std::ranges::any_of(runs_, [](const auto& item) { return item.second->step->reboots; });
  record.boot_id = booted;
  if (seen.empty() || seen == booted) return;
  if (std::exchange(record.expects_reboot, false) || in_own_reboot || progress_.state.empty()) return;
  progress_.state.clear();
  record.packages.clear();
  tell_node("Reboot", fmt::format("detected reboot, resetting node for [{}] to be reapplied", skyhook_.name));
}

void Work::judge(const Run& run) {
  if (run.terminating) return;  // It may exit 0 just because it was stopped.
  const auto& step = *run.step;
  if (!step.label || step.label->invalid) return discard(run);
  const auto* package = skyhook_.spec.find(step.label->package, step.label->version);
  if (package == nullptr) return judge_unspecified(run);
  if (step.digest.empty()) adopt(run, *package);

  const auto stage = step.label->stage;
  const auto* entry = progress_.entry(*package);
  if (entry == nullptr || entry->stage != stage || !entry->unfinished()) return discard(run);
  // One that was ordered at another boot, perhaps of another machine, succeeds without rebooting.
  const auto& ordered_at = progress_.facts(*package).ordered_at_boot;
  if (!ordered_at.empty() && !step.ordered_at_boot.empty() && step.ordered_at_boot != ordered_at)
    return discard(run);
  const bool past_recall = step.reboots && (step.succeeded() || planner::is_working(run, pass_.stored));
  if (!past_recall && !runs_as_ordered(step, order_for(*package, stage))) {
    progress_.facts(*package).stuck_since.reset();
    return discard(run);
  }
  if (step.succeeded())
    return progress_.finish(*package, step.containers.empty() ? 0 : step.containers.back().restarts);
  follow(run, *package);
}

bool is_past_hope(planner::NodePass& pass, const planner::Run& run) {
  return !planner::is_working(run, pass.stored) || awaits_mount(pass, run);  // Its ConfigMaps have gone too.
}

// The package has left the spec. An uninstall is let finish, since its record would otherwise stay for ever.
void Work::judge_unspecified(const Run& run) {
  const auto& label = *run.step->label;
  const auto key = model::entry_key(label.package, label.version);
  if (label.stage != model::Stage::Uninstall || !progress_.state.contains(key)) return discard(run);
  if (run.step->succeeded()) return progress_.forget(label.package);
  if (is_past_hope(pass_, run)) discard(run);
}

// Upstream creates a pod before it stores the entry, and keeps no record of an interrupt's ID.
void Work::adopt(const Run& run, const model::Package& package) {
  const auto& step = *run.step;
  const auto stage = step.label->stage;
  const auto* entry = progress_.entry(package);
  if (entry == nullptr || !entry->unfinished()) {
    if (progress_.next_stage(package) != stage || (run.job != nullptr && run.finished())) return;
    progress_.begin(package, stage);
  }
  const auto id = split(step.resource_id, '_').front();
  if (!model::is_interrupt(stage) || progress_.entry(package)->stage != stage ||
      !id.starts_with(skyhook_.name + "-")) {
    return;
  }
  auto& facts = progress_.facts(package);
  facts.interrupt_id = id.substr(skyhook_.name.size() + 1);
  facts.interrupting = true;
  facts.ordered_at_boot.clear();  // The node may have rebooted since.
}

void Work::follow(const Run& run, const model::Package& package) {
  const auto& step = *run.step;
  const auto stage = step.label->stage;
  auto& entry = *progress_.entry(package);
  auto& facts = progress_.facts(package);
  auto trouble = planner::trouble_of(run, pass_.stored);

  const bool superseded = progress_.next_stage(package) != stage;
  const bool is_stalled = trouble || entry.state == model::State::Erroring || step.suspended;
  // Upstream's Jobs do not say what they were made from.
  const bool is_outdated = is_stalled && (run.job == nullptr || !step.digest.empty()) &&
                           !has_same_inputs(step, order_for(package, stage));
  const bool was_rerun = run.job != nullptr && run.job->recorded && entry.state != model::State::Erroring;
  // Its node's ConfigMap goes when the node leaves, so a pod that has yet to mount it never would.
  const bool too_late = !selected() && !model::is_interrupt(stage) &&
                        (std::ranges::any_of(step.containers, planner::has_its_image)
                             ? awaits_mount(pass_, run)
                             : pass_.reached(run.created + status_lag));
  if (too_late || is_outdated || was_rerun || (superseded && stage == model::Stage::Uninstall) ||
      (is_stalled && (superseded || leaving() || (ignored() && !step.suspended)))) {
    facts.stuck_since.reset();
    return discard(run);
  }

  current_runs_[package.name] = &run;
  if (run.job != nullptr) tend_job(run, package);
  if (run.phase == model::Phase::Failed && step.verdict.empty()) {
    // The kubelet never retries it. Each replacement waits about as long as all before it together.
    const auto waited = run.created - facts.stuck_since.value_or(run.created);
    if (!halted() && (!trouble || pass_.reached(run.created + std::clamp<Duration>(waited, 10s, 5min)))) {
      pass_.actions.push_back(planner::deletion_of(run, 0));
    }
  }
  if (!trouble && run.job != nullptr && run.attempts.empty() && !run.job->to_suspend &&
      pass_.reached(run.job->started + status_lag))
    trouble = {planner::Fault::PodCannotStart, run.text() + " has no pod; its events say why"};
  if (trouble && trouble->fault != planner::Fault::StepFailed)
    return note_stuck(package, std::move(*trouble));
  if (trouble || step.reboots || std::ranges::any_of(step.containers, &model::StepContainer::running)) {
    facts.stuck_since.reset();
  }
  if (trouble) {
    entry.state = model::State::Erroring;
    entry.restarts = trouble->restarts;
    troubles_.emplace(package.name, std::move(*trouble));
  }
}

void Work::note_stuck(const model::Package& package, planner::Trouble trouble) {
  auto& since = progress_.facts(package).stuck_since;
  if (!since) since = std::chrono::floor<std::chrono::seconds>(pass_.now);
  if (pass_.reached(*since + planner::start_patience))
    progress_.entry(package)->state = model::State::Erroring;
  troubles_.emplace(package.name, std::move(trouble));
}

void Work::discard(const Run& run) {
  const auto& step = *run.step;
  // A reboot that has been asked for cannot be called off, and its pod is what keeps the node held.
  if (step.reboots && planner::is_working(run, pass_.stored) && holder()) return;
  const auto entry = step.label
                         ? progress_.state.find(model::entry_key(step.label->package, step.label->version))
                         : progress_.state.end();
  const bool awaited = entry != progress_.state.end() && entry->second.stage == step.label->stage &&
                       entry->second.unfinished();
  if (step.succeeded() && !awaited) {
    if (run.job != nullptr) return record_job(run);
    // Only the pause container is left, so there is nothing to wait for.
    pass_.actions.emplace_back(planner::DeletePod{run, 0});
  } else if (skyhook_.paused() && !leaving() && !ignored() &&
             (!holder() || planner::is_working(run, pass_.stored))) {
    return;
  } else if (step.label && !step.label->invalid) {
    auto label = *step.label;
    label.invalid = true;
    json::object patch;
    object_at(patch, {"metadata", "annotations"})[step.api->package()] = label.text();
    pass_.actions.emplace_back(planner::PatchObject{run.plural(), run, std::move(patch)});
  } else {
    pass_.actions.push_back(planner::deletion_of(run));
  }
}

}  // namespace refit::packages
