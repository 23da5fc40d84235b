#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/json.hpp"
#include "model/enums.hpp"

namespace refit::packages {

// One package's progress on one node.
struct Entry {
  std::string name;
  std::string version;
  std::string image;
  std::string container_sha;
  model::Stage stage = model::Stage::Apply;
  model::State state = model::State::Unknown;
  std::int64_t restarts = 0;
  // What later upstream releases may have left: a stage that Refit does not run, and further members.
  bool at_preflight = false;
  json::object extra;

  static constexpr std::string_view interrupt_pending = "interruptPending";

  [[nodiscard]] bool needs_artifact() const;
  // Its stage has begun and still needs a pod to succeed.
  [[nodiscard]] bool unfinished() const {
    return state != model::State::Complete && state != model::State::Skipped;
  }

  bool operator==(const Entry&) const = default;
};

// The node annotation that is the truth about progress, by entry_key().
using NodeState = std::map<std::string, Entry, std::less<>>;

inline constexpr char entry_key_separator = '|';
[[nodiscard]] std::string entry_key(std::string_view package, std::string_view version);

// In any version.
[[nodiscard]] bool has_package(const NodeState& state, std::string_view package);

[[nodiscard]] Result<NodeState> parse_node_state(std::string_view text);
// The state under `key`, which is empty if the annotation is absent.
[[nodiscard]] Result<NodeState> node_state_of(const StringMap& annotations, std::string_view key);
// Its text is byte for byte what upstream writes.
[[nodiscard]] json::object node_state_to_json(const NodeState& state);
// Only what a status has room for.
[[nodiscard]] json::object node_state_for_status(NodeState state);

}  // namespace refit::packages
