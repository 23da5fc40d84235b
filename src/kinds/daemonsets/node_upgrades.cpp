#include "kinds/daemonsets/node_upgrades.hpp"

namespace refit::daemonsets {

NodeUpgrades::NodeUpgrades(const engine::NodeContext& context, Rollouts& rollouts)
    : pass_(context.pass), gate_(context.gate), rollouts_(rollouts) {
  clear_away_departed(rollouts);
  for (const auto& item : rollouts) take_up(item.second);
}

// A finalizer can be removed by hand, and a write can land after it has gone.
void NodeUpgrades::clear_away_departed(const Rollouts& rollouts) {
  planner::Names names;
  for (const auto* keys : {&pass_.stored.labels, &pass_.stored.annotations}) {
    for (auto& name : model::names_after(model::own::upgrade_prefix, *keys)) names.insert(std::move(name));
  }
  for (const auto& name : names) {
    auto stored = UpgradeRecord::of(pass_.stored.annotations, name);
    if (!stored) continue;
    const auto live = rollouts.find(name);
    if (live != rollouts.end() && (!*stored || (*stored)->rollout_uid == live->second.object->uid)) continue;
    auto record = stored->value_or(UpgradeRecord{});
    leave({std::string(DaemonSetRollout::kind), name, record.rollout_uid}, record, !record.at_work());
  }
}

void NodeUpgrades::take_up(const Rollout& rollout) {
  const auto& spec = *rollout.object;
  const auto id = spec.holder_id();
  reports_[spec.name] = std::nullopt;
  const auto stored = UpgradeRecord::of(pass_.node.annotations, spec.name);
  if (!stored) {
    return stand_still(rollout, gate::Intent::Failed, UpgradeState::Failed,
                       {Reason::UnreadableRecord, stored.error().message});
  }
  auto record = stored->value_or(UpgradeRecord{spec.uid});
  if (!*stored && gate_.holds(id)) {
    // Someone has removed the record, so nothing is known of how far it had come.
    record = {.rollout_uid = spec.uid, .state = UpgradeState::Cordon, .disturbed = true};
  }
  if (spec.deleting) {
    const bool is_fit = !record.at_work() || (spec.problem.empty() && record.paused.empty() &&
                                              Stack(pass_, gate_, rollout, record).fault().empty());
    leave(id, record, is_fit);
  } else if (spec.problem.empty()) {
    upgrades_.emplace_back(pass_, gate_, rollout, std::move(record));
  } else if (record.at_work()) {
    stand_still(rollout, gate::Intent::Paused, record.shown_state(), {Reason::InvalidSpec, spec.problem});
  }
}

void NodeUpgrades::stand_still(const Rollout& rollout, gate::Intent intent, UpgradeState state, Note note) {
  other_requests_.push_back(
      {.id = rollout.object->holder_id(), .intent = intent, .mode = model::HoldMode::Cordon});
  reports_[rollout.object->name] =
      NodeReport{state, std::vector(rollout.components.size(), Lack::Nothing), std::move(note)};
}

void NodeUpgrades::leave(const model::HolderId& id, UpgradeRecord& record, bool is_fit) {
  resume_all(pass_.node, record);
  pass_.node.labels.erase(model::own::upgrade(id.name));
  pass_.node.annotations.erase(model::own::upgrade(id.name));
  pass_.node.annotations.erase(model::own::request(id.name));
  if (gate_.holds(id))
    other_requests_.push_back({id, is_fit ? gate::Intent::Leaving : gate::Intent::Abandoning});
}

void NodeUpgrades::request(std::vector<gate::HoldRequest>& requests) {
  requests.insert(requests.end(), other_requests_.begin(), other_requests_.end());
  for (const auto& upgrade : upgrades_) {
    if (auto claim = upgrade.claim()) gate_.claim(std::move(*claim));
    if (auto request = upgrade.request()) requests.push_back(std::move(*request));
  }
}

void NodeUpgrades::advance() {
  for (auto& upgrade : upgrades_) reports_[upgrade.rollout().object->name] = upgrade.advance();
}

bool NodeUpgrades::report(const model::Node& node, const engine::NodePlan& plan) {
  bool changed = false;
  for (auto& [name, report] : reports_) {
    if (plan.write_error && report && report->state != UpgradeState::Done &&
        !(report->note && report->note->is_failure()))
      report->note = Note{Reason::WriteRefused, *plan.write_error};
    changed = planner::replace_entry(rollouts_.at(name).reports, node.name, report) || changed;
  }
  return changed;
}

}  // namespace refit::daemonsets
