#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/json.hpp"
#include "base/time.hpp"
#include "model/enums.hpp"

namespace refit::daemonsets {

// In the order in which a node passes through them. A record never has the last: it keeps the state that
// failed.
enum class UpgradeState : std::uint8_t {
  Required,
  Cordon,
  WaitForJobs,
  PodDeletion,
  Drain,
  Restart,
  Validation,
  Uncordon,
  Done,
  Failed
};

// How far one DaemonSetRollout has come on one node. Each member is stored before the action that it
// describes.
struct UpgradeRecord {
  using Uids = std::set<std::string, std::less<>>;

  std::string rollout_uid;
  UpgradeState state = UpgradeState::Required;
  Instant since;                // When it entered the state, or was last retried in it.
  bool forced = false;          // An admin's request, until the restart takes it up.
  bool jobs_overruled = false;  // The wait for them has timed out.
  bool drains = false;
  bool disturbed = false;  // The restart has begun, or a dead pod has been replaced ahead of it.
  // A component is down, and since then every pod that the node is waiting for has been terminating.
  std::optional<Instant> stopping_since;

  StringMap targets;  // By "COMPONENT/DAEMONSET": the revision that its restart is for.
  Uids old_pods;      // To be replaced.
  Uids old_validators;
  StringMap paused;                                   // Labels, with the values to put back.
  std::map<std::string, Instant, std::less<>> waits;  // By component: when the wait for it began.

  std::string failure;  // One word, or empty.
  std::string failure_message;
  std::string failed_templates;  // Once the templates differ from these, the node is tried again.

  // Empty if the node has none. An error if it has one that this release cannot read.
  [[nodiscard]] static Result<std::optional<UpgradeRecord>> of(const StringMap& annotations,
                                                               std::string_view rollout);
  [[nodiscard]] std::string text() const;

  // It has, or needs, the hold.
  [[nodiscard]] bool at_work() const {
    return state > UpgradeState::Required && state < UpgradeState::Uncordon;
  }
  [[nodiscard]] UpgradeState shown_state() const { return failure.empty() ? state : UpgradeState::Failed; }

  bool operator==(const UpgradeRecord&) const = default;
};

}  // namespace refit::daemonsets

template <>
inline constexpr auto refit::model::spellings<refit::daemonsets::UpgradeState> =
    refit::model::spelled("upgrade-required", "cordon-required", "wait-for-jobs-required",
                          "pod-deletion-required", "drain-required", "pod-restart-required",
                          "validation-required", "uncordon-required", "upgrade-done", "upgrade-failed");
