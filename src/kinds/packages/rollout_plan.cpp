#include "kinds/packages/rollout_plan.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "kinds/packages/batches.hpp"
#include "kinds/packages/manifests.hpp"
#include "kinds/packages/status.hpp"
#include "kinds/packages/succession.hpp"

namespace refit::packages {
namespace {

// Keeps one pass short when a selector drops a whole fleet.
constexpr std::size_t most_deletions_at_once = 32;

// The finalizer, and with it the normal form, which is written at no other time.
json::object claim_patch(const Skyhook& skyhook) {
  const auto& api = *skyhook.api;
  if (skyhook.deleting || !skyhook.problem.empty() || skyhook.borrows_status) return {};
  json::object patch;
  if (!skyhook.has_finalizer()) {
    planner::set_finalizer(patch, skyhook.finalizers, api.finalizer(), true);
    if (!skyhook.normalizing_patch.empty()) patch["spec"] = skyhook.normalizing_patch;
  }
  if (!skyhook.annotations.contains(api.release())) {
    object_at(patch, {"metadata", "annotations"})[api.release()] = api.stand_in_release;
  }
  return patch;
}

// The server rewrites the whole object for any patch, so statuses are written less often as they grow, and as
// more are at work.
Duration status_interval(const Rollouts& all, const Rollout& rollout) {
  Duration interval = 200ms;
  for (const auto& [name, each] : all) {
    if (&each == &rollout || !each.skyhook->status.batches.members.empty())
      interval += 3ms * each.compartments.selected() * (1 + std::ssize(each.skyhook->spec.packages));
  }
  return std::min<Duration>(interval, 15s);
}

// The packages whose version differs from the one in the stored status.
planner::Names new_versions(const Skyhook& skyhook) {
  planner::Names names;
  for (const auto item : split(skyhook.status["packageList"].text(), ',')) {
    const auto parts = split(item, ':');
    const auto package = skyhook.spec.packages.find(parts.front());
    if (package != skyhook.spec.packages.end() && package->second.version != parts.back())
      names.insert(package->first);
  }
  return names;
}

// Decides when a changed configMap replaces the live one.
class ConfigChanges {
 public:
  ConfigChanges(const planner::Cluster& cluster, const Rollout& rollout, ConfigUpdates& updates,
                std::vector<planner::Action>& actions)
      : cluster_(cluster),
        rollout_(rollout),
        skyhook_(*rollout.skyhook),
        updates_(updates),
        actions_(actions) {}

  // Returns whether one is being taken, in which case no node is picked for the old configuration.
  bool take_due() {
    bool taking = false;
    for (const auto& [name, package] : skyhook_.spec.packages) taking = take_if_due(package) || taking;
    return taking;
  }

 private:
  template <typename Test>
  [[nodiscard]] bool any_member(Test test) const {
    return std::ranges::any_of(skyhook_.status.batches.members, [&](const auto& member) {
      const auto* report = rollout_.reports.report(member.first);
      return report != nullptr && test(*report);
    });
  }

  bool take_if_due(const Package& package) {
    const auto& name = package.name;
    const auto live = rollout_.configs.find(name);
    const auto& wanted = rollout_.wanted_configs.at(name);
    if (live != rollout_.configs.end() && live->second == wanted) return false;
    // A node's first record takes it to have run what is live, so that must be stored before it changes.
    if (live != rollout_.configs.end() && rollout_.reports.counts().unrecorded > 0) return true;

    const bool failing = any_member([&](const NodeReport& report) { return report.failing.contains(name); });
    const bool in_use = any_member([&](const NodeReport& report) {
      return report.status == model::Status::InProgress && report.under_way.contains(name);
    });
    if (live != rollout_.configs.end() && in_use && !failing) return false;

    const bool installed = std::ranges::any_of(rollout_.reports.states(), [&](const auto& group) {
      return group.second.entries.contains(package.key());
    });
    if (live != rollout_.configs.end() || (installed && !updates_.contains(name))) {
      auto keys = differing_keys(live != rollout_.configs.end() ? live->second : StringMap{}, wanted);
      if (failing) keys.insert(updates_[name].begin(), updates_[name].end());
      // The keys are stored first, since they cannot be worked out once the ConfigMap has changed.
      if (std::exchange(updates_[name], keys) != keys) return true;
    }
    if (package.config_map.empty()) {
      actions_.emplace_back(planner::DeleteObject{
          "configmaps", *cluster_.config_map(package_config_map_name(skyhook_, package))});
    } else {
      actions_.emplace_back(render_package_config_map(cluster_, skyhook_, package));
    }
    return true;
  }

  const planner::Cluster& cluster_;
  const Rollout& rollout_;
  const Skyhook& skyhook_;
  ConfigUpdates& updates_;
  std::vector<planner::Action>& actions_;
};

void add_status_events(const Rollout& rollout, JsonView changes, std::vector<planner::Event>& events) {
  const auto& skyhook = *rollout.skyhook;
  const auto before = skyhook.status["status"].text();
  if (const auto after = changes["status"].text(); !after.empty()) {
    events.push_back({skyhook.holder_id(), false, "State",
                      fmt::format("{} transitioned [{}] -> [{}]", skyhook.api->kind, before, after)});
  }
  const auto stored = [&](std::string_view type) {
    return model::find_condition(skyhook.status["conditions"], type);
  };
  if (const auto block = rollout.deletion_block()) {
    auto [reason, message] = deletion_block_event(skyhook, *block);
    if (stored("DeletionBlocked")["reason"].text() != reason) {
      events.push_back({skyhook.holder_id(), true, "DeletionBlocked", std::move(message)});
    }
  }
  if (!skyhook.problem.empty() && stored("Invalid")["message"].text() != skyhook.problem) {
    events.push_back({skyhook.holder_id(), true, "InvalidSpec", skyhook.problem});
  }
}

// Takes config changes, picks nodes, and reports.
void plan_batches(const gate::ReconcileInput& input, const Rollouts& all, const Rollout& rollout,
                  engine::ObjectPlan& plan) {
  const auto& skyhook = *rollout.skyhook;
  auto updates = skyhook.status.config_updates;
  BatchDecision decision{{}, skyhook.status.batches};
  if (skyhook.problem.empty() && !rollout.cleaning) {
    const auto renewed = new_versions(skyhook);
    std::erase_if(updates, [&](const auto& item) {
      return renewed.contains(item.first) || !skyhook.spec.packages.contains(item.first);
    });
    if (!renewed.empty() && rollout.resets_batches()) decision.batches.states.clear();
    const bool manages = !skyhook.paused() && skyhook.has_finalizer();
    const bool taking_config =
        manages && ConfigChanges(input.cluster, rollout, updates, plan.actions).take_due();
    for (const auto& name : rollout.unwanted_config_maps) {
      if (!manages || plan.actions.size() >= most_deletions_at_once) break;
      plan.actions.emplace_back(planner::DeleteObject{"configmaps", *input.cluster.config_map(name)});
    }
    if (rollout.usable())
      decision = decide_batches(input, all, rollout, std::move(decision.batches), manages && !taking_config);
  }
  plan.choice = decision;

  const bool urgent = !decision.picked.empty() || decision.judged || rollout.newly_complete() ||
                      updates != skyhook.status.config_updates;
  if (!urgent && input.now < input.status_due) return keep_earliest(plan.wake_at, input.status_due);
  if (!urgent && input.cluster.settings.forecasts && decision.batches == skyhook.status.batches) return;
  plan.status_due = input.now + status_interval(all, rollout);
  json::value changes = status_changes(input, all, rollout, decision, updates);
  if (changes.get_object().empty()) return;
  plan.status = {.plural = skyhook.api->plural, .object = skyhook, .to_status = true};
  add_status_events(rollout, changes, plan.status->events);
  plan.status->patch["status"] = std::move(changes);
}

}  // namespace

engine::ObjectPlan plan_rollout(const gate::ReconcileInput& input, const Rollouts& all,
                                const Rollout& rollout) {
  const auto& skyhook = *rollout.skyhook;
  engine::ObjectPlan plan;
  // The finalizer comes before the Skyhook is superseded, so that someone always cleans the nodes up.
  auto patch = claim_patch(skyhook);
  if (patch.empty()) plan.actions = plan_succession(input.cluster, all.objects, skyhook.name, input.now);
  if (skyhook.borrows_status || (!plan.actions.empty() && input.write_error.empty())) return plan;
  if (rollout.cleaning && rollout.residue.empty() && skyhook.has_finalizer())
    planner::set_finalizer(patch, skyhook.finalizers, skyhook.api->finalizer(), false);
  // A refusal is told in the status. Both are conditional on the Skyhook's version, so only one is sent.
  if ((patch.empty() && !rollout.cleaning) || !input.write_error.empty())
    plan_batches(input, all, rollout, plan);
  if (!patch.empty() && !plan.status)
    plan.actions.emplace_back(planner::PatchObject{skyhook.api->plural, skyhook, std::move(patch)});
  return plan;
}

}  // namespace refit::packages
