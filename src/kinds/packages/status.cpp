#include "kinds/packages/status.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "kinds/packages/node_maps.hpp"
#include "model/sparse.hpp"

namespace refit::packages {
namespace {

void replace_member(json::object& status, std::string_view key, json::value value) {
  status.erase(key);
  model::put(status, key, std::move(value));
}

void write_batches(const Rollout& rollout, const Batches& batches, bool reset, json::object& status) {
  json::object members;
  for (const auto& [node, pick] : batches.members) members[node] = format_time(pick.time);
  replace_member(status, "nodePriority", std::move(members));
  // A reset from the command line stores an explicit 0, and its users look for it.
  if (batches.order_offset != 0) status["nodeOrderOffset"] = batches.order_offset;

  json::object compartments;
  const auto figures = compartment_figures(rollout);
  for (std::size_t index = 0; index < figures.size(); ++index) {
    const auto& name = rollout.compartments.name(index);
    const auto& [matched, ceiling, in_progress, completed, percent] = figures[index];
    json::object one{{"matched", matched},
                     {"ceiling", ceiling},
                     {"inProgress", in_progress},
                     {"completed", completed},
                     {"progressPercent", percent}};
    if (const auto found = batches.states.find(name); found != batches.states.end()) {
      const auto state = reset ? BatchState{} : found->second;
      const auto stored = rollout.skyhook->status["compartmentStatuses"][name]["batchState"];
      one["batchState"] =
          stored && BatchState::from_json(stored) == state ? stored.object() : state.to_json();
    }
    compartments[name] = std::move(one);
  }
  status["compartmentStatuses"] = std::move(compartments);
}

void write_progress(const Rollout& rollout, const Situation& situation, const ConfigUpdates& config_updates,
                    json::object& status) {
  using enum model::Status;
  const auto& skyhook = *rollout.skyhook;
  const auto& reports = rollout.reports;
  status["nodesInProgress"] = std::ssize(reports.with(InProgress)) + std::ssize(reports.with(Erroring));
  status["completeNodes"] =
      fmt::format("{}/{}", reports.with(Complete).size(), rollout.compartments.selected());
  if (situation.status == Complete) status["observedGeneration"] = skyhook.generation;
  json::object updates;
  for (const auto& [package, keys] : config_updates) updates[package] = json::array(keys.begin(), keys.end());
  replace_member(status, "configUpdates", std::move(updates));
  // Without its policy nothing is decided, so what was decided stays, and a new version is still news later.
  if (!rollout.policy_problem.empty() && skyhook.status["compartmentStatuses"]) return;

  status["packageList"] = package_list(skyhook.spec);
  if (!rollout.policy_problem.empty()) return;
  const bool reset = rollout.newly_complete() && rollout.resets_batches();
  write_batches(rollout, situation.decision.batches, reset, status);
}

bool is_behind_whole_skyhook(const Rollouts& all, const Rollout& rollout) {
  for (const auto* earlier : all.in_order()) {
    if (earlier == &rollout) break;
    const auto& skyhook = *earlier->skyhook;
    if (skyhook.spec.sequence_all && skyhook.problem.empty() && !skyhook.disabled() && !earlier->finished &&
        !earlier->cleaning) {
      return true;
    }
  }
  return false;
}

}  // namespace

model::Status roll_up(const Rollouts& all, const Rollout& rollout) {
  using enum model::Status;
  const auto& skyhook = *rollout.skyhook;
  if (!skyhook.problem.empty()) return Blocked;
  if (skyhook.paused()) return Paused;
  if (rollout.complete()) return Complete;
  if (skyhook.disabled()) return Disabled;
  if (!rollout.usable()) return Blocked;
  if (is_behind_whole_skyhook(all, rollout)) return Waiting;
  for (const auto status : {InProgress, Erroring, Blocked, Waiting, Unknown}) {
    if (!rollout.reports.with(status).empty()) return status;
  }
  return Waiting;  // For a config change to be taken.
}

std::vector<CompartmentFigures> compartment_figures(const Rollout& rollout) {
  std::vector<CompartmentFigures> all(rollout.compartments.size());
  for (const auto name : rollout.reports.with(model::Status::InProgress))
    ++all[rollout.reports.report(name)->compartment].in_progress;
  for (std::size_t index = 0; index < all.size(); ++index) {
    auto& one = all[index];
    one.matched = rollout.compartments.nodes(index);
    one.ceiling = rollout.compartments.ceiling(index);
    one.completed = rollout.reports.done_in(index);
    one.progress_percent = one.matched == 0 ? 0 : one.completed * 100 / one.matched;
  }
  return all;
}

std::string package_list(const SkyhookSpec& spec) {
  std::set<std::string> items;
  for (const auto& [name, package] : spec.packages) items.insert(name + ":" + package.version);
  return join(items, ",");
}

json::object status_changes(const gate::ReconcileInput& input, const Rollouts& all, const Rollout& rollout,
                            const BatchDecision& decision, const ConfigUpdates& config_updates) {
  const auto& skyhook = *rollout.skyhook;
  const NodeMaps maps(rollout, decision.batches, input.cluster.settings);
  const Situation situation{decision, roll_up(all, rollout), input.write_error, maps.truncation()};

  json::object before;
  for (const auto& [key, value] : skyhook.status.stored.as_object()) {
    if (!NodeMaps::is_one(key)) before[key] = value;
  }
  auto after = before;
  after["status"] = model::name_of(situation.status);
  after["conditions"] = render_conditions(rollout, situation, input.now);
  if (!skyhook.problem.empty()) return make_merge_patch(before, after);

  write_progress(rollout, situation, config_updates, after);
  auto changes = make_merge_patch(before, after);
  maps.add_changes(changes);
  return changes;
}

}  // namespace refit::packages
