#pragma once

#include <array>
#include <string>
#include <vector>

// Which node has which task, and which entry of a plan has which group.
#include "kinds/operations/objects.hpp"

namespace refit::operations {

enum class TaskState : std::uint8_t { ToCreate, Pending, Running, Completed, Departed, Failed, Invalid };

struct Match {
  const std::string& node;
  const RuntimeTask* task = nullptr;  // The first, if there are several.
  std::string_view fault;             // Why it is invalid, or has failed other than by its task.
};

class Matching {
 public:
  // The members in order of name, and then any other nodes.
  [[nodiscard]] const std::vector<Match>& of(TaskState kind) const {
    return classes_.at(std::to_underlying(kind));
  }
  [[nodiscard]] std::int64_t count(TaskState kind) const { return std::ssize(of(kind)); }
  [[nodiscard]] std::int64_t active() const { return count(TaskState::Pending) + count(TaskState::Running); }
  void add(TaskState kind, Match match) { classes_.at(std::to_underlying(kind)).push_back(std::move(match)); }

 private:
  std::array<std::vector<Match>, std::to_underlying(TaskState::Invalid) + 1> classes_;
};

// `control_plane` names the members that the work cannot go on without.
[[nodiscard]] Matching match_nodes(const Objects& objects, const RuntimeTaskGroup& group,
                                   const StringMap& control_plane);

struct GroupMatching {
  std::vector<PlannedGroup> plan;
  std::vector<const RuntimeTaskGroup*> groups;  // For each entry of the plan. Null until it is made.
  std::size_t succeeded = 0;                    // And so the index of the one in hand.
  std::vector<std::string> faults;              // One for each invalid group.

  [[nodiscard]] bool finished() const { return succeeded == plan.size(); }
};

[[nodiscard]] GroupMatching match_groups(const Objects& objects, const Operation& operation);

}  // namespace refit::operations
