#include "planner/packages/node_work.hpp"

#include <algorithm>
#include <ranges>

namespace refit::packages {

NodeWork::NodeWork(planner::NodePass& pass, gate::Visit& visit, const gate::Ledger& ledger,
                   const Rollouts& rollouts)
    : pass_(pass), visit_(visit) {
  auto_taint(rollouts);
  for (const auto* rollout : rollouts.in_order()) works_.emplace_back(pass, visit, ledger, *rollout);
  lift_runtime_taint();
  line_up();
  sweep_strays();
}

void NodeWork::auto_taint(const Rollouts& rollouts) {
  const auto& settings = pass_.cluster.settings;
  const auto& taint = settings.runtime_required_taint;
  auto& node = pass_.node;
  const auto has_been_here = [&](const model::Api* api) { return api->has_key_in(node.annotations); };
  if (node.has_runtime_required_taint(settings) || std::ranges::any_of(model::apis, has_been_here)) return;
  for (const auto& [name, rollout] : rollouts) {
    const auto& skyhook = *rollout.skyhook;
    if (!skyhook.spec.runtime_required || !skyhook.spec.auto_taint_new_nodes) continue;
    if (!skyhook.problem.empty() || skyhook.deleting || !rollout.compartments.of(node.name)) continue;
    node.taints.push_back(taint);
    node.annotations[skyhook.api->auto_taint(taint.key)] = "true";
    return;
  }
}

void NodeWork::lift_runtime_taint() {
  auto& node = pass_.node;
  const auto cordon_key = model::nodewright_api.runtime_required_cordon();
  if (!node.unschedulable) node.annotations.erase(cordon_key);
  bool required = false;
  bool then_cordon = false;
  for (const auto& work : works_) {
    const auto& skyhook = work.skyhook();
    if (!skyhook.spec.runtime_required || !work.selected()) continue;
    if (!work.complete() || skyhook.deleting || !skyhook.problem.empty()) return;
    required = true;
    then_cordon = then_cordon || skyhook.spec.cordon_after_runtime_required;
  }
  const auto is_lifted = [&](const model::Taint& each) {
    return pass_.cluster.settings.is_runtime_required(each);
  };
  if (!required || std::erase_if(node.taints, is_lifted) == 0 || !then_cordon) return;
  visit_.cordon_for_admin();
  node.annotations[cordon_key] = "true";
}

bool NodeWork::lets_later_ones_pass(const Work& work) const {
  const auto& skyhook = work.skyhook();
  const auto& rollout = work.rollout();
  const bool done_here = !work.selected() || work.complete();
  if (skyhook.disabled() || rollout.cleaning) return true;
  if (!skyhook.spec.sequence_all || !skyhook.problem.empty()) return done_here;
  if (rollout.finished) return done_here;
  // When this pass finishes its last node, the next Skyhook can take that node over without a second drain.
  const auto* before = rollout.tally.report(pass_.stored.name);
  return done_here && before != nullptr && !before->done && !rollout.config_pending() &&
         rollout.tally.counts().done + 1 == rollout.compartments.selected();
}

void NodeWork::line_up() {
  bool runtime_work_follows = false;
  for (auto& work : works_ | std::views::reverse) {
    const auto& skyhook = work.skyhook();
    // Or the ordinary Skyhook would wait for the taint to go, and the taint for the Skyhook behind it.
    work.tolerates_runtime_taint = skyhook.spec.runtime_required || runtime_work_follows;
    runtime_work_follows = runtime_work_follows || (skyhook.spec.runtime_required && work.selected() &&
                                                    !skyhook.disabled() && !work.complete());
  }
  std::string first_unfinished;
  for (auto& work : works_) {
    // A holder finishes here whatever turns up before it, or each would wait for the other.
    if (!work.holder()) work.behind = first_unfinished;
    if (first_unfinished.empty() && !lets_later_ones_pass(work)) first_unfinished = work.skyhook().name;
  }
  for (auto holder = works_.begin(); holder != works_.end(); ++holder) {
    if (!holder->busy_holder()) continue;
    for (auto earlier = works_.begin(); earlier != holder; ++earlier) {
      if (earlier->behind.empty() && !earlier->holder()) earlier->behind = holder->skyhook().name;
    }
  }
}

// Labelled pods in the operator's namespace that no Skyhook owns.
void NodeWork::sweep_strays() {
  for (const auto* pod : pass_.pods()) {
    if (!pod->step || pod->ns != pass_.cluster.settings.ns || pod->terminating) continue;
    if (!planner::is_step_pod(pass_.cluster, *pod)) pass_.actions.emplace_back(planner::DeletePod{*pod});
  }
  for (const auto& run : pass_.runs) {
    const auto owner = pass_.cluster.live_skyhook(run.step->skyhook);
    if (run.terminating || (owner && owner->owns(*run.controller))) continue;
    if (is_past_hope(pass_, run)) pass_.actions.push_back(planner::deletion_of(run));
  }
}

void NodeWork::add_wants(std::vector<gate::Want>& wants) {
  for (auto& work : works_) {
    if (auto want = work.want()) wants.push_back(std::move(*want));
  }
  // A Skyhook that is gone still holds its node for as long as a step of its runs there.
  for (const auto& id : visit_.holders()) {
    if (model::api_of_kind(id.kind) == nullptr || std::ranges::count(wants, id, &gate::Want::id) > 0)
      continue;
    const bool busy = std::ranges::any_of(pass_.runs, [&](const planner::Run& run) {
      // A Job's pod may outlast it, and a superseded Skyhook's pod its heir.
      const bool is_its =
          run.controller->uid == id.uid || (run.step->skyhook == id.name && run.controller->kind != id.kind);
      return is_its && !run.finished() && !run.step->succeeded();
    });
    wants.push_back({.id = id, .stance = gate::Stance::Leaving, .busy = busy});
  }
}

std::vector<Filing> NodeWork::advance() {
  std::vector<Filing> filings;
  for (auto& work : works_) {
    work.advance();
    filings.push_back(work.publish());
  }
  return filings;
}

}  // namespace refit::packages
