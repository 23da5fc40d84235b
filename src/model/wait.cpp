#include "model/wait.hpp"

#include <utility>

namespace refit::model {

std::string_view remedy(WaitReason reason) {
  using enum WaitReason;
  switch (reason) {
    case NodeSilent: return "Bring the node's kubelet back, or delete the Node.";
    case NodeNotReady: return "Make the node Ready, or tolerate node.kubernetes.io/not-ready in the Skyhook.";
    case NodeDeleting: return "Nothing: the node leaves the rollout when it is gone.";
    case UnsupportedPlatform:
      return "Leave the node out of the work's selector. If the agent's image is built for its architecture, "
             "add that to AGENT_ARCHITECTURES.";
    case OtherTool: return "Wait for that tool to finish. If it has left the mark behind, remove the mark.";
    case PolicyPaused: return "Run kubectl refit resume --all, or unset the policy's paused.";
    case CheckingPod: return "Nothing: the check takes a moment.";
    case PodRefused: return "Let the operator's namespace admit the pod. It is asked again by itself.";
    case PodKeepsReturning:
      return "Scale its controller down or point it at another node, and delete the pod.";
    case VolumesInUse: return "Nothing: the work goes on within two minutes.";
    case NodeDegraded: return "Mend the node, or keep it out of service with kubectl refit node ignore.";
    case TurnTaken: return "Mend, resume or delete the holder.";
    case UnreadableHold:
      return "Run the release that wrote the record, or remove the annotation and the cordon.";
    case DrainGivenUp: return "Clear what held the drain up. It is tried again by itself.";
    case Yielded: return "Nothing: the node is back in line.";
    case Reserved: return "Wait for those pods to finish, or lower the policy's drain.reserve.";
    case DoesNotFit: return "Add a node or free some room, or lower the policy's drain.fitCheck.";
    case BudgetUsed: return "Wait for a node to return to service, or raise the budget.";
    case OutsideWindow: return "Wait for the next opening, or change the policy's windows.";
    case Blackout: return "Wait for the blackout to end, or remove it from the policy.";
    case HealthCheckFiring: return "Mend what the series tells of, or narrow the policy's query.";
    case HealthCheckFailing:
      return "Get the server to answer the query, or correct the policy's healthChecks.";
    case AwaitingConditions:
    case ConditionsNotMet:
      return "Mend the node or its monitor, or keep it out of service with kubectl refit node ignore.";
    case OtherDomain: return "Wait for the work there to end, or raise the policy's topology.maxDomains.";
    case DomainTooLarge: return "Raise that limit to the domain's size, or unset topology.together.";
    case ControlPlane: return "Wait until the other control-plane nodes are released and healthy.";
    case InvalidPolicy: return "Correct or delete the policy.";
    case PullingImages: return "Wait for the pull. If it fails, correct the image or the pull secret.";
    case AwaitingTurn: return "Wait for the holder that has the turn.";
    case AwaitingGroup: return "Wait for that member of the group, or mend it if it is not getting on.";
    case AwaitingPeers: return "Wait for that node. kubectl refit why says what keeps it.";
    case AwaitingStandby:
      return "Nothing: the drain goes on by itself. The StandbyVolume's status says more.";
    case ProtectedPods: return "Wait for those pods to finish, or delete them.";
    case PodDisruptionBudget: return "Get more of the budget's pods ready, or relax the PodDisruptionBudget.";
    case EvictionRefused: return "Clear what the server names. The eviction is tried again by itself.";
    case IrreplaceablePod:
    case UnmanagedPod: return "Wait for the pod to end, delete it, or allow its loss with force.";
    case EmptyDirData: return "Delete the pod, or let the holder's drain options delete emptyDir data.";
    case PodsTerminating: return "Wait for the pods to stop. If one never does, look at its finalizers.";
    case DrainOverdue: return "Clear what holds the drain up, or set the policy's drain.onTimeout to GiveUp.";
    case DrainTimeout:
      return "Remove the remaining pods, or raise the timeout in the holder's drain options.";
    case AwaitingReady: return "Make the node Ready, or delete the Node.";
    case AwaitingDaemonSets:
    case DaemonSetsNotReady:
      return "Get the DaemonSet's pod ready on this node, or take its name out of the object that waits for "
             "it.";
    case ReleaseCommands: return "Wait for the policy's release.commands.";
    case ReleaseCommandFailed:
      return "Mend the node and run kubectl refit node retry, or give it back as it is with kubectl refit "
             "node "
             "return.";
    case TaintRestored: return "Let the runtimeRequired packages finish on this node, or remove the taint.";
    case AwaitingWorkloads: return "Get the workload's pods ready again, or scale it down.";
    case Soaking: return "Wait, or shorten the policy's release.soak.";
  }
  std::unreachable();
}

bool is_trouble(WaitReason reason) {
  using enum WaitReason;
  switch (reason) {
    case DrainGivenUp:
    case IrreplaceablePod:
    case DoesNotFit:
    case DomainTooLarge:
    case PodRefused:
    case PodKeepsReturning:
    case NodeDegraded:
    case ConditionsNotMet:
    case HealthCheckFiring:
    case HealthCheckFailing:
    case PodDisruptionBudget:
    case EvictionRefused:
    case UnmanagedPod:
    case EmptyDirData:
    case DrainOverdue:
    case DrainTimeout:
    case ReleaseCommandFailed:
    case DaemonSetsNotReady: return true;
    default: return false;
  }
}

}  // namespace refit::model
