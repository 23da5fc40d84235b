#include "model/node.hpp"

#include <algorithm>

#include "model/hold.hpp"
#include "model/intern.hpp"
#include "model/names.hpp"

namespace refit::model {
namespace {

// A condition's type, and the taint that goes with it. The last two are only taints.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> known_ailments{{
    {network_unavailable, "node.kubernetes.io/network-unavailable"},
    {"MemoryPressure", "node.kubernetes.io/memory-pressure"},
    {"DiskPressure", "node.kubernetes.io/disk-pressure"},
    {"PIDPressure", "node.kubernetes.io/pid-pressure"},
    {"OutOfService", "node.kubernetes.io/out-of-service"},
    {"CiliumAgentNotReady", "node.cilium.io/agent-not-ready"},
}};

std::vector<std::string> ailments_of(JsonView conditions, const std::vector<Taint>& taints) {
  std::vector<std::string> found;
  for (const auto& [type, taint] : known_ailments) {
    if (find_condition(conditions, type)["status"].text() == "True" ||
        std::ranges::count(taints, taint, &Taint::key) > 0)
      found.emplace_back(type);
  }
  return found;
}

Shared<std::string> shared_text(JsonView text) {
  return intern_decoded({text}, [&] { return text.string(); });
}

bool is_own_condition(std::string_view type) {
  return is_operator_key(type) || type == maintenance_condition || type == draining_condition ||
         type == drained_condition || type == planned_condition;
}

}  // namespace

bool is_of_monitor(std::string_view type) {
  return type != "Ready" && type != "MemoryPressure" && type != "DiskPressure" && type != "PIDPressure" &&
         !is_own_condition(type);
}

Node Node::from_json(JsonView object) {
  Node node{Meta::from_json(object)};
  node.unschedulable = object["spec"]["unschedulable"].boolean();
  for (const auto& taint : object["spec"]["taints"].array()) node.taints.push_back(Taint::from_json(taint));
  node.allocatable = Resources::from_json(object["status"]["allocatable"]);
  node.boot_id = object["status"]["nodeInfo"]["bootID"].string();
  node.kubelet_version = object["status"]["nodeInfo"]["kubeletVersion"].string();
  node.kernel_version = shared_text(object["status"]["nodeInfo"]["kernelVersion"]);
  node.operating_system = shared_text(object["status"]["nodeInfo"]["operatingSystem"]);
  node.architecture = shared_text(object["status"]["nodeInfo"]["architecture"]);
  if (auto ailments = ailments_of(object["status"]["conditions"], node.taints); !ailments.empty())
    node.ailments = std::move(ailments);
  auto volumes = object["status"]["volumesInUse"].strings();
  if (!volumes.empty()) node.volumes_in_use = volumes;
  for (const JsonView volume : object["status"]["volumesAttached"].array()) {
    if (std::ranges::count(volumes, volume["name"].text()) == 0) volumes.push_back(volume["name"].string());
  }
  if (!volumes.empty()) node.volumes = std::move(volumes);
  std::vector<Reading> readings;
  std::vector<JsonView> own;
  std::string key;
  for (const JsonView condition : object["status"]["conditions"].array()) {
    const auto type = condition["type"].text();
    const auto status = condition["status"].text();
    if (type == "Ready") {
      node.heartbeat = condition["lastHeartbeatTime"].text();
      if (status != "Unknown") node.readiness = status == "True" ? Readiness::Ready : Readiness::NotReady;
    } else if (is_of_monitor(type)) {
      readings.push_back(
          {std::string(type), std::string(status),
           std::max(time_of(condition["lastHeartbeatTime"]), time_of(condition["lastTransitionTime"])),
           time_of(condition["lastTransitionTime"])});
    } else if (is_own_condition(type)) {
      own.push_back(condition);
      for (const char* member : {"type", "status", "reason", "message"}) append_key(key, condition[member]);
    }
  }
  if (!readings.empty()) node.readings = std::move(readings);
  if (own.empty()) return node;
  node.conditions = decltype(conditions)::interned(std::move(key), [&] {
    std::vector<Condition> decoded;
    std::ranges::transform(own, std::back_inserter(decoded), Condition::from_json);
    return decoded;
  });
  return node;
}

bool Node::has_runtime_required_taint(const Settings& settings) const {
  return std::ranges::any_of(taints, [&](const Taint& each) { return settings.is_runtime_required(each); });
}

bool Node::differs_from(const Node& other) const {
  return differs_beyond_keys(other) || annotations != other.annotations || labels != other.labels ||
         conditions != other.conditions;
}

bool Node::differs_beyond_keys(const Node& other) const {
  const auto parts = [](const Node& node) {
    return std::tie(node.uid, node.deleting, node.unschedulable, node.readiness, node.boot_id,
                    node.kubelet_version, node.taints, node.allocatable, node.ailments, node.operating_system,
                    node.architecture);
  };
  return parts(*this) != parts(other);
}

void Node::set_condition(const Condition& condition) {
  if (std::ranges::count(conditions, condition) > 0) return;
  auto changed = *conditions;
  const auto found = std::ranges::find(changed, condition.type, &Condition::type);
  (found == changed.end() ? changed.emplace_back() : *found) = condition;
  conditions = std::move(changed);
}

void Node::remove_condition(std::string_view type) {
  if (std::ranges::count(conditions, type, &Condition::type) == 0) return;
  auto changed = *conditions;
  std::erase_if(changed, [&](const Condition& each) { return each.type == type; });
  conditions = std::move(changed);
}

}  // namespace refit::model
