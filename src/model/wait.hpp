#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"
#include "model/enums.hpp"

namespace refit::model {

enum class WaitReason : std::uint8_t {
  // The node is refused, and others go ahead.
  NodeSilent,
  NodeNotReady,
  NodeDeleting,
  UnsupportedPlatform,
  OtherTool,
  TurnTaken,
  UnreadableHold,
  DrainGivenUp,
  Yielded,
  Reserved,
  IrreplaceablePod,
  DoesNotFit,
  // The fleet cannot spare it yet.
  PolicyPaused,
  BudgetUsed,
  OutsideWindow,
  Blackout,
  HealthCheckFiring,
  HealthCheckFailing,
  OtherDomain,
  DomainTooLarge,
  ControlPlane,
  InvalidPolicy,
  CheckingPod,
  PodRefused,
  PullingImages,
  // It is held, and not yet clear.
  AwaitingTurn,
  AwaitingGroup,
  AwaitingPeers,
  AwaitingStandby,
  ProtectedPods,
  PodDisruptionBudget,
  EvictionRefused,
  UnmanagedPod,
  EmptyDirData,
  PodKeepsReturning,
  PodsTerminating,
  VolumesInUse,
  DrainOverdue,
  DrainTimeout,
  // The work is done, and the release waits.
  AwaitingReady,
  NodeDegraded,
  AwaitingConditions,
  ConditionsNotMet,
  AwaitingDaemonSets,
  DaemonSetsNotReady,
  ReleaseCommands,
  ReleaseCommandFailed,
  TaintRestored,
  AwaitingWorkloads,
  Soaking,
};

struct Wait {
  WaitReason reason;
  std::string cause;             // Names the pod, budget, policy or node.
  std::optional<Instant> until;  // When it ends by itself, if that is known.

  bool operator==(const Wait&) const = default;
};

// What would end the wait.
[[nodiscard]] std::string_view remedy(WaitReason reason);
// Whether it deserves a Warning. Waiting one's turn does not.
[[nodiscard]] bool is_trouble(WaitReason reason);
[[nodiscard]] inline bool is_refusal(WaitReason reason) { return reason <= WaitReason::DoesNotFit; }
// The node has made way for one with nothing to wait for, or stays out of its way.
[[nodiscard]] inline bool makes_way(WaitReason reason) {
  return reason == WaitReason::Yielded || reason == WaitReason::Reserved;
}
// A refusal for the sake of the node's pods, which is known only once the node is next.
[[nodiscard]] inline bool is_undrainable(WaitReason reason) {
  return reason == WaitReason::IrreplaceablePod || reason == WaitReason::DoesNotFit;
}

template <>
inline constexpr auto spellings<WaitReason> = spelled(
    "NodeSilent", "NodeNotReady", "NodeDeleting", "UnsupportedPlatform", "OtherTool", "TurnTaken",
    "UnreadableHold", "DrainGivenUp", "Yielded", "Reserved", "IrreplaceablePod", "DoesNotFit", "PolicyPaused",
    "BudgetUsed", "OutsideWindow", "Blackout", "HealthCheckFiring", "HealthCheckFailing", "OtherDomain",
    "DomainTooLarge", "ControlPlane", "InvalidPolicy", "CheckingPod", "PodRefused", "PullingImages",
    "AwaitingTurn", "AwaitingGroup", "AwaitingPeers", "AwaitingStandby", "ProtectedPods",
    "PodDisruptionBudget", "EvictionRefused", "UnmanagedPod", "EmptyDirData", "PodKeepsReturning",
    "PodsTerminating", "VolumesInUse", "DrainOverdue", "DrainTimeout", "AwaitingReady", "NodeDegraded",
    "AwaitingConditions", "ConditionsNotMet", "AwaitingDaemonSets", "DaemonSetsNotReady", "ReleaseCommands",
    "ReleaseCommandFailed", "TaintRestored", "AwaitingWorkloads", "Soaking");

}  // namespace refit::model
