#pragma once

#include <string>
#include <vector>

#include "cli/context.hpp"
#include "kinds/packages/api/package_record.hpp"
#include "kinds/packages/api/skyhook.hpp"
#include "model/node.hpp"

namespace refit::cli {

// What a host has of a package, and what the spec asks for. Each is a version, "none" or "unknown".
struct Versions {
  std::string installed;
  std::string wanted;

  // `skyhook` is null if it cannot be read.
  [[nodiscard]] static Versions of(std::string_view package, const packages::Skyhook* skyhook,
                                   const packages::NodeState& state, const packages::PackageRecord& record);
  void add_to(json::object& object) const;
};

// One package of the spec. It has only a name, a version and an image until it has started.
struct PackageSummary {
  packages::Entry entry;
  bool started = false;
  bool complete = false;
  Versions versions;
};

// One Skyhook's progress on one node.
struct Summary {
  std::string node;
  std::string skyhook;
  model::Status status = model::Status::Unknown;
  std::vector<PackageSummary> packages;  // By name.
  bool malformed = false;
  bool cordoned = false;
  bool runtime_required_cordon = false;
  std::string message;  // Why it is failing or waiting, if it is. Printable.

  [[nodiscard]] std::int64_t complete() const;
  [[nodiscard]] std::int64_t restarts() const;
  [[nodiscard]] std::string fraction() const { return fmt::format("{}/{}", complete(), packages.size()); }
};

// What to do with a node that has a Skyhook's state, and that the Skyhook no longer selects.
enum class Leavers : std::uint8_t { Show, Mention };

// For each node, each Skyhook that selects it, by name; or only the one called `only`. If a Skyhook cannot be
// read, its nodes are those that have its state or its hold.
[[nodiscard]] std::vector<Summary> summarise(Context& context, const std::vector<model::Node>& nodes,
                                             const std::string& only, Leavers leavers = Leavers::Mention);

// The node's entries. If they cannot be read, it warns and gives nothing.
[[nodiscard]] std::optional<packages::NodeState> readable_state(Context& context, const model::Node& node,
                                                                std::string_view skyhook);

}  // namespace refit::cli
