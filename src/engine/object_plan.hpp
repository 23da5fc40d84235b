#pragma once

#include "planner/gate/picker.hpp"

namespace refit::engine {

using Done = std::function<void(const Result<>&)>;

// What a pass over one object decides. Its status and the rest are retried apart, so that a status can say
// that the rest is refused.
struct ObjectPlan {
  std::optional<planner::PatchObject> status;
  std::vector<planner::Action> actions;
  std::function<void(Done)> request;  // In place of actions, where none describes it.
  // Hears when the status has been written, or has failed to be. If none is sent, it hears at once.
  std::function<void(bool failed)> after_status = [](bool) {};
  gate::Choice choice;
  std::optional<Instant> status_due;  // For the next input.
  std::optional<Instant> wake_at;
  Duration rest{};  // Before its kind's next round, so that a costly pass is a rare one.

  // Plans the write, if `wanted` differs from the object's status.
  template <typename Object>
  void set_status(const Object& object, const json::object& wanted, Instant next_due) {
    auto changes = make_merge_patch(JsonView(object.status).object(), wanted);
    if (changes.empty()) return;
    status = planner::status_patch(object, std::move(changes));
    status_due = next_due;
  }
};

}  // namespace refit::engine
