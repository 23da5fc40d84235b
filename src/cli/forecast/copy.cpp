#include "cli/forecast/copy.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cli/forecast/manifests.hpp"
#include "cli/installation.hpp"
#include "engine/resources.hpp"
#include "model/job.hpp"
#include "planner/core/cluster.hpp"

namespace refit::cli {
namespace {

struct CopiedKind {
  kube::Resource resource;
  std::string_view name;
  bool only_for_standbys = false;

  [[nodiscard]] bool only_in_operator_namespace() const { return resource == kube::config_maps; }
  [[nodiscard]] std::string api_version() const {
    return fmt::format("{}{}{}", resource.group, resource.group.empty() ? "" : "/", resource.version);
  }
};

// Every kind that the engine watches.
constexpr std::array copied_kinds{CopiedKind{kube::nodes, "Node"},
                                  CopiedKind{kube::pods, "Pod"},
                                  CopiedKind{kube::config_maps, "ConfigMap"},
                                  CopiedKind{kube::disruption_budgets, "PodDisruptionBudget"},
                                  CopiedKind{kube::daemon_sets, "DaemonSet"},
                                  CopiedKind{kube::revisions, "ControllerRevision"},
                                  CopiedKind{kube::device_claims, "ResourceClaim"},
                                  CopiedKind{kube::replica_sets, "ReplicaSet"},
                                  CopiedKind{kube::stateful_sets, "StatefulSet"},
                                  CopiedKind{kube::namespaces, "Namespace"},
                                  CopiedKind{kube::volumes, "PersistentVolume"},
                                  CopiedKind{kube::claims, "PersistentVolumeClaim"},
                                  CopiedKind{kube::csi_nodes, "CSINode"},
                                  CopiedKind{engine::skyhooks, model::skyhook_api.kind},
                                  CopiedKind{engine::deployment_policies, "DeploymentPolicy"},
                                  CopiedKind{engine::nodewrights, model::nodewright_api.kind},
                                  CopiedKind{engine::nodewright_policies, "DeploymentPolicy"},
                                  CopiedKind{kube::jobs, model::Job::kind},
                                  CopiedKind{engine::maintenance_policies, model::MaintenancePolicy::kind},
                                  CopiedKind{engine::node_holds, model::NodeHold::kind},
                                  CopiedKind{engine::operation_objects, model::Operation::kind},
                                  CopiedKind{engine::task_groups, model::RuntimeTaskGroup::kind},
                                  CopiedKind{engine::runtime_tasks, model::RuntimeTask::kind},
                                  CopiedKind{engine::daemon_set_rollouts, model::DaemonSetRollout::kind},
                                  CopiedKind{engine::standby_volumes, model::StandbyVolume::kind, true},
                                  CopiedKind{kube::attachments, "VolumeAttachment", true},
                                  CopiedKind{kube::storage_classes, "StorageClass", true},
                                  CopiedKind{kube::csi_drivers, "CSIDriver", true}};

void slim_pod_spec(json::object& spec, bool runs_a_step) {
  for (const char* list : {"initContainers", "containers"}) {
    for (json::value& container : array_at(spec, list)) {
      if (!container.is_object()) continue;
      json::object& members = container.get_object();
      members.erase("volumeMounts");
      if (runs_a_step) continue;
      for (const char* bulk : {"env", "envFrom", "command", "args", "livenessProbe", "readinessProbe",
                               "startupProbe", "lifecycle", "securityContext"}) {
        members.erase(bulk);
      }
    }
  }
  // The copy lacks what these refer to, and its kubelets would wait for that.
  json::array& volumes = array_at(spec, "volumes");
  const auto mounts_data = [](JsonView each) {
    return each["configMap"] || each["secret"] || each["projected"];
  };
  volumes.erase(std::ranges::remove_if(volumes, mounts_data).begin(), volumes.end());
}

void slim(json::object& object, const CopiedKind& kind) {
  object["apiVersion"] = kind.api_version();
  object["kind"] = kind.name;
  json::object& metadata = object_at(object, {"metadata"});
  metadata.erase("managedFields");
  if (kind.name == "Node") object_at(object, {"status"}).erase("images");
  if (kind.name == "Pod") {
    const json::object& labels = object_at(metadata, {"labels"});
    const bool runs_a_step = labels.contains(model::skyhook_api.owner_name()) ||
                             labels.contains(model::nodewright_api.owner_name()) ||
                             labels.contains(model::own::operation);
    slim_pod_spec(object_at(object, {"spec"}), runs_a_step);
  }
  // A workload's Job is there for its limits. Like other controllers, it only replaces what is evicted.
  const auto is_nodewright = [](JsonView owner) {
    return model::api_of_kind(owner["kind"].text()) != nullptr;
  };
  if (kind.name == "Job" && std::ranges::none_of(array_at(metadata, "ownerReferences"), is_nodewright)) {
    object_at(object, {"spec"}).erase("template");
    object_at(object, {"spec"})["managedBy"] = "refit.dev/plan";
  }
  if (kind.name == "ReplicaSet" || kind.name == "StatefulSet") {
    for (const char* bulk : {"initContainers", "containers", "volumes"}) {
      object_at(object, {"spec", "template", "spec"}).erase(bulk);
    }
  }
}

}  // namespace

Result<ClusterCopy> copy_live_cluster(Context& context) {
  Cluster* cluster = TRY(context.cluster());
  ClusterCopy copy{TRY(live_operator_settings(context))};
  for (const CopiedKind& kind : copied_kinds) {
    if (kind.only_for_standbys && !copy.settings.standby_volumes) continue;
    auto listed = cluster->list({kind.resource, kind.only_in_operator_namespace() ? copy.settings.ns : ""},
                                [&](json::object& object) { slim(object, kind); });
    // A plan can be made before Refit is installed.
    if (!listed && listed.error().kind == ErrorKind::NotFound && kind.name != "Node") continue;
    std::ranges::move(TRY(about(fmt::format("listing {}", kind.resource.plural), std::move(listed))),
                      std::back_inserter(copy.objects));
  }
  if (copy.settings.ns == model::KubeadmConfig::home) return copy;
  const auto slim_config = [](json::object& object) { slim(object, {kube::config_maps, "ConfigMap"}); };
  std::ranges::move(
      TRY(about("reading kubeadm-config", cluster->list(engine::kubeadm_config_query(), slim_config))),
      std::back_inserter(copy.objects));
  return copy;
}

Result<ClusterCopy> copy_snapshot(Context& context, const std::vector<std::string>& paths) {
  std::vector<Manifest> manifests = TRY(read_manifests(paths));
  const std::string ns = context.given().value("namespace");
  std::vector<json::value> deployments;
  for (const Manifest& each : manifests) {
    const JsonView object(each.object);
    if (object["kind"].text() == "Deployment" &&
        (ns.empty() || object["metadata"]["namespace"].text() == ns)) {
      deployments.push_back(each.object);
    }
  }
  ClusterCopy copy{operator_settings(context, operator_among(deployments))};

  // In the order of a live copy. Of an object that is given twice, the later one counts.
  std::map<std::pair<const CopiedKind*, std::string>, json::value> sorted;
  planner::Names present;
  planner::Names unread;
  for (Manifest& each : manifests) {
    const JsonView object(each.object);
    const auto* kind = std::ranges::find_if(copied_kinds, [&](const CopiedKind& known) {
      return known.name == object["kind"].text() && known.api_version() == object["apiVersion"].text();
    });
    if (kind == copied_kinds.end()) {
      if (object["kind"].text() != "Deployment")
        unread.insert(fmt::format("{} ({})", object["kind"].text(), object["apiVersion"].text()));
      continue;
    }
    const auto identity = model::Identity::from_json(object);
    const bool is_kubeadms =
        identity.ns == model::KubeadmConfig::home && identity.name == model::KubeadmConfig::config_map;
    if (kind->only_in_operator_namespace() && identity.ns != copy.settings.ns && !is_kubeadms) continue;
    slim(each.object.get_object(), *kind);
    sorted[{kind, identity.key()}] = std::move(each.object);
    present.emplace(kind->name);
  }
  if (!present.contains("Node")) {
    return invalid("{} has no Node; a snapshot is the output of kubectl get nodes,pods,... -A -o yaml",
                   join(paths, ", "));
  }
  if (!unread.empty())
    context.warn("the snapshot has kinds that a plan does not read: " + shorten(join(unread, ", "), 400));
  if (!present.contains("Pod")) context.warn("the snapshot has no Pod, so every drain looks free");
  for (auto& item : sorted) copy.objects.push_back(std::move(item.second));
  return copy;
}

}  // namespace refit::cli
