#include "model/daemon_set.hpp"

#include <algorithm>

#include "model/config_map.hpp"
#include "model/enums.hpp"

namespace refit::model {
namespace {

constexpr std::string_view derived_taint_prefix = "node.kubernetes.io/";

// A revision has its members in another order, and a directive for the patch that it is.
json::value in_normal_form(JsonView value) {
  if (value.value().is_array()) {
    json::array items;
    for (const JsonView item : value.array()) items.push_back(in_normal_form(item));
    return items;
  }
  if (!value.value().is_object()) return value.value();
  auto members = value.members();
  std::ranges::sort(members, {}, [](const auto& member) { return member.first; });
  json::object normal;
  for (const auto& [key, member] : members) {
    if (member && key != "$patch") normal.emplace(key, in_normal_form(member));
  }
  return normal;
}

std::vector<Toleration> tolerations_of_daemon_pod(JsonView pod_spec) {
  auto tolerations = tolerations_from_json(pod_spec["tolerations"]);
  const auto add = [&](std::string_view name, const char* effect) {
    tolerations.push_back({fmt::format("{}{}", derived_taint_prefix, name), "Exists", "", effect});
  };
  for (const char* name : {"not-ready", "unreachable"}) add(name, "NoExecute");
  for (const char* name : {"unschedulable", "disk-pressure", "memory-pressure", "pid-pressure"})
    add(name, "NoSchedule");
  if (pod_spec["hostNetwork"].boolean()) add("network-unavailable", "NoSchedule");
  return tolerations;
}

bool follows_from_state(const Taint& taint) {
  static constexpr auto names = spelled("not-ready", "unreachable", "network-unavailable");
  return taint.key.starts_with(derived_taint_prefix) &&
         std::ranges::count(names, taint.key.substr(derived_taint_prefix.size())) > 0;
}

bool keeps_out(const Taint& taint, const DaemonSet& set) {
  return taint.effect != "PreferNoSchedule" && !tolerated(taint, set.tolerations);
}

}  // namespace

std::string template_digest_of(JsonView pod_template) {
  return short_digest(to_text(in_normal_form(pod_template)));
}

DaemonSet DaemonSet::from_json(JsonView object) {
  const auto metadata = object["metadata"];
  const auto spec = object["spec"];
  const auto pod = spec["template"]["spec"];
  const auto status = object["status"];
  DaemonSet set{Identity::from_json(object)};
  set.labels = metadata["labels"].string_map();
  set.generation = metadata["generation"].integer();
  set.deleting = static_cast<bool>(metadata["deletionTimestamp"]);
  set.on_delete = spec["updateStrategy"]["type"].text() == "OnDelete";
  set.min_ready = std::chrono::seconds(spec["minReadySeconds"].integer());
  set.template_digest = template_digest_of(spec["template"]);
  set.node_selector = pod["nodeSelector"].string_map();
  set.affinity = NodeAffinity::required_by(pod);
  set.tolerations = tolerations_of_daemon_pod(pod);
  set.observed_generation = status["observedGeneration"].integer();
  set.desired = status["desiredNumberScheduled"].integer();
  set.updated = status["updatedNumberScheduled"].integer();
  set.available = status["numberAvailable"].integer();
  return set;
}

bool DaemonSet::selects(const Node& node) const {
  return std::ranges::includes(node.labels, node_selector) && affinity.matches(node.name, node.labels);
}

bool DaemonSet::belongs_on(const Node& node) const {
  return selects(node) && std::ranges::none_of(node.taints, [&](const Taint& taint) {
           return keeps_out(taint, *this) && !follows_from_state(taint);
         });
}

std::string DaemonSet::obstacle_on(const Node& node) const {
  if (!selects(node)) return "no longer selects the node";
  const auto taint =
      std::ranges::find_if(node.taints, [&](const Taint& each) { return keeps_out(each, *this); });
  return taint == node.taints.end() ? "" : "does not tolerate the taint " + taint->text();
}

ControllerRevision ControllerRevision::from_json(JsonView object) {
  return {Identity::from_json(object), OwnerReference::from_json(object).uid, object["revision"].integer(),
          object["metadata"]["labels"][revision_hash_label].string(),
          template_digest_of(object["data"]["spec"]["template"])};
}

}  // namespace refit::model
