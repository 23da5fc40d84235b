#include "model/neighbours.hpp"

#include <algorithm>

#include "model/enums.hpp"

namespace refit::model {
namespace {

using Meaning = NeighbourMark::Meaning;
using Place = NeighbourMark::Place;

constexpr std::string_view driver_upgrade_state = "nvidia.com/gpu-driver-upgrade-state";
constexpr auto driver_upgrade_failed = spelled("upgrade-failed");
// Not node-maintenance-required, in which it asks someone else to drain the node.
constexpr auto driver_upgrade_under_way =
    spelled("cordon-required", "wait-for-jobs-required", "pod-deletion-required", "drain-required",
            "post-maintenance-required", "pod-restart-required", "validation-required", "uncordon-required");

// Each comment names the file of the tool's source that defines the key.
constexpr std::array neighbour_marks{
    // cluster-autoscaler/utils/taints/taints.go
    NeighbourMark{"Cluster Autoscaler", Meaning::Removing, Place::Taint, "ToBeDeletedByClusterAutoscaler"},
    // pkg/apis/v1/taints.go
    NeighbourMark{"Karpenter", Meaning::Removing, Place::Taint, "karpenter.sh/disrupted"},
    // The package common of fault-quarantine. It takes an uncordon for an order to end the quarantine.
    NeighbourMark{"NVSentinel", Meaning::Claimed, Place::Annotation, "quarantineHealthEvent"},
    // cmd/kured/main.go. It is set only with --annotate-nodes, and before kured has its lock.
    NeighbourMark{"kured", Meaning::WorkingIfCordoned, Place::Annotation,
                  "weave.works/kured-reboot-in-progress"},
    // pkg/upgrade/consts.go of k8s-operator-libs
    NeighbourMark{"the GPU Operator", Meaning::Working, Place::Label, driver_upgrade_state,
                  driver_upgrade_under_way},
    NeighbourMark{"the GPU Operator", Meaning::Claimed, Place::Label, driver_upgrade_state,
                  driver_upgrade_failed},
};

bool has_mark(const Node& node, const NeighbourMark& mark) {
  if (mark.place == Place::Taint) return std::ranges::count(node.taints, mark.key, &Taint::key) > 0;
  const auto& map = mark.place == Place::Label ? node.labels : node.annotations;
  const auto found = map.find(mark.key);
  return found != map.end() && (mark.values.empty() || std::ranges::count(mark.values, found->second) > 0);
}

}  // namespace

std::string NeighbourMark::text() const {
  constexpr auto places = spelled("annotation", "label", "taint");
  return fmt::format("{} ({} {})", tool, places.at(static_cast<std::size_t>(place)), key);
}

std::vector<const NeighbourMark*> neighbour_marks_on(const Node& node) {
  std::vector<const NeighbourMark*> found;
  for (const auto& mark : neighbour_marks) {
    if (has_mark(node, mark)) found.push_back(&mark);
  }
  return found;
}

bool is_being_removed(const Node& node) {
  return node.deleting || std::ranges::any_of(neighbour_marks, [&](const NeighbourMark& mark) {
           return mark.meaning == Meaning::Removing && has_mark(node, mark);
         });
}

}  // namespace refit::model
