#include "sim/kind.hpp"

namespace refit::sim {

std::vector<Kind> built_in_kinds() {
  // Group, version, plural, name, namespaced, has status.
  return {{"", "v1", "nodes", "Node", false, true},
          {"", "v1", "namespaces", "Namespace", false, true},
          {"", "v1", "pods", "Pod", true, true},
          {"", "v1", "configmaps", "ConfigMap", true, false},
          {"", "v1", "secrets", "Secret", true, false},
          {"", "v1", "events", "Event", true, false},
          {"", "v1", "persistentvolumes", "PersistentVolume", false, true},
          {"", "v1", "persistentvolumeclaims", "PersistentVolumeClaim", true, true},
          {"storage.k8s.io", "v1", "csinodes", "CSINode", false, false},
          {"storage.k8s.io", "v1", "storageclasses", "StorageClass", false, false},
          {"storage.k8s.io", "v1", "csidrivers", "CSIDriver", false, false},
          {"storage.k8s.io", "v1", "volumeattachments", "VolumeAttachment", false, true},
          {"apps", "v1", "deployments", "Deployment", true, true},
          {"apps", "v1", "replicasets", "ReplicaSet", true, true},
          {"apps", "v1", "statefulsets", "StatefulSet", true, true},
          {"apps", "v1", "daemonsets", "DaemonSet", true, true},
          {"apps", "v1", "controllerrevisions", "ControllerRevision", true, false},
          {"batch", "v1", "jobs", "Job", true, true},
          {"resource.k8s.io", "v1", "resourceclaims", "ResourceClaim", true, true},
          {"policy", "v1", "poddisruptionbudgets", "PodDisruptionBudget", true, true},
          {"coordination.k8s.io", "v1", "leases", "Lease", true, false},
          {"admissionregistration.k8s.io", "v1", "mutatingwebhookconfigurations",
           "MutatingWebhookConfiguration", false, false},
          {"admissionregistration.k8s.io", "v1", "validatingwebhookconfigurations",
           "ValidatingWebhookConfiguration", false, false}};
}

Kind kind_defined_by(JsonView definition) {
  const JsonView spec = definition["spec"];
  JsonView stored;
  for (const JsonView version : spec["versions"].array()) {
    if (version["storage"].boolean()) stored = version;
  }
  Kind kind{.group = spec["group"].string(),
            .version = stored["name"].string(),
            .plural = spec["names"]["plural"].string(),
            .name = spec["names"]["kind"].string(),
            .namespaced = spec["scope"].text() == "Namespaced",
            .has_status = static_cast<bool>(stored["subresources"]["status"]),
            .custom = true};
  kind.schema = stored["schema"]["openAPIV3Schema"].value();
  return kind;
}

}  // namespace refit::sim
