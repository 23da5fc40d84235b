#pragma once

#include <string>
#include <vector>

#include "cli/context.hpp"
#include "model/node.hpp"
#include "model/node_state.hpp"

namespace refit::cli {

// One package of the spec. It has only a name, a version and an image until it has started.
struct PackageSummary {
  model::Entry entry;
  bool started = false;
  bool complete = false;
};

// One Skyhook's progress on one node.
struct Summary {
  std::string node;
  std::string skyhook;
  model::Status status = model::Status::Unknown;
  std::vector<PackageSummary> packages;  // By name.
  bool cordoned = false;
  bool runtime_required_cordon = false;
  std::string message;  // Why it is failing or waiting, if it is. Printable.

  [[nodiscard]] std::int64_t complete() const;
  [[nodiscard]] std::int64_t restarts() const;
  [[nodiscard]] std::string fraction() const { return fmt::format("{}/{}", complete(), packages.size()); }
};

// For each node, each Skyhook that has state on it or holds it, by name; or only the one called `only`.
[[nodiscard]] std::vector<Summary> summarise(Context& context, const std::vector<model::Node>& nodes,
                                             const std::string& only);

// The node's entries. If they cannot be read, it warns and gives nothing.
[[nodiscard]] std::optional<model::NodeState> readable_state(Context& context, const model::Node& node,
                                                             std::string_view skyhook);

}  // namespace refit::cli
