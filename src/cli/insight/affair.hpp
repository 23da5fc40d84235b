#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/fleet.hpp"

// How each piece of work stands on each node, in words. `why`, `plan` and `rollout status` all show this, and
// know no kind of work themselves: a new kind is a survey function and a row in work_kinds().
namespace refit::cli {

// From the least to the most in need of attention.
enum class Outlook : std::uint8_t {
  Done,
  Skipped,  // Turned off, and in nobody's way.
  Waiting,  // For other work, or for its time.
  Working,
  Blocked,  // Until someone does something.
  Failed,
};

// One object's business on one node.
struct Affair {
  Outlook outlook = Outlook::Done;
  std::string reason;  // One word. For a wait at the gate, the name of its gate::Reason.
  std::string cause;
  std::string remedy;
  std::optional<Instant> until;  // When it ends by itself, if that is known.
  std::optional<Instant> since;
  model::HolderId work;
  std::string node;

  [[nodiscard]] bool over() const { return outlook <= Outlook::Skipped; }
  [[nodiscard]] json::object to_json() const;
};

// One object that works on nodes.
struct Undertaking {
  model::HolderId id;
  bool complete = false;  // By the operator's own account.
  std::string problem;    // Why it can never run as it is.
  std::vector<Affair> affairs;
  std::string unmatched;  // Says so if a node selector of its matches no node.

  [[nodiscard]] bool over() const { return complete && std::ranges::all_of(affairs, &Affair::over); }
};

// What to look at. An empty name means all.
struct Scope {
  std::string_view object;
  std::string_view node;

  [[nodiscard]] bool takes_object(std::string_view name) const { return object.empty() || object == name; }
  [[nodiscard]] bool takes_node(std::string_view name) const { return node.empty() || node == name; }
};

struct WorkKind {
  std::string_view name;
  std::string_view plural;
  std::vector<Undertaking> (*survey)(const engine::Fleet& fleet, Instant now, const Scope& scope);
};

// The first is what a bare name means.
[[nodiscard]] std::span<const WorkKind> work_kinds();
[[nodiscard]] std::vector<Undertaking> survey_skyhooks(const engine::Fleet& fleet, Instant now,
                                                       const Scope& scope);
[[nodiscard]] std::vector<Undertaking> survey_node_holds(const engine::Fleet& fleet, Instant now,
                                                         const Scope& scope);

[[nodiscard]] std::vector<Undertaking> survey_operations(const engine::Fleet& fleet, Instant now,
                                                         const Scope& scope);
[[nodiscard]] std::vector<Undertaking> survey_daemon_set_rollouts(const engine::Fleet& fleet, Instant now,
                                                                  const Scope& scope);
// Every object of every kind.
struct Survey {
  std::vector<Affair> affairs;
  std::vector<std::string> unmatched;  // Each begins with its object.
};
[[nodiscard]] Survey survey_all(const engine::Fleet& fleet, Instant now, const Scope& scope = {});

// What to say of the selector if it matches no node. Otherwise empty.
[[nodiscard]] std::string unmatched_in(const planner::Cluster& cluster, const model::Selector& selector);

// Only the operator hears the server refuse a write, so `message` comes from a status.
[[nodiscard]] Affair refused_write(std::string message);
// Whether the reason is that a pod is refused, or cannot start.
[[nodiscard]] bool is_start_failure(std::string_view reason);
[[nodiscard]] std::string_view remedy_for_start_failure(std::string_view reason);

[[nodiscard]] Outlook outlook_at_gate(gate::Reason reason);
// A wait at the gate, completed from the node's record.
[[nodiscard]] Affair affair_at_gate(const gate::Wait& wait, const model::Node& node);
// What the operator last wrote down that the node's hold waits for.
[[nodiscard]] std::optional<gate::Wait> recorded_wait(const model::Hold& hold);

// Affairs of one object that have the same outlook and reason.
struct AffairGroup {
  std::vector<const Affair*> affairs;

  [[nodiscard]] const Affair& first() const { return *affairs.front(); }
  [[nodiscard]] std::vector<std::string> nodes() const;
  // Up to `most` different causes. If they differ, each begins with its nodes.
  [[nodiscard]] std::vector<std::string> causes(std::size_t most) const;
};

// Those that are not over, the most pressing first.
[[nodiscard]] std::vector<AffairGroup> group_affairs(const std::vector<Affair>& affairs);

// Empty for a node with no zone label.
[[nodiscard]] std::string_view zone_of(const StringMap& labels);

}  // namespace refit::cli

template <>
inline constexpr auto refit::model::spellings<refit::cli::Outlook> =
    refit::model::spelled("done", "skipped", "waiting", "working", "blocked", "failed");
