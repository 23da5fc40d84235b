#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

// How each piece of work stands on each node, in words. `why`, `plan` and `rollout status` all show this, and
// know no kind of work themselves.
#include "model/metric.hpp"
#include "model/wait.hpp"
#include "planner/core/cluster.hpp"
#include "planner/gate/ledger.hpp"

namespace refit::engine {

inline constexpr std::string_view write_refused_reason = "WriteRefused";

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
struct Finding {
  Outlook outlook = Outlook::Done;
  std::string reason;  // One word. For a wait at the gate, the name of its gate::Reason.
  std::string cause;
  std::string remedy;
  std::optional<Instant> until;  // When it ends by itself, if that is known.
  std::optional<Instant> since;
  model::HolderId work;
  std::string node;

  [[nodiscard]] bool over() const { return outlook <= Outlook::Skipped; }
  // Not a wait for a job to end, or for a pause that someone has asked for.
  [[nodiscard]] bool needs_person() const;
  [[nodiscard]] json::object to_json() const;
  bool operator==(const Finding&) const = default;
};

// One object that works on nodes.
struct Explanation {
  model::HolderId id;
  bool complete = false;  // By the operator's own account.
  std::string problem;    // Why it can never run as it is.
  std::vector<Finding> findings;
  std::string unmatched;       // Says so if a node selector of its matches no node.
  std::int64_t more_done = 0;  // Nodes that have no finding, as only counts were asked for.

  [[nodiscard]] bool over() const { return complete && std::ranges::all_of(findings, &Finding::over); }
};

// How many nodes each object has in each state, and for each reason.
[[nodiscard]] model::Gauge work_gauge(const std::vector<Explanation>& explanations);

// What to look at. An empty name means all.
struct Scope {
  std::string_view object;
  std::string_view node;
  bool only_counts = false;  // Nodes that are done need not be listed.

  [[nodiscard]] bool takes_object(std::string_view name) const { return object.empty() || object == name; }
  [[nodiscard]] bool takes_node(std::string_view name) const { return node.empty() || node == name; }
};

// What to say of the selector if it matches no node. Otherwise empty.
[[nodiscard]] std::string unmatched_in(const planner::Cluster& cluster, const model::Selector& selector);

// Only the operator hears the server refuse a write, so `message` comes from a status.
[[nodiscard]] Finding refused_write(std::string message);
// Whether the reason is that a pod is refused, or cannot start.
[[nodiscard]] bool is_start_failure(std::string_view reason);
[[nodiscard]] std::string_view remedy_for_start_failure(std::string_view reason);

[[nodiscard]] Outlook outlook_at_gate(gate::Reason reason);
// A wait at the gate, completed from the node's record.
[[nodiscard]] Finding finding_at_gate(const gate::Wait& wait, const model::Node& node);
// What the operator last wrote down that the node's hold waits for.
[[nodiscard]] std::optional<gate::Wait> recorded_wait(const model::Hold& hold);

}  // namespace refit::engine

template <>
inline constexpr auto refit::model::spellings<refit::engine::Outlook> =
    refit::model::spelled("done", "skipped", "waiting", "working", "blocked", "failed");
