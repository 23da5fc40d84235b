#pragma once

#include "planner/gate/drain.hpp"

namespace refit::gate {

// What an object means to do with a node.
enum class Intent : std::uint8_t {
  Considering,  // It may be about to pick the node, so a release waits a moment.
  Working,      // It asks for a hold, or goes on with the one it has.
  Failed,       // Keeps the turn, so that a bad change stops at the budget.
  Paused,       // Lets go if it has disturbed nothing. Otherwise as if failed.
  Disabled,     // As if paused, but gives up the turn.
  Leaving,      // Lets go once no step is running.
  Abandoning,   // As if leaving, but a node that it has disturbed stays cordoned, for the admin.
};

// What a kind of work asks of the gate. A holder that asks for nothing is done.
struct HoldRequest {
  model::HolderId id;
  Intent intent = Intent::Working;
  bool busy = false;      // One of its steps is running on the node.
  bool retrying = false;  // A failing step that needs the hold has yet to be stopped.
  model::HoldMode mode = model::HoldMode::Drain;
  model::DrainOptions options;
  PodFilter evicted;                      // In the mode Evict.
  std::optional<Removal> foreseen;        // What it will come to remove, if its mode or options will change.
  std::vector<std::string> daemon_sets;   // Release checks of its own.
  std::optional<Wait> own_limit;          // Why it may not begin a hold yet, by its own rules.
  bool over_limit = false;                // More nodes are held than those rules allow.
  bool by_hand = false;                   // Never refused, and takes the turn from a holder that is stuck.
  bool urgent = false;                    // Skips the policies.
  std::optional<model::HolderId> lender;  // A holder that lets it have the turn.
  std::string group;                      // A stuck holder does not keep others of its group off the node.
  bool leads_group = false;               // Takes the turn from another of its group that is not busy.
  // Whether the work has picked another node, whose own pass may be slow to say so.
  std::function<bool(const std::string&)> has_picked = [](const std::string&) { return false; };

  [[nodiscard]] bool is_in(std::string_view other) const { return !group.empty() && group == other; }
};

struct Answer {
  bool cleared = false;    // It has the turn and the node is as it asked, so a disruptive step may start.
  bool timed_out = false;  // Its drain has failed.
  std::optional<Wait> wait;
  std::vector<Obstacle> obstacles;

  bool operator==(const Answer&) const = default;
};

}  // namespace refit::gate
