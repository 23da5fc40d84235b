#include "cli/forecast/daemon_sets.hpp"

#include <algorithm>

#include "base/quantity.hpp"
#include "cli/output.hpp"
#include "planner/core/daemon_pods.hpp"

namespace refit::cli {
namespace {

// The server leaves out what is empty or false, and writes quantities in its own way.
bool is_contained(JsonView part, JsonView whole, bool is_quantity = false) {
  if (part.value().is_object()) {
    return std::ranges::all_of(part.members(), [&](const auto& member) {
      const bool of_quantities = is_quantity || member.first == "resources" || member.first == "sizeLimit";
      return is_contained(member.second, whole[member.first], of_quantities);
    });
  }
  if (part.value().is_array()) {
    return std::ranges::equal(part.array(), whole.array(),
                              [](JsonView own, JsonView other) { return is_contained(own, other); });
  }
  if (!part) return true;
  if (!whole) return !part.boolean() && part.integer() == 0 && part.text().empty();
  const auto amount = parse_quantity(part.scalar());
  if (!is_quantity || !amount) return part.value() == whole.value();
  return amount->nanos == parse_quantity(whole.scalar()).value_or(Quantity{}).nanos;
}

std::string warning_about(const sim::World& world, const model::DaemonSet& set, bool has_rollout) {
  std::vector<std::string> nodes;
  for (const sim::Object& pod : world.list(kube::pods, set.ns)) {
    if (pod.controller()["uid"].text() == set.uid) nodes.emplace_back(pod.node_name());
  }
  if (nodes.empty() || (set.on_delete && has_rollout)) return {};
  std::ranges::sort(nodes);
  const auto where = fmt::format("{} ({})", counted(nodes.size(), "node"), planner::some_of(nodes, 3));
  return set.on_delete
             ? fmt::format(
                   "DaemonSet {} is OnDelete and in no DaemonSetRollout, so it would keep its old pods on {}",
                   set.key(), where)
             : fmt::format(
                   "DaemonSet {} is RollingUpdate, so it would replace its pods outside the gate on {}",
                   set.key(), where);
}

}  // namespace

bool changes_template(JsonView manifest, JsonView last_applied, const sim::Object& stored) {
  const JsonView wanted = manifest["spec"]["template"];
  return !is_contained(wanted, stored["spec"]["template"]) ||
         !is_contained(last_applied["spec"]["template"], wanted);
}

std::vector<std::string> prepare_daemon_sets(sim::World& world) {
  planner::Cluster cluster;
  for (const sim::Object& set : world.list(kube::daemon_sets))
    cluster.put(cluster.daemon_sets, model::DaemonSet::from_json(set.view()));
  planner::Names named;
  for (const sim::Object& rollout : world.list(sim::daemon_set_rollouts)) {
    for (const auto& component : model::DaemonSetRollout::from_json(rollout.view()).components) {
      for (const auto* set : planner::daemon_sets_of(cluster, component)) named.insert(set->key());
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

}  // namespace refit::cli
