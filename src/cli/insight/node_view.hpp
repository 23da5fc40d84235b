#pragma once

#include "cli/insight/findings.hpp"
#include "engine/manager.hpp"

namespace refit::cli {

// What `why` shows. It holds until the loop runs again.
struct NodeView {
  const model::Node& node;
  std::optional<model::Hold> hold;
  std::vector<Finding> findings;
  Instant now;
  engine::NodeDetails details;
  std::vector<std::string> warnings;

  // The record of a drain that was given up only delays the next try.
  [[nodiscard]] bool held() const { return hold && hold->takes_share(); }
};

[[nodiscard]] Result<NodeView> view_node(const engine::Manager& manager, const std::string& name);
[[nodiscard]] json::object node_json(const NodeView& view);
[[nodiscard]] std::string render_node(const NodeView& view);

}  // namespace refit::cli
