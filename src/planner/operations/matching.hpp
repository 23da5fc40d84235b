#pragma once

#include <array>
#include <string>
#include <vector>

#include "planner/core/cluster.hpp"

// Which node has which task, and which entry of a plan has which group.
namespace refit::operations {

enum class Class : std::uint8_t { ToCreate, Pending, Running, Completed, Departed, Failed, Invalid };

struct Match {
  std::string node;
  const model::RuntimeTask* task = nullptr;  // The first, if there are several.
  std::string_view fault;                    // Why it is invalid, or has failed other than by its task.
};

class Matching {
 public:
  // In order of name.
  [[nodiscard]] const std::vector<Match>& of(Class kind) const {
    return classes_.at(std::to_underlying(kind));
  }
  [[nodiscard]] std::int64_t count(Class kind) const { return std::ssize(of(kind)); }
  [[nodiscard]] std::int64_t active() const { return count(Class::Pending) + count(Class::Running); }
  void add(Class kind, Match match) { classes_.at(std::to_underlying(kind)).push_back(std::move(match)); }

 private:
  std::array<std::vector<Match>, std::to_underlying(Class::Invalid) + 1> classes_;
};

// `control_plane` names the members that the work cannot go on without.
[[nodiscard]] Matching match_nodes(const model::RuntimeTaskGroup& group, const StringMap& control_plane,
                                   const planner::ByName<const model::RuntimeTask*>& tasks,
                                   const planner::Store<model::Node>& nodes);

struct GroupMatching {
  std::vector<model::PlannedGroup> plan;
  std::vector<const model::RuntimeTaskGroup*> groups;  // For each entry of the plan. Null until it is made.
  std::size_t succeeded = 0;                           // And so the index of the one in hand.
  std::vector<std::string> faults;                     // One for each invalid group.

  [[nodiscard]] bool finished() const { return succeeded == plan.size(); }
};

[[nodiscard]] GroupMatching match_groups(const planner::Cluster& cluster, const model::Operation& operation);

}  // namespace refit::operations
