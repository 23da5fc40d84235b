#include "kinds/packages/succession.hpp"

#include <algorithm>
#include <charconv>

#include "kinds/packages/manifests.hpp"

namespace refit::packages {
namespace {

using model::Api;
using planner::PatchObject;

constexpr std::size_t most_handed_over_at_once = 32;

// After upstream was rolled back, the Skyhook may have been edited since it was copied. Empty if not.
std::string contest(const Objects& objects, std::string_view name) {
  const auto* older = objects.skyhooks.get(name);
  const auto* successor = objects.nodewrights.get(name);
  if (older == nullptr || successor == nullptr || older->superseded() || older->deleting) return {};
  const auto text = model::value_of(successor->annotations, successor->api->mirrored_generation());
  auto copied = older->generation;
  std::from_chars(text.begin(), text.end(), copied);
  if (older->generation <= copied) return {};
  return fmt::format(
      "Skyhook {0} is at generation {1}, and NodeWright {0} is a copy of generation {2}. Neither runs until "
      "you delete the one that you do not want",
      name, older->generation, copied);
}

bool lacks_status(const Skyhook& successor, const Skyhook& older) {
  return !older.superseded() && !successor.status["status"] && older.status["status"];
}

json::object status_to_inherit(const Skyhook& older) {
  auto status = older.status.stored.as_object();
  status.erase("conditions");
  status.erase("observedGeneration");
  return status;
}

void rekey(json::object& patch, std::string_view map, std::string (Api::*key)() const,
           std::string_view value) {
  auto& changes = object_at(patch, {"metadata", map});
  changes[(model::skyhook_api.*key)()] = nullptr;
  changes[(model::nodewright_api.*key)()] = value;
}

PatchObject hand_over(const model::ConfigMap& map, const Skyhook& successor) {
  json::object patch{{"metadata", json::object{{"ownerReferences", owner_references(successor)}}}};
  rekey(patch, "labels", map.node.empty() ? &Api::owner_name : &Api::node_metadata, successor.name);
  rekey(patch, "annotations", &Api::owner_name, successor.name);
  if (!map.node.empty()) rekey(patch, "annotations", &Api::node_name, map.node);
  for (const auto& [name, package] : successor.spec.packages) {
    if (map.name != package_config_map_name(successor, package)) continue;
    rekey(patch, "annotations", &Api::package_name, name);
    rekey(patch, "annotations", &Api::package_version, package.version);
  }
  return {"configmaps", map, std::move(patch)};
}

PatchObject hand_over(const model::Pod& pod, const Skyhook& successor) {
  json::object patch{{"metadata", json::object{{"ownerReferences", owner_references(successor)}}}};
  for (const auto key : {&Api::owner_name, &Api::package, &Api::interrupt}) {
    const auto value = model::value_of(pod.labels, (model::skyhook_api.*key)());
    if (!value.empty()) rekey(patch, "labels", key, value);
  }
  if (pod.package->label) rekey(patch, "annotations", &Api::package, pod.package->label->text());
  return {"pods", pod, std::move(patch)};
}

// Or they would be collected with the Skyhook.
std::vector<planner::Action> hand_over_all(const planner::Cluster& cluster, const Skyhook& older,
                                           const Skyhook& successor) {
  std::vector<planner::Action> actions;
  const auto has_room = [&] { return actions.size() < most_handed_over_at_once; };
  for (const auto* pod : cluster.pods.in_namespace(cluster.settings.ns)) {
    if (has_room() && pod->package && !pod->terminating && pod->controller->uid == older.uid)
      actions.emplace_back(hand_over(*pod, successor));
  }
  for (const auto& [key, map] : cluster.config_maps) {
    if (has_room() && map->owner->uid == older.uid) actions.emplace_back(hand_over(*map, successor));
  }
  return actions;
}

std::vector<planner::Action> say_why_it_rests(const Skyhook& older, const std::string& reason,
                                              const std::string& message, Instant now) {
  const auto stored = older.status["conditions"];
  if (model::find_condition(stored, "Ready")["message"].text() == message) return {};
  const std::vector<model::Condition> ready{{"Ready", false, reason, message},
                                            {older.api->condition("Ready"), false, reason, message}};
  const json::object status{
      {"status", model::name_of(older.superseded() ? model::Status::Disabled : model::Status::Blocked)},
      {"conditions", model::conditions_to_json(ready, stored, older.generation, now)}};
  return {PatchObject{older.api->plural, older, {{"status", status}}, true}};
}

// Upstream keeps no record of an interrupt's ID, and the host knows this one by the Skyhook's.
void keep_interrupt_ids(const Rollout& rollout, const Skyhook& older, StringMap& annotations) {
  const auto& successor = *rollout.skyhook;
  const auto state = node_state_of(annotations, successor.api->node_state(successor.name));
  const auto stored = PackageRecord::of(annotations, successor.name);
  if (!state) return;
  Progress progress(successor, rollout.configs, *state, stored);
  for (auto& [key, facts] : progress.record.packages) {
    const auto& entry = state->at(key);
    if (!model::is_interrupt(entry.stage) || !entry.unfinished() || stored.packages.contains(key)) continue;
    facts.interrupt_id = older.generation_id();
    facts.interrupting = true;
    annotations[model::own::package_record(successor.name)] = progress.record.text();
  }
}

// The two are never merged, or an old cordon would come back.
void move_state(const Rollout& rollout, const Skyhook* older, model::Node& node) {
  const auto& name = rollout.skyhook->name;
  const auto& api = *rollout.skyhook->api;
  const auto from = api.other().node_annotations(name);
  const auto to = api.node_annotations(name);
  const bool is_stale =
      std::ranges::any_of(to, [&](const auto& key) { return node.annotations.contains(key); });
  const bool had_state = node.annotations.contains(api.other().node_state(name));
  const auto move = [&](StringMap& map, const std::string& old_key, const std::string& new_key) {
    if (auto item = map.extract(old_key); item && !is_stale) map[new_key] = std::move(item.mapped());
  };
  for (std::size_t index = 0; index < from.size(); ++index)
    move(node.annotations, from.at(index), to.at(index));
  move(node.labels, api.other().node_status(name), api.node_status(name));
  for (const auto& condition : std::vector(*node.conditions)) {
    if (condition.type.starts_with(api.other().node_condition(name, "")))
      node.remove_condition(condition.type);
  }
  if (had_state && !is_stale && older != nullptr && api.runs_jobs)
    keep_interrupt_ids(rollout, *older, node.annotations);
}

bool has_keys_of(const Api& api, const std::string& name, const model::Node& node) {
  const auto is_its = [&](const model::Condition& each) {
    return api.has_key(each.type) && each.type.starts_with(api.node_condition(name, ""));
  };
  const auto is_there = [&](const std::string& key) { return node.annotations.contains(key); };
  return std::ranges::any_of(node.conditions, is_its) ||
         (api.has_key_in(node.annotations) && std::ranges::any_of(api.node_annotations(name), is_there));
}

}  // namespace

std::shared_ptr<const Skyhook> object_to_roll_out(const Objects& objects, std::string_view name) {
  auto live = objects.live(name);
  const auto* older = objects.skyhooks.get(name);
  if (!live || older == nullptr || older == live.get()) return live;
  auto doubt = contest(objects, name);
  if (doubt.empty() && !lacks_status(*live, *older)) return live;
  auto successor = std::make_shared<Skyhook>(*live);
  if (doubt.empty()) {
    successor->status = SkyhookStatus::from_json(json::value(status_to_inherit(*older)));
    successor->borrows_status = true;
  } else {
    successor->problem = std::move(doubt);
  }
  return successor;
}

std::vector<planner::Action> plan_succession(const planner::Cluster& cluster, const Objects& objects,
                                             const std::string& name, Instant now) {
  const auto* older = objects.skyhooks.get(name);
  const auto* successor = objects.nodewrights.get(name);
  if (older == nullptr || (successor == nullptr && !older->superseded())) return {};
  if (const auto doubt = contest(objects, name); !doubt.empty())
    return say_why_it_rests(*older, "Contested", doubt, now);
  if (successor != nullptr && lacks_status(*successor, *older))
    return {PatchObject{successor->api->plural, *successor, {{"status", status_to_inherit(*older)}}, true}};
  json::object patch;
  if (!older->superseded()) {
    object_at(patch, {"metadata", "annotations"})[model::own::superseded] = "true";
    return {PatchObject{older->api->plural, *older, std::move(patch)}};
  }
  auto actions = say_why_it_rests(
      *older, "Superseded",
      fmt::format("NodeWright {} has taken its place. It will not run again, and deleting it changes no node",
                  name),
      now);
  if (!actions.empty() || !older->has_finalizer()) return actions;
  if (successor != nullptr) actions = hand_over_all(cluster, *older, *successor);
  if (!actions.empty()) return actions;
  planner::set_finalizer(patch, older->finalizers, older->api->finalizer(), false);
  return {PatchObject{older->api->plural, *older, std::move(patch)}};
}

std::optional<model::Node> with_state_moved(const Rollouts& rollouts, const model::Node& node) {
  const auto& objects = rollouts.objects;
  std::optional<model::Node> moved;
  const auto is_used = [&](const Api& api) {
    return api.has_key_in(node.annotations) ||
           std::ranges::any_of(node.conditions, [&](const auto& each) { return api.has_key(each.type); });
  };
  const bool has_older = objects.nodewrights.size() > 0 && is_used(model::skyhook_api);
  const bool has_newer = objects.skyhooks.size() > 0 && is_used(model::nodewright_api);
  if (!has_older && !has_newer) return std::nullopt;
  for (const auto& [name, rollout] : rollouts) {
    if (!(rollout.skyhook->api->runs_jobs ? has_older : has_newer)) continue;
    if (!has_keys_of(rollout.skyhook->api->other(), name, node) || !contest(objects, name).empty()) continue;
    if (!moved) moved = node;
    move_state(rollout, objects.skyhooks.get(name), *moved);
  }
  return moved;
}

}  // namespace refit::packages
