#include "model/gangs.hpp"

#include <array>

namespace refit::model {
namespace {

// Controllers come before schedulers, since one job of theirs may be several groups.
constexpr std::array<std::string_view, 5> gang_labels{
    "jobset.sigs.k8s.io/jobset-name",  // Also Kubeflow Trainer 2. It reads better than the UID beside it.
    "jobset.sigs.k8s.io/jobset-uid",  "leaderworkerset.sigs.k8s.io/group-key",
    "training.kubeflow.org/job-name", "kueue.x-k8s.io/pod-group-name",
};
constexpr std::string_view kueue_annotation = gang_labels.back();
// Volcano's and KAI's.
constexpr std::array<std::string_view, 2> scheduler_annotations{"scheduling.k8s.io/group-name",
                                                                "pod-group-name"};

}  // namespace

JsonView gang_of(JsonView pod, std::string_view controller_kind) {
  const auto labels = pod["metadata"]["labels"];
  const auto annotations = pod["metadata"]["annotations"];
  for (const auto key : gang_labels) {
    if (!labels[key].text().empty()) return labels[key];
  }
  for (const auto name : {pod["spec"]["schedulingGroup"]["podGroupName"], annotations[kueue_annotation]}) {
    if (!name.text().empty()) return name;
  }
  // Those two put every pod in a group, and a service's replicas are better moved one by one.
  if (controller_kind == "ReplicaSet" || controller_kind == "StatefulSet") return {};
  for (const auto key : scheduler_annotations) {
    if (!annotations[key].text().empty()) return annotations[key];
  }
  return {};
}

}  // namespace refit::model
