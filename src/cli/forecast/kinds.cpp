#include "cli/forecast/kinds.hpp"

#include "base/text.hpp"
#include "cli/output.hpp"
#include "kinds/daemonsets/rollout.hpp"
#include "kinds/holds/node_hold.hpp"
#include "kinds/operations/api/operation.hpp"
#include "kinds/packages/api/validation.hpp"
#include "kinds/standbys/standby_volume.hpp"
#include "kinds/triggers/api/repair_record.hpp"
#include "kinds/triggers/api/trigger.hpp"

namespace refit::cli {
namespace {

std::string warning_about(const sim::World& world, const model::DaemonSet& set, bool has_rollout) {
  std::vector<std::string> nodes;
  for (const sim::Object& pod : world.list(kube::pods, set.ns)) {
    if (pod.controller()["uid"].text() == set.uid) nodes.emplace_back(pod.node_name());
  }
  if (nodes.empty() || (set.on_delete && has_rollout)) return {};
  std::ranges::sort(nodes);
  const auto where = fmt::format("{} ({})", counted(nodes.size(), "node"), some_of(nodes, 3));
  return set.on_delete
             ? fmt::format(
                   "DaemonSet {} is OnDelete and in no DaemonSetRollout, so it would keep its old pods on {}",
                   set.key(), where)
             : fmt::format(
                   "DaemonSet {} is RollingUpdate, so it would replace its pods outside the gate on {}",
                   set.key(), where);
}

}  // namespace

Result<std::vector<std::string>> admit_skyhook(const sim::World& world, const sim::Object& stored,
                                               json::value& object) {
  TRY(packages::check_still_editable(stored.view(), object));
  if (stored && packages::keeps_spec(stored.view(), object)) {
    object.get_object()["spec"] = stored["spec"].value();
    return {};
  }
  object.get_object()["spec"] = packages::normal_skyhook_spec(object);
  const auto after = packages::Skyhook::from_json(object);
  if (!after.problem.empty()) return invalid("{}", after.problem);
  TRY(packages::check_policy_exists(after, std::ranges::any_of(model::apis, [&](const model::Api* api) {
                                      return static_cast<bool>(world.get(packages::policies_of(*api),
                                                                         after.spec.deployment_policy));
                                    })));
  if (!stored) return {};
  const auto before = packages::Skyhook::from_json(stored.view());
  return packages::check_skyhook_update(before, after, [&](const packages::Package& package) {
    return std::ranges::none_of(world.list(kube::nodes), [&](const sim::Object& node) {
      const auto notes = node.metadata()["annotations"].string_map();
      const auto state = packages::node_state_of(notes, before.api->node_state_among(notes, before.name));
      return before.spec.node_selector.matches(node.labels()) && (!state || state->contains(package.key()));
    });
  });
}

model::Pod steered(const sim::World& world, const planner::Cluster& cluster, model::Pod pod) {
  const auto* ns = cluster.namespaces.get(pod.ns);
  if (ns == nullptr || model::value_of(ns->labels, model::own::standby) != "enabled") return pod;
  planner::Store<standbys::StandbyVolume> owners;
  for (const sim::Object& each : world.list(sim::standby_volumes, pod.ns))
    owners.replace(each.key(), std::make_shared<const standbys::StandbyVolume>(
                                   standbys::StandbyVolume::from_json(each.view())));
  auto rules = *pod.node_rules;
  for (const auto& key : pod.claims) {
    const auto* claim = cluster.claims.get(key);
    const auto* owner =
        claim != nullptr ? standbys::owner_among(owners.in_namespace(pod.ns), claim->labels) : nullptr;
    if (owner == nullptr || !owner->steers) continue;
    const json::value term = standbys::steering_term(claim->volume);
    const auto wanted = model::NodeTerm::from_json(JsonView(term)["preference"]);
    if (std::ranges::count(rules.preferred, wanted, &model::NodeRules::Preference::term) == 0)
      rules.preferred.push_back({JsonView(term)["weight"].integer(), wanted});
  }
  pod.node_rules = std::move(rules);
  return pod;
}

std::vector<std::string> prepare_daemon_sets(sim::World& world) {
  planner::Cluster cluster;
  for (const sim::Object& set : world.list(kube::daemon_sets))
    cluster.put(cluster.daemon_sets, model::DaemonSet::from_json(set.view()));
  planner::Names named;
  for (const sim::Object& rollout : world.list(sim::daemon_set_rollouts)) {
    for (const auto& component : daemonsets::DaemonSetRollout::from_json(rollout.view()).components) {
      for (const auto* set : daemonsets::daemon_sets_of(cluster, component)) named.insert(set->key());
    }
    world.api().edit(sim::daemon_set_rollouts, rollout.key(), "plan",
                     [](json::object& content) { object_at(content, {"spec"}).erase("validation"); });
  }
  std::vector<std::string> warnings;
  for (const auto& [key, set] : cluster.daemon_sets) {
    const bool changed = !world.get(kube::daemon_sets, key).annotation(sim::chosen_annotation).empty();
    if (auto warning = changed ? warning_about(world, *set, named.contains(key)) : ""; !warning.empty())
      warnings.push_back(std::move(warning));
    if (!named.contains(key)) continue;
    world.api().edit(kube::daemon_sets, key, "plan", [](json::object& content) {
      object_at(content, {"metadata", "annotations"})[sim::chosen_annotation] = "true";
    });
  }
  return warnings;
}

std::vector<std::string> assume_health(sim::World& world) {
  std::vector<std::string> warnings;
  for (const sim::Object& policy : world.list(sim::maintenance_policies)) {
    for (const JsonView check : policy["status"]["healthChecks"].array()) {
      if (!check["message"]) continue;
      warnings.push_back(fmt::format(
          "health check {} of MaintenancePolicy {} is {} now, and the plan takes it to be quiet: {}",
          check["name"].text(), policy.name(), lower_case(check["state"].text()), check["message"].text()));
    }
    if (!model::MaintenancePolicy::from_json(policy.view()).problem.empty()) continue;
    world.api().edit(sim::maintenance_policies, policy.key(), "plan", [](json::object& content) {
      object_at(content, {"spec"}).erase("healthChecks");
      object_at(content, {"spec", "release"}).erase("conditions");
    });
  }
  return warnings;
}

std::vector<std::string> assume_repairs(sim::World& world) {
  std::vector<std::string> warnings;
  for (const sim::Object& object : world.list(sim::triggers)) {
    const auto trigger = triggers::Trigger::from_json(object.view());
    if (!trigger.problem.empty()) continue;
    if (!trigger.condition && !trigger.has_finalizer()) {
      warnings.push_back(fmt::format(
          "Trigger {} has yet to ask the hosts, and the plan takes none to have its cause", trigger.name));
    } else if (object["status"]["affected"].integer() > 0 || !trigger.has_finalizer()) {
      warnings.push_back(
          fmt::format("the plan takes the next attempt of Trigger {} to clear its cause", trigger.name));
    }
    if (!trigger.condition) continue;
    world.observe([&world, name = trigger.name, cause = *trigger.condition](const sim::Change& change) {
      if (!change.kind->is(kube::nodes) ||
          change.after.condition(cause.type)["status"].text() != cause.status)
        return;
      const auto record =
          triggers::RepairRecord::of(change.after.metadata()["annotations"].string_map(), name);
      if (!record || !*record || (*record)->phase != triggers::Phase::Settling) return;
      world.clock().schedule(0s, [&world, node = change.after.key(), cause] {
        world.api().edit(kube::nodes, node, "plan", [&](json::object& content) {
          sim::set_condition(content, cause.type, cause.status == "True" ? "False" : "True",
                             format_time(world.now()));
        });
      });
    });
  }
  return warnings;
}

StringMap refusals_in(const sim::World& world) {
  StringMap refusals;
  for (const sim::Object& object : world.list(sim::operations)) {
    const auto run = operations::Operation::from_json(object.view()).run;
    if (run.start_time || !run.completion_time) continue;
    refusals[object.key()] = fmt::format(R"(Operation "{}" would be refused with {}: {})", object.key(),
                                         run.error_reason, run.error_message);
  }
  return refusals;
}

// An eviction that times out may lead to a drain that succeeds.
Duration longest_wait_of_work(const sim::World& world) {
  Duration longest{};
  for (const sim::Object& object : world.list(sim::daemon_set_rollouts)) {
    const auto deletion = daemonsets::DaemonSetRollout::from_json(object.view()).pod_deletion;
    if (deletion) longest = std::max(longest, deletion->options.timeout.value_or(0s));
  }
  return std::min<Duration>(longest, 24h);
}

bool is_held_by_hand(const model::Hold& hold) {
  return hold.holders.front().id.kind == holds::NodeHold::kind;
}

bool is_held_for_rollout(const sim::Object& node) {
  const auto hold = model::Hold::readable(node.metadata()["annotations"].string_map());
  return hold && !hold->holders.empty() &&
         hold->holders.front().id.kind == daemonsets::DaemonSetRollout::kind;
}

}  // namespace refit::cli
