#include "kinds/triggers/node_repairs.hpp"

#include "base/sets.hpp"

namespace refit::triggers {

using engine::Outlook;
using gate::Intent;

namespace {

// For a node that is not selected. A label can vanish while a driver is down, and its return must not bring
// the attempts back.
void keep_only_attempts(planner::NodePass& pass, const Trigger& trigger,
                        const std::optional<RepairRecord>& stored) {
  const auto key = RepairRecord::key(trigger.name);
  if (stored && stored->trigger_uid == trigger.uid && stored->attempts > 0) {
    const Instant since =
        stored->phase == Phase::Quiet ? stored->since : std::chrono::floor<std::chrono::seconds>(pass.now);
    if (!pass.reached(since + trigger.forget_after)) {
      pass.node.annotations[key] = RepairRecord{trigger.uid, Phase::Quiet, since, stored->attempts}.text();
      return;
    }
  }
  pass.node.annotations.erase(key);
}

}  // namespace

NodeRepairs::NodeRepairs(const engine::NodeContext& context, Watches& watches)
    : pass_(context.pass), gate_(context.gate), runner_(context.runner), watches_(watches) {
  const auto& node = pass_.stored;
  probes_.replaces_lost = true;
  auto strays = RepairRecord::names_in(node.annotations);
  for (const auto& [name, watch] : watches) {
    const auto& trigger = *watch.trigger;
    if (trigger.deleting) continue;
    std::erase(strays, name);
    auto stored = RepairRecord::of(node.annotations, name);
    if (trigger.problem.empty() && !watch.selected.contains(node.name)) {
      keep_only_attempts(pass_, trigger, stored.value_or(std::nullopt));
    } else if (!trigger.problem.empty()) {
      if (gate_.holds(trigger.holder_id()))
        standing_still_[name] = {Outlook::Blocked, "InvalidSpec", trigger.problem, "Correct the Trigger."};
    } else if (!stored) {
      standing_still_[name] = {Outlook::Blocked, "UnreadableRecord", stored.error().message,
                               "Run the release that wrote it, or remove the annotation."};
    } else if (trigger.has_finalizer()) {
      const bool is_its = *stored && (*stored)->trigger_uid == trigger.uid;
      repairs_.emplace_back(context, probes_, watch,
                            is_its ? std::move(**stored) : RepairRecord{trigger.uid});
    }
  }
  for (const auto& name : strays) pass_.node.annotations.erase(RepairRecord::key(name));
}

void NodeRepairs::request(std::vector<gate::HoldRequest>& requests) {
  for (auto& repair : repairs_) {
    if (auto claim = repair.claim()) gate_.claim(std::move(*claim));
    if (auto request = repair.request()) requests.push_back(std::move(*request));
  }
  // One that stops part-way leaves a node of which only an admin can say that it is fit for use.
  for (const auto& id : gate_.holders()) {
    if (id.kind != Trigger::kind ||
        std::ranges::count(repairs_, id.uid, [](const Repair& each) { return each.trigger().uid; }) > 0)
      continue;
    const bool stands_still =
        standing_still_.contains(id.name) && watches_.at(id.name).trigger->uid == id.uid;
    requests.push_back({.id = id,
                        .intent = stands_still ? Intent::Paused : Intent::Abandoning,
                        .busy = steps::has_command_under_way(pass_.stored, runner_, id.uid),
                        .mode = model::HoldMode::Cordon});
  }
}

void NodeRepairs::advance() {
  std::vector<steps::CommandProgress> in_hand;
  for (auto& repair : repairs_) {
    repair.advance();
    reports_[repair.trigger().name] = repair.report();
    if (repair.record().phase == Phase::Running) in_hand.push_back(repair.record().progress);
  }
  for (const auto& [name, finding] : standing_still_) reports_[name] = NodeReport{finding};
  steps::retire_commands(runner_, Trigger::kind, in_hand);
  probes_.tidy_up(!gate::unfit_for_commands(pass_.cluster, pass_.stored));
}

bool NodeRepairs::report(const model::Node& node, const engine::NodePlan& plan) {
  bool changed = false;
  for (auto& [name, watch] : watches_) {
    auto& report = reports_[name];
    if (report && plan.write_error) report->finding = engine::refused_write(*plan.write_error);
    const auto residue = watch.residue.size();
    set_membership(watch.residue, node.name,
                   node.annotations.contains(RepairRecord::key(name)) || probes_.has_pod_for(name) ||
                       gate_.holds(watch.trigger->holder_id()));
    changed = planner::replace_entry(watch.reports, node.name, report) || changed ||
              residue != watch.residue.size();
  }
  return changed;
}

}  // namespace refit::triggers
