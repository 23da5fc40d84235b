#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "planner/core/cluster.hpp"

namespace refit::planner {

// Creates it, or replaces the version that the manifest names.
struct PutObject {
  std::string_view plural;
  json::object manifest;
};

// A Job's pods go first. Any other object goes only in the version that was planned from.
struct DeleteObject {
  std::string_view plural;
  model::Identity object;
};

struct DeletePod {
  model::Identity pod;
  std::optional<std::int64_t> grace_seconds;
};

struct EvictPod {
  model::Identity pod;
  std::optional<std::int64_t> grace_seconds;
  bool by_deletion = false;  // Which no PodDisruptionBudget refuses.
  // For a pod that came after the cordon: its controller's UID, and how often that has now put pods back.
  std::string returned_by;
  int returns = 0;
};

// Asks the server whether it would create the pod, as a dry run.
struct DryRunPod {
  json::object manifest;
  std::string digest;
};

// Reads the node and its pods from the server, and plans again.
struct ReadAgain {};

struct Event {
  model::HolderId subject;  // A Node, a pod, or an object that works on nodes.
  bool warning = false;
  std::string reason;
  std::string message;
  const model::Api* source = &model::skyhook_api;  // Unless the subject's kind says.
  bool only_logged = false;
  std::string ns;  // Of a subject that is a pod.
};

// Only the version that was planned from is changed.
struct PatchObject {
  std::string_view plural;
  model::Identity object;
  json::object patch;
  bool to_status = false;
  std::vector<Event> events;  // Sent once it is stored.
};

template <typename Kind>
[[nodiscard]] PatchObject status_patch(const Kind& object, json::object changes) {
  return {Kind::plural, object, {{"status", std::move(changes)}}, true};
}

using Action = std::variant<PutObject, PatchObject, DeleteObject, DeletePod, EvictPod, DryRunPod, ReadAgain>;

[[nodiscard]] inline bool starts_step(const Action& action) {
  const auto* put = std::get_if<PutObject>(&action);
  return put != nullptr && (put->plural == "pods" || put->plural == model::Job::plural);
}

// The last answer to an eviction.
struct Eviction {
  bool accepted = false;
  bool by_budget = false;  // Refused by a PodDisruptionBudget.
  std::string text;
  Instant retry_at;
  int tries = 0;
};

// The server's answer to a DryRunPod.
struct DryRun {
  std::string refusal;  // Empty if it would create the pod.
  Instant expires;
};

// The latest version of a pod, and when the operator heard of it.
struct News {
  std::string version;
  Instant heard;
};

inline constexpr Duration read_lifetime = 20s;

// What the engine has learnt about a node by acting on it. Losing it costs only a repeated request.
struct NodeMemory {
  ByName<Eviction> evictions;  // By pod UID.
  ByName<int> returns;         // The highest EvictPod::returns that was accepted, by controller.
  ByName<News> step_news;      // By pod UID.
  ByName<DryRun> dry_runs;     // By digest.
  std::string write_error;     // Why the server refused the last write, if it did.
  bool patch_refused = false;  // That write was to the node itself.
  // When the node and its pods were read, if that was for this very pass.
  std::optional<Instant> read_at;
  bool read_since_cordon = false;
  bool only_watches = false;  // No plan is carried out, so no dry run would ever be answered.
  // Until then a pod may still turn up that an unanswered request, or an earlier leader, asked for.
  Instant creations_settle;
  Instant asked_to_yield_until;  // A pick has found a better use for the node's share.
};

// One look at one node: what it starts from, and the plan that it builds up.
// If `node` comes to differ from `stored` in more than conditions, that is written and the actions are
// dropped. So no action is taken before the intent behind it is stored.
struct NodePass {
  const Cluster& cluster;
  const model::Node& stored;
  const NodeMemory& memory;
  Instant now;

  model::Node node = stored;
  std::vector<Action> actions;
  // Actions that only keep something from beginning. They are never dropped, as the write may be refused.
  std::vector<Action> precautions;
  std::vector<Event> events;  // Sent once `node` is stored.
  std::optional<Instant> wake_at;
  bool waits_for_fleet = false;      // To be planned again when the gate's counts change.
  bool waits_for_workloads = false;  // To be planned again when pods change elsewhere.
  // Until then, conditions are written only along with something else.
  std::optional<Instant> conditions_due;

  [[nodiscard]] model::HolderId subject() const { return {"Node", stored.name, stored.uid}; }
  [[nodiscard]] const std::vector<const model::Pod*>& pods() const { return cluster.pods_on(stored.name); }
  // What a person has answered. It answers one question, so the first to ask takes it away.
  [[nodiscard]] std::optional<model::Verdict> take_verdict(std::optional<model::Verdict> only = {}) {
    const auto found = node.annotations.find(model::own::verdict);
    if (found == node.annotations.end()) return std::nullopt;
    const auto verdict = model::parse_enum<model::Verdict>(found->second);
    if (only && verdict != only) return std::nullopt;
    node.annotations.erase(found);
    return verdict;
  }
  void warn(const model::HolderId& about, std::string_view reason, std::string_view text) {
    events.push_back({about, true, std::string(reason), fmt::format("Node {}: {}", stored.name, text)});
  }
  // Whether `time` has come. If not, the node is planned again when it has.
  [[nodiscard]] bool reached(Instant time) {
    if (now < time) keep_earliest(wake_at, time);
    return now >= time;
  }
  // Whether the node was read for this pass, and lately. If not, it is read and planned again.
  [[nodiscard]] bool freshly_read() {
    const bool fresh =
        cluster.settings.forecasts || (memory.read_at && now - *memory.read_at <= read_lifetime);
    if (!fresh) actions.emplace_back(ReadAgain{});
    return fresh;
  }
};

// Makes the merge patch leave the object with the finalizer, or without it.
inline void set_finalizer(json::object& patch, std::vector<std::string> finalizers, std::string_view name,
                          bool wanted) {
  std::erase(finalizers, name);
  if (wanted) finalizers.emplace_back(name);
  object_at(patch, {"metadata"})["finalizers"] = to_json(finalizers);
}

}  // namespace refit::planner
