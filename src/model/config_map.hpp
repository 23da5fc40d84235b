#pragma once

#include <string>

#include "model/meta.hpp"
#include "model/shared.hpp"

namespace refit::model {

// A ConfigMap in the operator's namespace. Only those that belong to a Skyhook keep any content.
struct ConfigMap : Identity {
  std::string skyhook;           // Empty if it belongs to none.
  Shared<OwnerReference> owner;  // There is a ConfigMap for each node and Skyhook.
  std::string node;              // Set on a node's ConfigMap.
  StringMap digests;             // Of a package's files, by key.
  // Of a node's ConfigMap, by node_metadata_digest().
  std::string metadata_digest;

  [[nodiscard]] static ConfigMap from_json(JsonView object);
};

// The ConfigMap kube-system/kubeadm-config.
struct KubeadmConfig : Identity {
  static constexpr std::string_view home = "kube-system";
  static constexpr std::string_view config_map = "kubeadm-config";

  std::string kubernetes_version;

  [[nodiscard]] static KubeadmConfig from_json(JsonView object);
};

[[nodiscard]] StringMap digests_of(const StringMap& files);
[[nodiscard]] std::string short_digest(std::string_view text);

// Leaves out the keys that the operator writes, or every stage would need the ConfigMap rewritten. Of the
// state, it tells only whether there is one.
[[nodiscard]] std::string node_metadata_digest(const StringMap& labels, const StringMap& annotations,
                                               std::string_view packages_json, std::string_view state_key);

}  // namespace refit::model
