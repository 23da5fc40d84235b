#pragma once

#include <optional>
#include <string>

#include "kinds/standbys/volume.hpp"
#include "planner/placement/filters.hpp"

namespace refit::standbys {

// Judges nodes as places for one volume's standbys. The volume must be served.
class NodeChooser {
 public:
  NodeChooser(const planner::Cluster& cluster, const planner::Names& held, const Volume& volume);

  // Whether the volume's pods could move to the node, and the disk be attached there.
  [[nodiscard]] bool suits(std::string_view node) const;
  // The best node for one more standby that `allows`, or why there is none.
  [[nodiscard]] Result<std::string> pick(const std::function<bool(const std::string&)>& allows) const;

 private:
  [[nodiscard]] std::optional<placement::Objection> objection_to(const planner::Site& site) const;
  [[nodiscard]] std::optional<placement::Objection> objection_to_new(const planner::Site& site) const;
  [[nodiscard]] const planner::Site* best_of(const placement::Sites& sites) const;

  const planner::Cluster& cluster_;
  const Volume& volume_;
  placement::Board board_;
  std::vector<placement::Test> tests_;
};

}  // namespace refit::standbys
