#include "kinds/daemonsets/note.hpp"

#include "model/names.hpp"

namespace refit::daemonsets {

bool Note::is_among(Reason first, Reason last) const {
  const auto* own = std::get_if<Reason>(&reason);
  return own != nullptr && first <= *own && *own <= last;
}

std::string Note::word() const {
  return std::string(std::visit([](auto each) { return model::name_of(each); }, reason));
}

std::string Note::remedy(std::string_view rollout, std::string_view node) const {
  if (const auto* at_gate = std::get_if<model::WaitReason>(&reason))
    return std::string(model::remedy(*at_gate));
  const auto retry = fmt::format("kubectl annotate node {} {}=true", node, model::own::request(rollout));
  using enum Reason;
  switch (std::get<Reason>(reason)) {
    case JobsTimeout: return "Let the pod finish or delete it, or wait for it again: " + retry;
    case EvictionFailed:
    case DrainFailed: return "Remove the pod, or clear what kept it there and retry: " + retry;
    case RestartTimeout:
    case CrashLoop:
    case ValidationTimeout: return "Correct the DaemonSet's template, or mend the node and retry: " + retry;
    case UnreadableRecord:
      return "Run the release that wrote it, or put back any paused label and remove it.";
    case WouldNotReturn: return "Remove the taint or tolerate it, or delete the pod yourself.";
    case WriteRefused: return "Clear what the server names. The write is tried again by itself.";
    case InvalidSpec: return "Correct the DaemonSetRollout.";
    case Conflict: return "Take the DaemonSet out of one of the two.";
    case Missing: return "Create the DaemonSet, or correct the component or make it optional.";
    case Paused: return "Set spec.paused to false.";
    case Skipped: return "Remove the label.";
    case NotSelected: return "Widen spec.nodeSelector.";
    case AutoUpgradeOff: return "Set spec.autoUpgrade to true, or ask for this node: " + retry;
    case Stale: return "If it lasts, look at kube-controller-manager.";
    case MaxFailures: return "Mend or skip the failed nodes, or raise spec.maxFailures.";
    case AwaitingSlot: return "Wait, or raise spec.maxParallelUpgrades.";
    case AwaitingJobs: return "Wait for the pod to finish, or delete it.";
    case Unavailable: return "Get the pod ready, or restart it through the gate: " + retry;
    case Starting:
    case Restarting:
    case Validating: break;
  }
  return {};
}

}  // namespace refit::daemonsets
