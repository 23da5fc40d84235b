// A visit, from its record to its last result. The pod goes from part to part by itself, so the entries
// follow it.

#include <algorithm>

#include "kinds/packages/visit_plan.hpp"

namespace refit::packages {
namespace {

using Part = VisitRecord::Part;

// How long a kubelet may take to tell the parts that a visit is closed, and to report that they have left.
constexpr Duration closing_patience = 30s;

const std::string& name_of(const steps::Step& part) { return part.package->part->name; }

bool is_open(const VisitRecord& visit, const std::string& name) {
  return std::ranges::count(visit.open, name, &Part::name) > 0;
}

bool waits(const VisitRecord& visit, const steps::Step& part) {
  return std::ranges::any_of(part.package->part->after,
                             [&](const auto& name) { return is_open(visit, name); });
}

void close(SkyhookPass& work, bool is_spoilt) {
  auto& visit = *work.progress.record.visit;
  if (!visit.closed) visit.closed = std::chrono::ceil<std::chrono::seconds>(work.pass.now);
  visit.spoilt = visit.spoilt || is_spoilt;
}

// For a part that may have run, with no result that counts.
void take_as_attempted(SkyhookPass& work, const Part& part) {
  if (!part.is_in_doubt()) return;
  const auto* package = work.skyhook.spec.find(part.package, part.version);
  work.progress.begin(package != nullptr ? *package : Package{.name = part.package, .version = part.version},
                      part.stage);
}

void forget_visit(SkyhookPass& work) {
  const auto visit = std::exchange(work.progress.record.visit, std::nullopt);
  for (const auto& part : visit->open) take_as_attempted(work, part);
}

// Each of these returns whether the part is no longer open.
bool follow_validation(SkyhookPass& work, const steps::Step& part) {
  const auto& label = *part.package->label;
  const auto* package = work.skyhook.spec.find(label.package, label.version);
  const bool is_moot = work.holder() || !work.admitted() || work.leaving() || work.ignored;
  if (package == nullptr || work.progress.record.visit->generation != work.skyhook.generation_id() ||
      !has_same_inputs(*part.package, work.order_for(*package, label.stage)) || is_moot) {
    close(work, true);
    return true;
  }
  if (part.trouble) {
    const bool overdue = part.trouble->fault == steps::Fault::StepFailed ||
                         work.pass.reached(part.created + steps::start_patience);
    work.preflight_trouble = {*part.trouble, overdue};
    work.preflight_trouble->text =
        fmt::format("package {}:{}: {}", label.package, label.version, part.trouble->text);
  }
  // Nothing retries a pod that the kubelet has refused.
  if (part.is<steps::Lost>() && work.pass.reached(part.created + steps::start_patience))
    work.runner.stop(part, 0);
  if (part.is<steps::Failed>() && !part.job->recorded) work.runner.retire(part);
  return part.is<steps::Succeeded>();
}

bool follow_stage(SkyhookPass& work, const steps::Step& part, Part& open) {
  if (!open.begun) {
    // It starts with the kubelet, but counts only once the node could pass to the next work under this hold.
    if (part.expects_reboot() && !work.is_back()) return false;
    // Its container runs whether it waits or works, and it may yet leave.
    if (work.progress.record.visit->closed && !part.is<steps::Succeeded>() && !part.trouble) return false;
    const auto* package = work.skyhook.spec.find(open.package, open.version);
    const bool is_due =
        package != nullptr && work.progress.runnable(*package) &&
        work.progress.next_stage(*package) == open.stage &&
        (open.stage != Stage::Config || has_same_inputs(*part.package, work.order_for(*package, open.stage)));
    if (!is_due) {
      take_as_attempted(work, open);
      close(work, true);
      return true;
    }
    work.progress.begin(*package, open.stage);
    open.begun = true;
  }
  judge(work, part);
  const bool is_stale = std::ranges::count(work.stale_parts, &part) > 0;
  if (is_stale) close(work, true);
  return is_stale || part.is<steps::Succeeded>();
}

bool follow_part(SkyhookPass& work, const steps::Step& part, Part& open) {
  const auto* skipped = std::get_if<steps::Skipped>(&part.state);
  // Or its Job has ended, and the pod that had the result has gone.
  if (skipped != nullptr || (part.job != nullptr && part.job->complete && !part.is<steps::Succeeded>() &&
                             work.pass.reached(part.job->completed + closing_patience))) {
    if (skipped == nullptr || skipped->had_begun) take_as_attempted(work, open);
    close(work, false);
    return true;
  }
  if (part.terminating || waits(*work.progress.record.visit, part)) return false;
  return part.validates() ? follow_validation(work, part) : follow_stage(work, part, open);
}

void follow_visit(SkyhookPass& work, const steps::Step& step) {
  auto& record = work.progress.record;
  auto& open = record.visit->open;
  const auto is_validating = [&] {
    return std::ranges::any_of(step.parts, [&](const auto& part) {
      return part.validates() && is_open(*record.visit, name_of(part));
    });
  };
  const bool was_validating = is_validating();
  for (const auto& part : step.parts) {
    const auto found = std::ranges::find(open, name_of(part), &Part::name);
    if (found != open.end() && follow_part(work, part, *found)) open.erase(found);
  }
  if (was_validating && !is_validating() && !record.visit->closed)
    record.validated = work.rollout.validation_digest;
  if (!open.empty()) {
    work.visit = &step;
  } else {
    record.visit.reset();
  }
}

// The pod or Job that the record names. Null if there is none.
const steps::Step* ordered_visit(const SkyhookPass& work) {
  const auto& ordered = work.progress.record.visit;
  for (const auto& [name, step] : work.owned_steps) {
    if (ordered && step->is_visit() && step->parts.front().package->part->visit == ordered->id) return step;
  }
  return nullptr;
}

// For one that has no part left whose result would count.
void dismiss(SkyhookPass& work, const steps::Step& step) {
  const bool job_is_ending = step.job != nullptr && !step.finished() && !step.attempts.empty() &&
                             step.attempts.back()->package->succeeded();
  if (!step.terminating && !job_is_ending) discard(work, step);
}

bool may_start(const SkyhookPass& work) { return work.admitted() && work.can_start(); }

// Whether the parts that have yet to begin are still those that should.
bool may_go_on(const SkyhookPass& work, const VisitPlan& plan) {
  const auto& visit = *work.progress.record.visit;
  // Not can_start(), since a node that its own reboot has left not Ready goes on.
  const bool is_allowed = !work.halted() && !work.leaving() && !work.ignored && work.behind.empty() &&
                          !work.gate.pause_for(work.rollout.id) && work.blocking_taint() == nullptr &&
                          visit.generation == work.skyhook.generation_id();
  return std::ranges::all_of(work.visit->parts, [&](const steps::Step& part) {
    if (!is_open(visit, name_of(part)) || !waits(visit, part)) return true;
    const auto planned = std::ranges::find(plan, name_of(part), &PartOrder::name);
    return is_allowed && planned != plan.end() && (visit.held || !planned->disruptive) &&
           has_same_inputs(*part.package, planned->stage);
  });
}

// A visit whose parts all fail must not keep other packages from running.
bool keeps_work_waiting(const SkyhookPass& work, const VisitPlan& plan) {
  return may_start(work) && std::ranges::any_of(plan, [&](const PartOrder& part) {
           return part.after.empty() && !part.validates && !is_open(*work.progress.record.visit, part.name());
         });
}

void resume(SkyhookPass& work) {
  const auto& visit = *work.progress.record.visit;
  if (visit.held) {
    if (!work.answer.cleared) return;
    work.gate.disturb(work.rollout.id);
    if (!work.pass.freshly_read()) return;
  }
  work.runner.suspend(*work.visit, false);
}

// A changed configuration has no entry of its own to put in doubt, so it is begun at once.
bool begins_with_visit(const VisitPlan& plan, const PartOrder& part) {
  const auto is_of_its_package = [&](const PartOrder& each) {
    return &each.stage.package == &part.stage.package;
  };
  return !part.validates &&
         (part.after.empty() ||
          (part.stage.stage == Stage::Config && &*std::ranges::find_if(plan, is_of_its_package) == &part));
}

VisitRecord record_of(const SkyhookPass& work, const VisitPlan& plan) {
  // The patch that stores it is conditional on this version of the node, so no other visit has the same.
  VisitRecord visit{.id = model::short_digest(work.pass.stored.uid + work.pass.stored.resource_version),
                    .digest = digest_of(plan),
                    .generation = work.skyhook.generation_id(),
                    .held = std::ranges::any_of(plan, &PartOrder::disruptive)};
  for (const auto& part : plan) {
    const auto& package = part.stage.package;
    visit.open.push_back({part.name(), package.name, package.version, part.stage.stage,
                          part.validates || begins_with_visit(plan, part)});
  }
  return visit;
}

}  // namespace

void note_stray_visits(SkyhookPass& work) {
  const auto* own = ordered_visit(work);
  for (const auto& [name, step] : work.owned_steps) {
    if (step == own) continue;
    for (const auto& part : step->parts) {
      const auto& label = *part.package->label;
      if (!part.validates() && !part.queued && !part.is<steps::Skipped>())
        work.progress.note_attempt(label.package, label.version, label.stage);
    }
  }
}

void observe_visits(SkyhookPass& work) {
  auto& ordered = work.progress.record.visit;
  if (const auto* own = ordered_visit(work)) follow_visit(work, *own);
  for (const auto& [name, step] : work.owned_steps) {
    if (step->is_visit() && step != work.visit) dismiss(work, *step);
  }
  // Its pod has yet to be made, or has been lost. If it is made again as it was, the host knows what is done.
  if (ordered && work.visit == nullptr &&
      (ordered->closed || ordered->generation != work.skyhook.generation_id() || work.leaving() ||
       !work.runs_visits() || !work.progress.has_runnable()))
    forget_visit(work);
}

void tend_visit(SkyhookPass& work) {
  const auto& step = *work.visit;
  const auto& visit = *work.progress.record.visit;
  if (step.terminating) return;
  const auto* interrupter =
      step.interrupts() && is_open(visit, name_of(step.parts.front())) ? work.interrupter() : nullptr;
  const auto plan = plan_visit(work, interrupter);
  if (!may_go_on(work, plan)) close(work, false);
  // What closed it may have taken a ConfigMap away, without which it cannot start, or start again.
  const bool cannot_start = visit.closed &&
                            (step.is<steps::Running>() || (step.is<steps::Failing>() && !work.halted())) &&
                            (lacks_a_pod(work, step) || work.runner.awaits_mount(step));
  const bool is_at_work = !cannot_start && std::ranges::any_of(step.parts, [&](const steps::Step& part) {
    return is_open(visit, name_of(part)) && !part.queued && part.is<steps::Running>();
  });
  const bool is_suspended = step.is<steps::Suspended>();
  const auto is_due = [&](const Part& part) {
    return part.begun && std::ranges::count(plan, part.name, &PartOrder::name) > 0 &&
           std::ranges::find(plan, part.name, &PartOrder::name)->after.empty();
  };
  if (cannot_start || (!is_at_work && keeps_work_waiting(work, plan)) ||
      (is_suspended && !work.halted() && std::ranges::none_of(visit.open, is_due)))
    close(work, true);

  // A Job's next try waits until all of this pod's containers have ended.
  const bool has_failed_try =
      step.job != nullptr && !step.job->restarts_in_place && !step.attempts.empty() &&
      std::ranges::any_of(step.attempts.back()->package->containers, &model::StepContainer::failed);
  // Parts that say that they have not begun leave no doubt.
  if (visit.spoilt && !is_at_work &&
      (step.dormant() || step.finished() || std::ranges::none_of(visit.open, &Part::is_in_doubt) ||
       work.pass.reached(*visit.closed + closing_patience)))
    discard(work, step);
  if (visit.closed || has_failed_try) work.runner.close(step);
  if (is_suspended && !visit.spoilt && may_start(work)) resume(work);
}

bool order_visit(SkyhookPass& work, const Package* interrupter, bool may_start) {
  auto& ordered = work.progress.record.visit;
  auto plan = plan_visit(work, interrupter);
  if (plan.empty()) {
    if (work.validates_first()) work.progress.record.validated = work.rollout.validation_digest;
    return false;
  }
  // Any other pod could still be at work.
  if (!std::ranges::all_of(work.owned_steps,
                           [](const auto& item) { return item.second->template is<steps::Succeeded>(); }))
    return true;
  if (ordered && ordered->digest != digest_of(plan)) {
    // A spent pod bears on the plan, and is not deleted while each pass stores a new one.
    if (!work.owned_steps.empty()) return true;
    forget_visit(work);
    plan = plan_visit(work, interrupter);
    if (plan.empty()) return false;
  }
  const auto before = work.progress.state;
  for (const auto& part : plan) {
    if (!begins_with_visit(plan, part) || model::is_interrupt(part.stage.stage)) continue;
    begin_stage(work, part.stage.package, part.stage.stage);
  }
  if (work.progress.state != before) plan = plan_visit(work, interrupter);  // What has begun goes first.
  if (!ordered) ordered = record_of(work, plan);
  if (ordered->held) work.gate.disturb(work.rollout.id);
  if (!may_start) return true;

  for (const auto& part : plan) {
    if (part.after.empty() && !part.validates && !work.pass.memory.write_error.empty())
      work.note_stuck(part.stage.package, {steps::Fault::PodCannotStart, work.pass.memory.write_error});
  }
  if (ordered != work.stored_record.visit) return true;  // This pass writes, so it would start nothing.
  const bool restarts_something =
      interrupter != nullptr && plan.front().stage.interrupt.type != model::InterruptType::Noop;
  start_step(work, visit_step(ordered->id, plan), plan.size() > (interrupter != nullptr ? 1U : 0U),
             restarts_something || (ordered->held && !work.pass.memory.read_since_cordon));
  return true;
}

}  // namespace refit::packages
