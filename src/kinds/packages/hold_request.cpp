// What a Skyhook asks of the gate, and what it makes sure of first.

#include <algorithm>

#include "kinds/packages/skyhook_pass.hpp"

namespace refit::packages {
namespace {

using gate::Intent;

// Keeps the pod that pulls them for as long as it is wanted.
std::optional<gate::Wait> pull_images(SkyhookPass& work, bool pulls) {
  // A pod may never start, as on a node with a broken pod network, which the stages do not need.
  constexpr Duration patience = 20min;
  std::optional<steps::StepSpec> wanted;
  if (pulls) {
    std::vector<const Package*> unsettled;
    for (const auto& [name, package] : work.skyhook.spec.packages) {
      if (!work.progress.settled(package)) unsettled.push_back(&package);
    }
    wanted = pull_step(work.pass.cluster.settings, work.skyhook, unsettled, work.pass.stored.name);
  }
  const steps::Step* pull = nullptr;
  for (const auto& step : work.runner.all()) {
    if (!step.only_pulls() || !owns(work.skyhook, step)) continue;
    if (wanted && step.name == wanted->name) {
      pull = &step;
    } else if (!step.terminating) {
      work.runner.stop(step, 0);
    }
  }
  if (!wanted) return std::nullopt;
  if (pull == nullptr) {
    work.runner.start(*wanted, false);
  } else if (pull->trouble) {
    work.preflight_trouble = {*pull->trouble, work.pass.reached(pull->created + steps::start_patience)};
    return gate::Wait{gate::Reason::PullingImages, pull->trouble->text};
  } else if (pull->is<steps::Succeeded>() || work.pass.reached(pull->created + patience)) {
    return std::nullopt;
  }
  return gate::Wait{gate::Reason::PullingImages, "the packages' images are being pulled before the cordon"};
}

// The visit that validates the packages also shows that their images can be pulled, and their pods made.
std::optional<gate::Wait> await_validation(SkyhookPass& work) {
  if (!work.validates_first()) return std::nullopt;
  if (const auto& error = work.pass.memory.write_error; !error.empty() && work.visit == nullptr) {
    work.preflight_trouble = {steps::Trouble{steps::Fault::PodCannotStart, error}, false};
    return gate::Wait{gate::Reason::PodRefused, "the API server refuses the work's pod: " + error};
  }
  return gate::Wait{gate::Reason::PullingImages,
                    work.preflight_trouble ? work.preflight_trouble->text
                                           : "the packages are being pulled and validated before the cordon"};
}

// Tries the pods as a dry run, then validates the packages, or for another agent pulls the images. Gives the
// wait for either, if any.
std::optional<gate::Wait> check_before_cordon(SkyhookPass& work) {
  if (!work.checks_first()) return pull_images(work, false);
  const bool validates = work.runs_visits() && work.pulls_first();
  // The server accepts a Job whatever it will say to its pods.
  const bool needs_dry_run = !validates || work.api.runs_jobs;
  for (const auto& [name, package] : work.skyhook.spec.packages) {
    if (!needs_dry_run || !work.progress.disruptive(package)) continue;
    // The pods of its stages differ in nothing that admission looks at.
    auto wait = work.runner.dry_run(stage_step(work.order_for(package, model::Stage::Config)));
    if (!wait) continue;
    if (wait->reason == gate::Reason::PodRefused) {
      std::ignore = pull_images(work, false);  // Under a quota, that pod may be what takes the room.
      work.preflight_trouble = {steps::Trouble{steps::Fault::PodCannotStart, wait->cause}, false};
    }
    return wait;
  }
  const auto pulling = pull_images(work, !validates && work.pulls_first());
  return validates ? await_validation(work) : pulling;
}

std::optional<gate::Wait> own_limit(const SkyhookPass& work) {
  const auto* hold = work.gate.hold();
  if (hold != nullptr && std::ranges::any_of(hold->holders, is_skyhook)) return std::nullopt;
  const bool counted_for_failed_grant = held_by_skyhook(work.gate.standing());
  return work.rollout.budget_wait(work.gate.ledger(), *work.compartment, work.gate.standing(),
                                  counted_for_failed_grant ? -1 : 0);
}

}  // namespace

std::optional<Intent> intent(const SkyhookPass& work) {
  if (work.holder()) {
    if (!work.skyhook.problem.empty() && !work.rollout.cleaning) return Intent::Paused;
    if (work.leaving() || work.complete()) return Intent::Leaving;
    if (work.ignored) return Intent::Abandoning;
    if (work.skyhook.disabled() && !work.skyhook.paused()) return Intent::Disabled;
    if (work.halted()) return Intent::Paused;
    if (!work.progress.has_runnable()) return Intent::Leaving;
    if (work.failed()) return Intent::Failed;
    if (work.rebooting()) return Intent::Working;
    return work.unfit() || work.blocking_taint() != nullptr ? Intent::Paused : Intent::Working;
  }
  if (!work.progress.needs_hold() || !work.can_start()) return std::nullopt;
  if (!work.admitted()) {
    if (work.gate.open() && !work.rollout.declined.contains(work.pass.stored.name))
      return Intent::Considering;
    return std::nullopt;
  }
  // A visit under the hold would have to wait for this one.
  if (work.visit != nullptr && work.visit->working() && !work.gate.open() && !work.validates_first())
    return std::nullopt;
  const auto is_disruptive = [&](const Package* package) { return work.progress.disruptive(*package); };
  if (work.gate.open() || std::ranges::any_of(work.progress.runnable(), is_disruptive))
    return Intent::Working;
  return std::nullopt;
}

std::optional<gate::HoldRequest> request_hold(SkyhookPass& work) {
  const auto unready = check_before_cordon(work);
  if (!work.holder() && work.progress.needs_hold() && !work.leaving() && !work.halted() && !work.ignored &&
      work.progress.has_runnable()) {
    work.gate.claim({.work = work.rollout.id,
                     .options = work.skyhook.spec.drain,
                     .is_next = work.admitted(),
                     .can_start = work.can_start()});
  }
  const auto standing = intent(work);
  if (!standing) return std::nullopt;
  // A silent node never reports its step's end. That is not waited for if the admin has given the node up,
  // or if the step's pod is deleted and so cannot run again.
  const auto deleted = [](const auto& item) { return item.second->terminating; };
  const bool given_up_on = work.pass.stored.unreachable() &&
                           (standing == Intent::Abandoning ||
                            (standing != Intent::Leaving && std::ranges::all_of(work.owned_steps, deleted)));
  gate::HoldRequest request{.id = work.rollout.id,
                            .intent = *standing,
                            .busy = (work.has_working_step() && !given_up_on) || work.awaits_lost_interrupt,
                            .retrying = !work.failing_disruptive_steps().empty() && !given_up_on,
                            .options = work.skyhook.spec.drain,
                            .group = work.skyhook.interrupt_group,
                            .leads_group = work.group.leads};
  request.has_picked = [&picked = work.skyhook.status.batches.members](const std::string& node) {
    return picked.contains(node);
  };
  const auto& compartments = work.rollout.compartments;
  request.over_limit = work.selected() && compartments.bounds(work.gate.standing()) &&
                       compartments.held(*work.compartment) > compartments.most_held(*work.compartment);
  if (work.holder() || standing != Intent::Working) return request;
  request.own_limit = unready ? unready : own_limit(work);
  request.daemon_sets = work.skyhook.awaited_daemon_sets();
  return request;
}

}  // namespace refit::packages
