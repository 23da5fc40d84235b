#pragma once

#include <string>
#include <string_view>

#include "base/json.hpp"
#include "kube/transport.hpp"

namespace refit::kube {

// A kind of object, as the API server's paths name it.
struct Resource {
  std::string_view group;  // Empty for the core group.
  std::string_view version;
  std::string_view plural;

  // An empty namespace means a cluster-scoped kind, or a list over all namespaces. Names are escaped.
  [[nodiscard]] std::string collection_path(std::string_view ns = {}) const;
  [[nodiscard]] std::string path(std::string_view ns, std::string_view name,
                                 std::string_view subresource = {}) const;

  bool operator==(const Resource&) const = default;
};

inline constexpr Resource nodes{"", "v1", "nodes"};
inline constexpr Resource pods{"", "v1", "pods"};
inline constexpr Resource config_maps{"", "v1", "configmaps"};
inline constexpr Resource secrets{"", "v1", "secrets"};
inline constexpr Resource events{"", "v1", "events"};
inline constexpr Resource deployments{"apps", "v1", "deployments"};
inline constexpr Resource disruption_budgets{"policy", "v1", "poddisruptionbudgets"};
inline constexpr Resource leases{"coordination.k8s.io", "v1", "leases"};
inline constexpr Resource namespaces{"", "v1", "namespaces"};
inline constexpr Resource volumes{"", "v1", "persistentvolumes"};
inline constexpr Resource claims{"", "v1", "persistentvolumeclaims"};
inline constexpr Resource csi_nodes{"storage.k8s.io", "v1", "csinodes"};
inline constexpr Resource csi_drivers{"storage.k8s.io", "v1", "csidrivers"};
inline constexpr Resource storage_classes{"storage.k8s.io", "v1", "storageclasses"};
inline constexpr Resource attachments{"storage.k8s.io", "v1", "volumeattachments"};
inline constexpr Resource daemon_sets{"apps", "v1", "daemonsets"};
inline constexpr Resource revisions{"apps", "v1", "controllerrevisions"};
inline constexpr Resource device_claims{"resource.k8s.io", "v1", "resourceclaims"};
inline constexpr Resource replica_sets{"apps", "v1", "replicasets"};
inline constexpr Resource stateful_sets{"apps", "v1", "statefulsets"};
inline constexpr Resource self_reviews{"authentication.k8s.io", "v1", "selfsubjectreviews"};
inline constexpr Resource jobs{"batch", "v1", "jobs"};

// Percent-encodes one path segment or query value.
[[nodiscard]] std::string url_escape(std::string_view text);

[[nodiscard]] Request get(std::string path);
[[nodiscard]] Request create(std::string collection_path, json::object object);
[[nodiscard]] Request update(std::string path, json::value object);
// A patch is conditional if it holds metadata.resourceVersion.
[[nodiscard]] Request merge_patch(std::string path, json::value patch);
[[nodiscard]] Request strategic_patch(std::string path, json::value patch);
// Both act only on the object with this UID, never on a later one of the same name.
[[nodiscard]] Request remove(std::string path, std::string_view uid,
                             std::optional<std::int64_t> grace_seconds = {});
[[nodiscard]] Request evict(std::string_view ns, std::string_view name, std::string_view uid,
                            std::optional<std::int64_t> grace_seconds = {});
// The object stays until its dependents have gone.
[[nodiscard]] Request remove_in_foreground(std::string path, std::string_view uid);
[[nodiscard]] Request remove_if_unchanged(std::string path, std::string_view uid,
                                          std::string_view resource_version);

// The object in a 2xx answer. Any other answer becomes an Error with the server's message: 404 is NotFound,
// 409 Conflict, 401 and 403 Denied, 429 and 5xx Unavailable, the rest Invalid.
[[nodiscard]] Result<json::value> body_of(const Result<Response>& answer);

}  // namespace refit::kube
