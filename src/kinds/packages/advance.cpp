// Starts the stages and the interrupt that the gate's answer allows.

#include <algorithm>
#include <ranges>

#include "kinds/packages/interrupt_group.hpp"

namespace refit::packages {
namespace {

// The kubelet would go on retrying them under pods that have returned, or in another holder's turn.
void stop_uncleared_failures(SkyhookPass& work) {
  if (work.answer.cleared) return;
  for (const auto* pod : work.failing_disruptive_steps()) {
    // One that is stale is on its way out already.
    const bool judged = work.stored_state && work.skyhook.problem.empty();
    const bool current = pod == work.visit || std::ranges::any_of(work.current_steps, [&](const auto& item) {
                           return item.second == pod;
                         });
    if (!pod->terminating && (current || (!judged && work.holder()))) work.runner.stop(*pod);
  }
}

// The try that follows a halt is a new one. If it counted as failing from the outset, it would halt its
// compartment again before its pod was made.
void forget_stuck_starts(SkyhookPass& work) {
  for (const auto& [name, package] : work.skyhook.spec.packages) {
    const auto step = work.current_steps.find(name);
    const bool is_tried = step != work.current_steps.end() && !step->second->is<steps::Suspended>();
    if (work.progress.entry(package) != nullptr && !is_tried)
      work.progress.facts(package).stuck_since.reset();
  }
}

// A pod that has yet to mount it would wait for ever.
void restore_node_config_map(SkyhookPass& work) {
  const bool is_mounted =
      work.visit != nullptr ? work.visit->package->mounts_node_config_map : !work.current_steps.empty();
  if (!is_mounted || !work.selected() || work.skyhook.deleting ||
      work.pass.cluster.config_map(node_config_map_name(work.skyhook, work.pass.stored.name)) != nullptr) {
    return;
  }
  work.pass.actions.emplace_back(
      *render_node_config_map(work.pass.cluster, work.skyhook, work.pass.stored, work.rollout.packages_json));
}

// A dependency that has work to do again would wait for such a Job, and the Job for it. It is made again
// later.
void drop_overtaken_jobs(SkyhookPass& work) {
  for (const auto& [name, package] : work.skyhook.spec.packages) {
    const auto current = work.current_steps.find(name);
    if (current == work.current_steps.end() || work.progress.runnable(package)) continue;
    const auto& step = *current->second;
    if (step.is<steps::Suspended>() && !step.terminating) work.runner.stop(step);
  }
}

void resume(SkyhookPass& work, const steps::Step& step, const Package& package) {
  if (!step.is<steps::Suspended>()) return;
  if (work.progress.disruptive(package)) {
    if (!work.answer.cleared) return;
    work.gate.disturb(work.rollout.id);
    if (!work.pass.freshly_read()) return;
  }
  work.runner.suspend(step, false);
}

void start_stage(SkyhookPass& work, const Package& package, Stage stage) {
  if (!work.pass.memory.write_error.empty())
    work.note_stuck(package, {steps::Fault::PodCannotStart, work.pass.memory.write_error});
  const auto order = work.order_for(package, stage);
  const bool restarts_something =
      model::is_interrupt(stage) && order.interrupt.type != model::InterruptType::Noop;
  const bool first_disruption = work.progress.disruptive(package) && !work.pass.memory.read_since_cordon;
  start_step(work, stage_step(order), !model::is_interrupt(stage), restarts_something || first_disruption);
}

// Returns whether any stage is under way.
bool advance_stages(SkyhookPass& work) {
  const bool hold_still = work.awaits_interrupt();
  bool under_way = false;
  for (const auto* package : work.progress.runnable()) {
    const auto stage = *work.progress.next_stage(*package);
    if (model::is_interrupt(stage)) continue;
    if (work.skyhook.spec.serial && under_way) break;
    if (const auto step = work.current_steps.find(package->name); step != work.current_steps.end()) {
      resume(work, *step->second, *package);
      under_way = true;
      continue;
    }
    if (!work.rollout.configs.contains(package->name) ||
        (work.progress.disruptive(*package) && !work.answer.cleared))
      continue;
    const auto* entry = work.progress.entry(*package);
    const bool begun = entry != nullptr && entry->stage == stage && entry->unfinished();
    if (hold_still && !begun) continue;
    under_way = true;

    // A pod whose success was just recorded delays only the next pod, not the next entry. Any other could
    // be taken for the new stage's own, or still be at work.
    const auto in_the_way = [&](const auto& item) {
      return work.skyhook.spec.serial || item.first == package->name || item.second->is_visit();
    };
    const auto spent = [&](const auto& item) {
      const auto& label = item.second->package->label;
      return item.second->template is<steps::Succeeded>() &&
             (item.second->is_visit() || (label && (label->stage != stage || item.first != package->name)));
    };
    auto pods = work.owned_steps | std::views::filter(in_the_way);
    if (std::ranges::all_of(pods, spent)) begin_stage(work, *package, stage);
    if (pods.empty() && !work.command_reboots()) start_stage(work, *package, stage);
  }
  return under_way;
}

// Marks the members that leave their interrupt to the strongest, and returns that one once all are
// configured.
const Package* gather_group(SkyhookPass& work) {
  std::vector<const Package*> group;
  for (const auto& [name, package] : work.skyhook.spec.packages) {
    if (!work.progress.runnable(package)) continue;
    const auto stage = *work.progress.next_stage(package);
    if (stage == Stage::UninstallInterrupt) return &package;
    if (stage != Stage::Uninstall && work.progress.interrupt_owed(package)) group.push_back(&package);
  }
  if (group.empty()) return nullptr;
  const auto* strongest = *std::ranges::max_element(
      group, {}, [&](const Package* each) { return work.progress.interrupt_owed(*each)->type; });
  bool configured = true;
  for (const auto* member : group) {
    if (work.progress.next_stage(*member) != Stage::Interrupt) {
      configured = false;
    } else if (member != strongest) {
      work.progress.skip_interrupt(*member);
    }
  }
  return configured ? strongest : nullptr;
}

void advance_interrupt(SkyhookPass& work, const Package& package) {
  if (const auto step = work.current_steps.find(package.name); step != work.current_steps.end())
    return resume(work, *step->second, package);
  const auto stage = *work.progress.next_stage(package);
  const bool is_new = stage == Stage::Interrupt && !work.progress.entry(package)->unfinished();
  if (is_new && !work.group.may_interrupt) return work.gate.disturb(work.rollout.id);
  bool alone = !work.runner.has_started_one();
  bool may_begin = true;
  for (const auto& step : work.runner.all()) {
    const bool is_own = owns(work.skyhook, step);
    if (step.only_pulls() || (step.command ? step.finished() : !is_own && step.dormant())) continue;
    alone = false;
    may_begin = may_begin && step.package && step.is<steps::Succeeded>() &&
                (step.is_visit() || (step.package->label && step.package->label->stage != stage));
    if (is_own) continue;
    if (step.working() || work.failed()) {
      work.obstruction = fmt::format("the interrupt waits for {} to end", step.text());
    } else if (!step.terminating && (step.job == nullptr || !step.is<steps::Succeeded>())) {
      // It would never end by itself, and would run again after a reboot. Its Skyhook makes another later.
      work.runner.stop(step);
    }
  }
  if (!may_begin) return;
  const bool begins = is_new && !work.progress.facts(package).interrupting;
  begin_stage(work, package, stage);
  if (begins) share_interrupt(work, package);
  if (work.runs_visits()) {
    order_visit(work, &package, alone);
  } else if (alone) {
    start_stage(work, package, stage);
  }
}

}  // namespace

void begin_stage(SkyhookPass& work, const Package& package, Stage stage) {
  const auto* entry = work.progress.entry(package);
  const bool again = entry != nullptr && entry->stage == stage && entry->unfinished();
  const bool still_stuck =
      again && entry->state == State::Erroring && work.progress.facts(package).stuck_since;
  work.progress.begin(package, stage);
  if (still_stuck) work.progress.entry(package)->state = State::Erroring;
  if (work.progress.disruptive(package)) work.gate.disturb(work.rollout.id);

  const auto subject = [&] {
    return fmt::format("package [{}:{}] from [{}:{}]", package.name, package.version, work.api.singular,
                       work.skyhook.name);
  };
  if (!std::exchange(work.progress.record.started, true)) {
    work.tell_of_routine("Apply", fmt::format("Applying {} stage [{}]", subject(), model::name_of(stage)));
  }
  if (!model::is_interrupt(stage)) return;
  const auto known = work.stored_record.packages.find(package.key());
  if (known == work.stored_record.packages.end() || !known->second.interrupting || !again) {
    work.tell_of_routine("Interrupt",
                         fmt::format("Interrupting node [{}] {}", work.pass.stored.name, subject()));
    work.progress.record.expects_reboot =
        work.pass.cluster.settings.reapply_on_reboot &&
        work.progress.merged_interrupt(package).type == model::InterruptType::Reboot;
  }
}

void start_step(SkyhookPass& work, steps::StepSpec spec, bool needs_node_metadata, bool reads_first) {
  const auto& [cluster, node, packages] =
      std::tie(work.pass.cluster, work.pass.stored, work.rollout.packages_json);
  if (needs_node_metadata && !cluster.settings.forecasts &&
      !(work.runs_visits() && carry_node_metadata(spec, node, packages))) {
    if (auto map = render_node_config_map(cluster, work.skyhook, node, packages))
      return work.pass.actions.push_back(std::move(*map));
  }
  const auto old = work.runner.start(spec, reads_first);
  if (!old.empty()) work.obstruction = fmt::format("its next pod waits for the old {} to go", old);
}

void advance(SkyhookPass& work) {
  work.answer = work.gate.answer(work.rollout.id);
  if (work.group.wait && (!work.answer.wait || work.answer.wait->reason == gate::Reason::AwaitingTurn))
    work.answer.wait = work.group.wait;
  if (!work.awaits_lost_interrupt) stop_uncleared_failures(work);
  if (work.visit != nullptr) tend_visit(work);
  for (const auto& [name, step] : work.owned_steps) {
    if (step->is_visit() && step != work.visit && !step->is<steps::Succeeded>()) work.runner.close(*step);
  }
  if (work.awaits_lost_interrupt) return;
  if (!work.stored_state || !work.skyhook.problem.empty()) return;
  if (work.halted()) forget_stuck_starts(work);

  auto& record = work.progress.record;
  const auto& members = work.skyhook.status.batches.members;
  if (const auto member = members.find(work.pass.stored.name);
      member != members.end() && !work.complete() && !work.leaving()) {
    if (!record.pick || record.pick->time != member->second.time) {
      record.pick = member->second;
      record.was_new = work.gate.standing().uncounted;
    }
  }
  if (!work.pass.cluster.settings.forecasts) restore_node_config_map(work);
  // Without its finalizer, nothing would be uninstalled or cleaned up if the Skyhook went now.
  if (!work.admitted() || !work.can_start() || !work.skyhook.has_finalizer()) return;
  if (work.visit != nullptr) return;
  drop_overtaken_jobs(work);
  if (work.command_reboots() && work.current_steps.empty() && !work.answer.wait)
    work.obstruction = "its stages wait for the pod in which an Operation reboots the node";
  const bool stages_under_way =
      work.runs_visits() ? order_visit(work, nullptr, work.owned_steps.empty() && !work.command_reboots())
                         : advance_stages(work);
  if (!work.answer.cleared) return;
  const auto* package = work.interrupter();
  if (package == nullptr) package = gather_group(work);
  if (package != nullptr && !stages_under_way) advance_interrupt(work, *package);
}

}  // namespace refit::packages
