#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "model/selector.hpp"

namespace refit::model {

// A NodeSelectorTerm. One that is empty or cannot be read matches no node.
struct NodeTerm {
  std::vector<Requirement> labels;
  std::vector<Requirement> fields;

  [[nodiscard]] static NodeTerm from_json(JsonView term);
  [[nodiscard]] bool matches(std::string_view node, const StringMap& node_labels) const;

  bool operator==(const NodeTerm&) const = default;
};

// A NodeSelector: any one of its terms must match. With none given, every node does.
struct NodeAffinity {
  std::optional<std::vector<NodeTerm>> terms;

  [[nodiscard]] static NodeAffinity from_json(JsonView selector);
  [[nodiscard]] static NodeAffinity required_by(JsonView pod_spec);
  [[nodiscard]] bool matches(std::string_view node, const StringMap& node_labels) const;

  bool operator==(const NodeAffinity&) const = default;
};

}  // namespace refit::model
