// Records what a Skyhook's steps on the node have done, and discards those that no longer count.

#include <algorithm>

#include "base/text.hpp"
#include "kinds/packages/automatic_taint.hpp"
#include "kinds/packages/interrupt_group.hpp"

namespace refit::packages {
namespace {

// How long a kubelet may take to say that a pod has started.
constexpr Duration status_lag = 30s;
// As long as Kubernetes leaves an ordinary pod on a node that it cannot reach.
constexpr Duration unreachable_patience = 5min;

std::optional<Instant> unreachable_since(const model::Node& node) {
  const auto taint = std::ranges::find_if(node.taints, [](const model::Taint& each) {
    return each.key == model::unreachable_taint && !each.time_added.empty();
  });
  return taint == node.taints.end() ? std::nullopt : parse_time(taint->time_added);
}

// An interrupt cannot be called off half-way.
void suspend_jobs(SkyhookPass& work) {
  if (!work.skyhook.paused()) return;
  for (const auto& [package, step] : work.owned_steps) {
    const auto& label = step->package->label;
    if (step->job == nullptr || step->job->to_suspend || step->finished() || step->terminating) continue;
    if ((step->is_visit() || (label && !label->invalid)) && !step->interrupts())
      work.runner.suspend(*step, true);
  }
}

// Whether an interrupt is no longer wanted whose pod may still be on its way. If the work went on, that pod
// could reboot the node under another step, or after the release.
bool forsakes_unseen_interrupt(SkyhookPass& work) {
  const auto is_ordered = [&](const auto& item) {
    const auto entry = work.stored_state->find(item.first);
    return item.second.interrupting && (entry == work.stored_state->end() || entry->second.unfinished());
  };
  const auto interrupts = [](const auto& item) { return item.second->interrupts(); };
  return work.holder() && std::ranges::any_of(work.stored_record.packages, is_ordered) &&
         std::ranges::none_of(work.owned_steps, interrupts) &&
         (work.leaving() || work.ignored || work.interrupter() == nullptr) &&
         !work.pass.reached(work.pass.memory.creations_settle);
}

void notice_reboot(SkyhookPass& work) {
  auto& record = work.progress.record;
  const auto& booted = work.pass.stored.boot_id;
  if (!work.pass.cluster.settings.reapply_on_reboot) {
    record.boot_id.clear();
    record.expects_reboot = false;
    return;
  }
  if (booted.empty()) return;
  // The ID is kept on the node, so that it is stored together with the reset and a reset happens once.
  const auto seen = record.boot_id.empty()
                        ? work.skyhook.status["nodeBootIds"][work.pass.stored.name].string()
                        : record.boot_id;
  const bool in_own_reboot =
      std::ranges::any_of(work.owned_steps, [](const auto& item) { return item.second->reboots(); });
  record.boot_id = booted;
  if (seen.empty() || seen == booted) return;
  if (std::exchange(record.expects_reboot, false) || in_own_reboot || work.progress.state.empty()) return;
  work.progress.state.clear();
  record.packages.clear();
  add_automatic_taint(work.pass.cluster.settings, work.rollout, work.pass.node);
  work.tell_node("Reboot",
                 fmt::format("detected reboot, resetting node for [{}] to be reapplied", work.skyhook.name));
}

void tend_job(SkyhookPass& work, const steps::Step& step) {
  if (step.is<steps::Failed>() && !step.job->recorded) work.runner.retire(step);
  // Its pod would wait for the node without limit, and keep the turn from whoever has come to repair it.
  const auto lost = unreachable_since(work.pass.stored);
  const bool is_in_the_way = lost && !step.finished() && work.holder() && work.gate.holders().size() > 1;
  if (is_in_the_way && work.pass.reached(*lost + unreachable_patience)) return work.runner.stop(step);
  work.runner.tend(step);
}

// The package has left the spec. An uninstall is let finish, since its record would otherwise stay for ever.
void judge_unspecified(SkyhookPass& work, const steps::Step& step) {
  const auto& label = *step.package->label;
  const auto key = entry_key(label.package, label.version);
  if (label.stage != model::Stage::Uninstall || !work.progress.state.contains(key))
    return discard(work, step);
  if (step.is<steps::Succeeded>()) return work.progress.forget(label.package);
  if (work.runner.is_past_hope(step)) discard(work, step);
}

// Upstream creates a pod before it stores the entry, and keeps no record of an interrupt's ID.
void adopt(SkyhookPass& work, const steps::Step& step, const Package& package) {
  const auto& pod = *step.package;
  const auto stage = pod.label->stage;
  const auto* entry = work.progress.entry(package);
  if (entry == nullptr || !entry->unfinished()) {
    if (work.progress.next_stage(package) != stage || (step.job != nullptr && step.finished())) return;
    work.progress.begin(package, stage);
  }
  const auto id = split(pod.resource_id, '_').front();
  if (!model::is_interrupt(stage) || work.progress.entry(package)->stage != stage ||
      !id.starts_with(work.skyhook.name + "-")) {
    return;
  }
  auto& facts = work.progress.facts(package);
  facts.interrupt_id = id.substr(work.skyhook.name.size() + 1);
  facts.interrupting = true;
  facts.ordered_at_boot.clear();  // The node may have rebooted since.
}

void follow(SkyhookPass& work, const steps::Step& step, const Package& package) {
  const auto& pod = *step.package;
  const auto stage = pod.label->stage;
  auto& entry = *work.progress.entry(package);
  auto& facts = work.progress.facts(package);
  auto trouble = step.trouble;

  const bool superseded = work.progress.next_stage(package) != stage;
  const bool is_stalled = trouble || entry.state == model::State::Erroring || step.is<steps::Suspended>();
  // Upstream's Jobs do not say what they were made from.
  const bool is_outdated = is_stalled && (step.job == nullptr || !pod.digest.empty()) &&
                           !has_same_inputs(pod, work.order_for(package, stage));
  const bool was_rerun = step.job != nullptr && step.job->recorded && entry.state != model::State::Erroring;
  // Its node's ConfigMap goes when the node leaves, so a pod that has yet to mount it never would.
  const bool too_late = !work.selected() && !model::is_interrupt(stage) &&
                        (std::ranges::any_of(step.containers, steps::has_its_image)
                             ? work.runner.awaits_mount(step)
                             : work.pass.reached(step.created + status_lag));
  if (too_late || is_outdated || was_rerun || (superseded && stage == model::Stage::Uninstall) ||
      (is_stalled && (superseded || work.leaving() || (work.ignored && !step.is<steps::Suspended>())))) {
    facts.stuck_since.reset();
    return discard(work, step);
  }

  work.current_steps[package.name] = &step;
  if (step.job != nullptr) tend_job(work, step);
  if (step.is<steps::Lost>()) {
    // The kubelet never retries it. Each replacement waits about as long as all before it together.
    const auto waited = step.created - facts.stuck_since.value_or(step.created);
    if (!work.halted() &&
        (!trouble || work.pass.reached(step.created + std::clamp<Duration>(waited, 10s, 5min)))) {
      work.runner.stop(step, 0);
    }
  }
  if (!trouble && lacks_a_pod(work, step))
    trouble = {steps::Fault::PodCannotStart, step.text() + " has no pod; its events say why"};
  if (trouble && trouble->fault != steps::Fault::StepFailed)
    return work.note_stuck(package, std::move(*trouble));
  if (trouble || step.reboots() || std::ranges::any_of(step.containers, &model::StepContainer::running)) {
    facts.stuck_since.reset();
  }
  if (trouble) {
    entry.state = model::State::Erroring;
    entry.restarts = trouble->restarts;
    work.troubles.emplace(package.name, std::move(*trouble));
  }
}

}  // namespace

bool lacks_a_pod(SkyhookPass& work, const steps::Step& step) {
  return step.job != nullptr && step.attempts.empty() && !step.job->to_suspend && !step.job->resuming &&
         work.pass.reached(step.job->started + status_lag);
}

void discard(SkyhookPass& work, const steps::Step& step) {
  const auto& pod = *step.package;
  if (step.is_part()) return work.stale_parts.push_back(&step);
  // A reboot that has been asked for cannot be called off, and its pod is what keeps the node held.
  if (step.reboots() && step.working() && work.holder() && !lacks_a_pod(work, step) &&
      !(step.is_visit() && work.runner.awaits_mount(step)))
    return;
  const auto entry = pod.label ? work.progress.state.find(entry_key(pod.label->package, pod.label->version))
                               : work.progress.state.end();
  const bool awaited = entry != work.progress.state.end() && entry->second.stage == pod.label->stage &&
                       entry->second.unfinished();
  if (step.is<steps::Succeeded>() && !awaited) {
    work.runner.retire(step);
  } else if (work.skyhook.paused() && !work.leaving() && !work.ignored &&
             (!work.holder() || step.working())) {
    return;
  } else if (pod.label && !pod.label->invalid) {
    auto label = *pod.label;
    label.invalid = true;
    json::object patch;
    object_at(patch, {"metadata", "annotations"})[pod.api->package()] = label.text();
    work.pass.actions.emplace_back(planner::PatchObject{step.plural(), step, std::move(patch)});
  } else {
    work.runner.stop(step);
  }
}

void judge(SkyhookPass& work, const steps::Step& step) {
  if (step.terminating) return;  // It may exit 0 just because it was stopped.
  const auto& pod = *step.package;
  if (!pod.label || pod.label->invalid) return discard(work, step);
  const auto* package = work.skyhook.spec.find(pod.label->package, pod.label->version);
  if (package == nullptr) return judge_unspecified(work, step);
  if (pod.digest.empty()) adopt(work, step, *package);

  const auto stage = pod.label->stage;
  const auto* entry = work.progress.entry(*package);
  if (entry == nullptr || entry->stage != stage || !entry->unfinished()) return discard(work, step);
  // One that was ordered at another boot, perhaps of another machine, succeeds without rebooting.
  const auto& ordered_at = work.progress.facts(*package).ordered_at_boot;
  if (!ordered_at.empty() && !pod.ordered_at_boot.empty() && pod.ordered_at_boot != ordered_at)
    return discard(work, step);
  const bool past_recall = step.reboots() && (step.is<steps::Succeeded>() || step.working());
  if (!past_recall && !runs_as_ordered(pod, work.order_for(*package, stage))) {
    work.progress.facts(*package).stuck_since.reset();
    return discard(work, step);
  }
  if (!step.is<steps::Succeeded>()) return follow(work, step, *package);
  if (stage == Stage::Interrupt) note_shared_interrupt(work, *package, pod);
  work.progress.finish(*package, step.restarts);
}

void observe(SkyhookPass& work) {
  for (const auto& step : work.runner.all()) {
    if (!owns(work.skyhook, step) || step.only_pulls()) continue;
    // A late pod can run beside a Job for the same stage. Once one has succeeded the other is stale, so a
    // success is judged first.
    const auto package = step.package->label ? step.package->label->package : "";
    const auto [first, last] = work.owned_steps.equal_range(package);
    work.owned_steps.emplace_hint(step.is<steps::Succeeded>() ? first : last, package, &step);
  }
  suspend_jobs(work);
  // Results can be neither stored in a malformed state nor judged by an invalid spec. The pods keep them.
  if (!work.stored_state || !work.skyhook.problem.empty()) return;
  work.awaits_lost_interrupt = forsakes_unseen_interrupt(work);
  if (work.awaits_lost_interrupt) return;
  if (!work.leaving()) notice_reboot(work);
  work.progress.boot_id = work.pass.stored.boot_id;
  // A request for a pod can land long after the spec has moved on. A pod whose Job is gone was counted with
  // that Job, and may be only a lagging watch's memory.
  for (const auto& [package, step] : work.owned_steps) {
    if (const auto& label = step->package->label; label && !step->orphaned)
      work.progress.note_attempt(package, label->version, label->stage);
  }
  note_stray_visits(work);
  // Only now, since what is found of a step must not be about an entry that is then displaced.
  for (const auto& [package, step] : work.owned_steps) {
    if (!step->is_visit()) judge(work, *step);
  }
  observe_visits(work);
}

}  // namespace refit::packages
