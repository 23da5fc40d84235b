#include "kinds/packages/node_work.hpp"

#include <algorithm>
#include <ranges>

#include "kinds/packages/automatic_taint.hpp"
#include "kinds/packages/cordon_keys.hpp"
#include "kinds/packages/drift.hpp"
#include "kinds/packages/interrupt_group.hpp"
#include "kinds/packages/overall_status.hpp"

namespace refit::packages {

NodeSkyhooks::NodeSkyhooks(const engine::NodeContext& context, Rollouts& rollouts, Resting& resting)
    : pass_(context.pass),
      gate_(context.gate),
      runner_(context.runner),
      rollouts_(rollouts),
      resting_(resting.on(pass_.stored.name)) {
  auto_taint();
  if (context.afresh) resting_.clear();
  observe_all();
  settle_shared_interrupts(works_);
  lift_runtime_taint();
  line_up();
  line_up_groups(works_);
  sweep_strays();
}

// One that is left out has no bearing on the others: it lets them pass, or they are behind another anyway.
void NodeSkyhooks::observe_all() {
  const Rollout* first_unfinished = nullptr;
  for (const auto* rollout : rollouts_.in_order()) {
    // Behind a member of an interrupt group it has one, as it keeps the later members back.
    const bool is_behind = first_unfinished != nullptr && first_unfinished->skyhook->interrupt_group.empty();
    const auto rest = resting_.find(rollout);
    if (rest != resting_.end() && (is_behind || rest->second == Resting::Why::NoWork) &&
        !has_business(*rollout))
      continue;
    auto& work = works_.emplace_back(pass_, gate_, runner_, *rollout);
    observe(work);
    if (first_unfinished == nullptr && !lets_later_ones_pass(work)) first_unfinished = rollout;
  }
}

// What can call for its pass with no change to the node.
bool NodeSkyhooks::has_business(const Rollout& rollout) const {
  const auto& skyhook = *rollout.skyhook;
  return !pass_.memory.write_error.empty() || skyhook.is_verified() ||
         (skyhook.spec.sequence_all && !rollout.finished) ||
         pass_.node.has_runtime_required_taint(pass_.cluster.settings) ||
         std::ranges::any_of(runner_.all(), [&](const steps::Step& step) {
           return step.package && step.package->skyhook == skyhook.name;
         });
}

bool NodeSkyhooks::may_rest(const SkyhookPass& work, const NodeResult& result) const {
  if (has_business(work.rollout) || result.residue || work.skyhook.deleting || !work.rollout.usable() ||
      gate_.lists(work.rollout.id) || work.progress.record.visit)
    return false;
  if (result.report && result.report->done()) return true;
  return !work.admitted() &&
         (!result.report || (result.report->status == model::Status::Waiting && !work.behind.empty() &&
                             work.skyhook.interrupt_group.empty()));
}

void NodeSkyhooks::auto_taint() {
  auto& node = pass_.node;
  const auto has_been_here = [&](const model::Api* api) { return api->has_key_in(node.annotations); };
  if (std::ranges::any_of(model::apis, has_been_here)) return;
  for (const auto& [name, rollout] : rollouts_) add_automatic_taint(pass_.cluster.settings, rollout, node);
}

void NodeSkyhooks::lift_runtime_taint() {
  auto& node = pass_.node;
  const auto cordon_key = model::nodewright_api.runtime_required_cordon();
  if (!node.unschedulable) node.annotations.erase(cordon_key);
  bool required = false;
  bool forsaken = false;
  bool then_cordon = false;
  for (const auto& work : works_) {
    const auto& skyhook = work.skyhook;
    if (!skyhook.spec.runtime_required || !work.selected()) continue;
    if (work.rollout.cleaning) {
      forsaken = true;
      continue;
    }
    if (!work.complete() || skyhook.deleting || !skyhook.problem.empty()) return;
    required = true;
    then_cordon = then_cordon || skyhook.spec.cordon_after_runtime_required;
  }
  // Whoever had a node join with the taint wants it set up first, and a deletion has not done that.
  const auto is_lifted = [&](const model::Taint& each) {
    return pass_.cluster.settings.is_runtime_required(each) &&
           (required || (forsaken && is_automatic(each, node)));
  };
  if (std::erase_if(node.taints, is_lifted) == 0 || !then_cordon) return;
  gate_.cordon_for_admin();
  node.annotations[cordon_key] = "true";
}

bool NodeSkyhooks::lets_later_ones_pass(const SkyhookPass& work) const {
  const auto& skyhook = work.skyhook;
  const auto& rollout = work.rollout;
  const bool done_here = !work.selected() || work.complete();
  if (skyhook.disabled() || rollout.cleaning) return true;
  if (!skyhook.spec.sequence_all || !skyhook.problem.empty()) return done_here;
  // The node keeps its share until the restored taint is lifted, and this rollout may be waiting for that
  // share.
  const bool taint_is_back = gate_.hold() && gate_.hold()->taint_may_return &&
                             pass_.node.has_runtime_required_taint(pass_.cluster.settings);
  if (rollout.finished || taint_is_back) return done_here;
  // When this pass finishes its last node, the next Skyhook can take that node over without a second drain.
  const auto* before = rollout.reports.report(pass_.stored.name);
  return done_here && before != nullptr && !before->done() && !rollout.config_pending() &&
         rollout.reports.counts().done + 1 == rollout.compartments.selected();
}

void NodeSkyhooks::line_up() {
  bool runtime_work_follows = false;
  for (auto& work : works_ | std::views::reverse) {
    const auto& skyhook = work.skyhook;
    // Or the ordinary Skyhook would wait for the taint to go, and the taint for the Skyhook behind it.
    // All are behind a holder, whose reboot may have brought the taint back.
    work.tolerates_runtime_taint = skyhook.spec.runtime_required || runtime_work_follows || work.holder();
    runtime_work_follows = runtime_work_follows || (skyhook.spec.runtime_required && work.selected() &&
                                                    !skyhook.disabled() && !work.complete());
  }
  std::vector<const Skyhook*> unfinished;
  for (auto& work : works_) {
    const auto first = std::ranges::find_if(unfinished, [&](const Skyhook* earlier) {
      return earlier->spec.sequence_all || !are_fellows(*earlier, work.skyhook);
    });
    // A holder finishes here whatever turns up before it, or each would wait for the other.
    if (!work.holder() && first != unfinished.end()) work.behind = (*first)->name;
    if (!lets_later_ones_pass(work)) unfinished.push_back(&work.skyhook);
  }
  for (auto holder = works_.begin(); holder != works_.end(); ++holder) {
    if (!holder->holder() || intent(*holder) != gate::Intent::Working) continue;
    for (auto earlier = works_.begin(); earlier != holder; ++earlier) {
      if (earlier->behind.empty() && !earlier->holder() && !are_fellows(earlier->skyhook, holder->skyhook))
        earlier->behind = holder->skyhook.name;
    }
  }
}

// Labelled pods in the operator's namespace that no Skyhook owns.
void NodeSkyhooks::sweep_strays() {
  for (const auto* pod : pass_.pods()) {
    if (!pod->package || pod->ns != pass_.cluster.settings.ns || pod->terminating) continue;
    if (!pass_.cluster.is_step(*pod)) pass_.actions.emplace_back(planner::DeletePod{*pod});
  }
  for (const auto& step : runner_.all()) {
    if (!step.package || step.terminating) continue;
    const auto owner = rollouts_.objects.live(step.package->skyhook);
    if (!(owner && owns(*owner, step)) && runner_.is_past_hope(step)) runner_.stop(step);
  }
}

void NodeSkyhooks::request(std::vector<gate::HoldRequest>& requests) {
  for (auto& work : works_) {
    if (auto request = request_hold(work)) requests.push_back(std::move(*request));
  }
  // A Skyhook that is gone still holds its node for as long as a step of its runs there.
  for (const auto& id : gate_.holders()) {
    if (model::api_of_kind(id.kind) == nullptr ||
        std::ranges::count(requests, id, &gate::HoldRequest::id) > 0)
      continue;
    const bool busy = std::ranges::any_of(runner_.all(), [&](const steps::Step& step) {
      if (!step.package || step.finished() || step.is<steps::Succeeded>()) return false;
      // A Job's pod may outlast it, and a superseded Skyhook's pod its successor.
      return step.controller->uid == id.uid ||
             (step.package->skyhook == id.name && step.controller->kind != id.kind);
    });
    requests.push_back({.id = id, .intent = gate::Intent::Leaving, .busy = busy});
  }
}

void NodeSkyhooks::advance() {
  // An interrupt that begins moves the entries of those that share it.
  for (auto& work : works_) packages::advance(work);
  for (auto& work : works_) results_.push_back(publish(work));
  if (!pass_.cluster.settings.forecasts) verify_all();
  label_overall_status(rollouts_, pass_.now, pass_.node);
  if (!gate_.unreadable()) mirror_hold(gate_.hold(), pass_.node);
}

void NodeSkyhooks::verify_all() {
  const auto recorded = model::names_after(model::own::drift_prefix, pass_.stored.annotations);
  for (const auto& name : recorded) {
    if (!rollouts_.contains(name)) pass_.node.annotations.erase(DriftRecord::key(name));
  }
  steps::Probes probes(pass_, runner_, verify_sort);
  for (std::size_t index = 0; index < works_.size(); ++index) {
    const auto& skyhook = works_[index].skyhook;
    if (skyhook.is_verified() || std::ranges::count(recorded, skyhook.name) > 0)
      results_[index].verification = verify(works_[index], probes);
  }
  probes.tidy_up(true);
}

// A change to one queues them all, since its picks are promises that the others must count.
bool NodeSkyhooks::report(const model::Node& node, const engine::NodePlan& plan) {
  // What a pass would write or do must be worked out again until it has been.
  const bool is_quiet = !plan.patch && !plan.intended.differs_from(node);
  bool changed = false;
  for (std::size_t index = 0; index < works_.size(); ++index) {
    const auto& work = works_[index];
    auto& result = results_[index];
    resting_.erase(&work.rollout);
    if (is_quiet && may_rest(work, result))
      resting_[&work.rollout] =
          result.report && !result.report->done() ? Resting::Why::Queued : Resting::Why::NoWork;
    auto& rollout = rollouts_.at(work.skyhook.name);
    if (!rollout.record(node, std::move(result))) continue;
    rollout.is_idle = false;
    changed = true;
  }
  return changed;
}

}  // namespace refit::packages
