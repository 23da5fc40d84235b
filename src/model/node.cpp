#include "model/node.hpp"

#include <algorithm>

#include "model/hold.hpp"
#include "model/names.hpp"

namespace refit::model {

Node Node::from_json(JsonView object) {
  Node node{Meta::from_json(object)};
  node.unschedulable = object["spec"]["unschedulable"].boolean();
  for (const auto& taint : object["spec"]["taints"].array()) node.taints.push_back(Taint::from_json(taint));
  node.allocatable = Resources::from_json(object["status"]["allocatable"]);
  node.boot_id = object["status"]["nodeInfo"]["bootID"].string();
  node.kubelet_version = object["status"]["nodeInfo"]["kubeletVersion"].string();
  for (const JsonView condition : object["status"]["conditions"].array()) {
    const auto type = condition["type"].text();
    const auto status = condition["status"].text();
    if (type == "Ready" && status != "Unknown") {
      node.readiness = status == "True" ? Readiness::Ready : Readiness::NotReady;
    } else if (is_operator_key(type) || type == maintenance_condition || type == draining_condition ||
               type == drained_condition) {
      node.conditions.push_back(Condition::from_json(condition));
    }
  }
  node.conditions.shrink_to_fit();
  return node;
}

bool Node::has_taint(const Taint& taint) const {
  return std::ranges::any_of(taints, [&](const Taint& each) { return each.same_as(taint); });
}

bool Node::differs_from(const Node& other) const {
  const auto parts = [](const Node& node) {
    return std::tie(node.uid, node.deleting, node.unschedulable, node.readiness, node.boot_id,
                    node.kubelet_version, node.annotations, node.labels, node.taints, node.conditions,
                    node.allocatable);
  };
  return parts(*this) != parts(other);
}

void Node::set_condition(Condition condition) {
  const auto found = std::ranges::find(conditions, condition.type, &Condition::type);
  if (found == conditions.end()) {
    conditions.push_back(std::move(condition));
  } else {
    *found = std::move(condition);
  }
}

void Node::remove_condition(std::string_view type) {
  std::erase_if(conditions, [&](const Condition& each) { return each.type == type; });
}

}  // namespace refit::model
