#pragma once

#include <string>

#include "model/hold.hpp"
#include "model/meta.hpp"

namespace refit::holds {

// A person's or another tool's request for a node.
struct NodeHold : model::Meta {
  static constexpr std::string_view kind = "NodeHold";
  static constexpr std::string_view plural = "nodeholds";

  std::string node;
  model::HoldMode mode = model::HoldMode::Drain;
  std::string reason;
  bool urgent = false;
  json::value status;

  [[nodiscard]] static NodeHold from_json(JsonView object) {
    const auto spec = object["spec"];
    return {model::Meta::from_json(object),
            spec["nodeName"].string(),
            model::parse_enum<model::HoldMode>(spec["mode"].text()).value_or(model::HoldMode::Drain),
            spec["reason"].string(),
            spec["urgent"].boolean(),
            object["status"].object()};
  }

  [[nodiscard]] bool answered() const {
    return JsonView(status)["observedGeneration"].integer() == generation;
  }
  [[nodiscard]] JsonView ready_condition() const {
    return model::find_condition(JsonView(status)["conditions"], "Ready");
  }
  // The node is the asker's, as the spec now stands.
  [[nodiscard]] bool granted() const { return answered() && ready_condition()["status"].text() == "True"; }

  [[nodiscard]] model::HolderId holder_id() const { return {std::string(kind), name, uid}; }
};

}  // namespace refit::holds
