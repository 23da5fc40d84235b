#pragma once

#include <optional>
#include <string>

#include "kinds/daemonsets/rollout.hpp"
#include "planner/gate/picker.hpp"

namespace refit::daemonsets {

// Which nodes a rollout starts next, and why the others wait.
class Picks {
 public:
  Picks(const gate::ReconcileInput& input, const Rollout& rollout);

  gate::Choice choice;

  // Empty if the node is done.
  [[nodiscard]] std::optional<Note> explain(const std::string& node, const NodeReport& report) const;

 private:
  [[nodiscard]] std::int64_t room_for(std::string_view node) const;

  const gate::ReconcileInput& input_;
  const Rollout& rollout_;
  std::optional<Note> halt_;
  gate::FleetRules rules_;
};

}  // namespace refit::daemonsets
