#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/json.hpp"
#include "base/time.hpp"
#include "model/wait.hpp"

namespace refit::model {

inline constexpr std::array<std::string_view, 2> autoscaler_annotations{
    "cluster-autoscaler.kubernetes.io/scale-down-disabled", "karpenter.sh/do-not-disrupt"};

// On a node that awaits its turn, under a policy's drain.preferFinished.
inline constexpr std::string_view planned_taint = "refit.dev/maintenance-planned";

// The gate's node conditions, present only while true.
inline constexpr std::string_view planned_condition = "MaintenancePlanned";
inline constexpr std::string_view maintenance_condition = "MaintenanceInProgress";
inline constexpr std::string_view draining_condition = "DrainInProgress";
inline constexpr std::string_view drained_condition = "Drained";

enum class HoldMode : std::uint8_t { Cordon, Evict, Drain };
template <>
inline constexpr auto spellings<HoldMode> = spelled("Cordon", "Evict", "Drain");

// What a person can answer to a node that waits for one.
enum class Verdict : std::uint8_t { Retry, Return };
template <>
inline constexpr auto spellings<Verdict> = spelled("retry", "return");

// The object on whose behalf a node is held.
struct HolderId {
  std::string kind;
  std::string name;
  std::string uid;

  [[nodiscard]] std::string text() const { return kind + "/" + name; }
  auto operator<=>(const HolderId&) const = default;
};

struct Holder {
  HolderId id;
  HoldMode mode = HoldMode::Drain;
  Instant since;
  std::optional<Instant> evicting_since;  // Set while pods that it needs gone are still there.
  bool disturbed = false;                 // It has begun a step that needs the hold.
  std::string boot_id;                    // The node's at that time.
  bool done = false;                      // It only awaits the release.

  bool operator==(const Holder&) const = default;
};

// The volumes that are to get standbys for the drain under way.
struct Preparation {
  Instant since;
  std::vector<std::string> claims;

  bool operator==(const Preparation&) const = default;
};

// The phases of a hold. planner/gate/phases.cpp has every move between them.
struct Holding {
  bool operator==(const Holding&) const = default;
};
// The last holder is done, and the cordon stays until the node is fit to serve.
struct Releasing {
  Instant finished;
  bool operator==(const Releasing&) const = default;
};
// The cordon is lifted, and only the share is still taken.
struct Soaking {
  Instant finished;
  Instant released;
  bool operator==(const Soaking&) const = default;
};
// The drain was given up. The record takes no share, and only delays the next.
struct GivenUp {
  Instant retry_at;
  bool operator==(const GivenUp&) const = default;
};
// The node has given its share to one with nothing to wait for. The record takes none.
struct Yielded {
  Instant retry_at;
  bool operator==(const Yielded&) const = default;
};
// The node is cordoned ahead of its turn, so that it is free once its jobs end. It has no holder or share.
struct Reserved {
  bool operator==(const Reserved&) const = default;
};
using HoldPhase = std::variant<Holding, Releasing, Soaking, GivenUp, Yielded, Reserved>;

// The gate's record on a node. It is written in the same patch as the cordon.
struct Hold {
  std::vector<Holder> holders;  // In turn order.
  Instant since;
  HoldPhase phase;
  std::optional<Instant> reserved_since;  // If the hold follows a reservation.
  std::int64_t yields = 0;                // How often the node has given its share away for this work.
  StringMap domains;                      // Its values of the policies' topology keys at the grant.
  bool foreign_cordon = false;            // Someone else placed the cordon, so it stays.
  bool was_ready = true;
  bool uncounted = false;  // The node served nothing yet at the grant, so policies leave it out.
  bool disturbed = false;  // Some holder, perhaps an earlier one, has begun a step that needs the hold.
  bool evicting = false;   // Likewise an eviction.
  // The annotations that Refit set, each with the value to put back: empty if there was none.
  StringMap undo;
  StringMap labels;         // Those that Refit set.
  StringMap labels_before;  // Of those, the ones that the node had.
  std::optional<Preparation> standbys;
  std::vector<std::string> volumes;  // Those of the pods that have to leave, until they are unmounted.
  std::optional<Instant> unmounting_since;

  // What the release checks need.
  std::string boot_id;
  std::string last_boot_id;              // The latest that it has been seen to have, if that is another.
  std::optional<Instant> last_boot;      // The kubelet's heartbeat at that time.
  std::vector<std::string> prior_marks;  // Other tools' marks that it has had since before the grant.
  std::vector<std::string> prior_ailments;
  std::vector<std::string> daemon_sets;                        // The holders' own "namespace/name" entries.
  StringMap containers;                                        // Digests of container IDs, by DaemonSet UID.
  std::map<std::string, std::int64_t, std::less<>> workloads;  // Ready pods before the drain, by owner UID.
  std::optional<Instant> soak_until;
  bool taint_may_return = false;  // The node had no runtime-required taint, and a reboot can restore that.

  std::optional<Wait> waiting;  // What the drain or the release waits for. Its end is not stored.

  template <typename Phase>
  [[nodiscard]] const Phase* in() const {
    return std::get_if<Phase>(&phase);
  }
  [[nodiscard]] bool cordons() const { return in<Holding>() != nullptr || in<Releasing>() != nullptr; }
  [[nodiscard]] bool takes_share() const { return cordons() || in<Soaking>() != nullptr; }
  [[nodiscard]] bool reserves() const { return in<Reserved>() != nullptr; }
  // Since when the node has taken no new pods.
  [[nodiscard]] Instant closed_since() const { return reserved_since.value_or(since); }
  [[nodiscard]] std::optional<Instant> retry_at() const;
  [[nodiscard]] std::optional<Instant> finished() const;  // When the last holder was done.
  [[nodiscard]] bool waits_for(WaitReason reason) const { return waiting && waiting->reason == reason; }

  // Empty if the node has no record. An error if it has one that this release cannot read.
  [[nodiscard]] static Result<std::optional<Hold>> of(const StringMap& annotations);
  // Empty in both cases.
  [[nodiscard]] static std::optional<Hold> readable(const StringMap& annotations) {
    return of(annotations).value_or(std::nullopt);
  }
  [[nodiscard]] std::string text() const;

  bool operator==(const Hold&) const = default;
};

}  // namespace refit::model
