#pragma once

#include <string>
#include <vector>

#include "model/node.hpp"
#include "model/node_affinity.hpp"

namespace refit::model {

// On a DaemonSet's pods and ControllerRevisions.
inline constexpr std::string_view revision_hash_label = "controller-revision-hash";

// Equal for equal pod templates, whether they come from a DaemonSet or from one of its revisions.
[[nodiscard]] std::string template_digest_of(JsonView pod_template);

struct DaemonSet : Identity {
  StringMap labels;
  std::int64_t generation = 0;
  bool deleting = false;
  bool on_delete = false;  // Its update strategy. Otherwise it replaces its own pods.
  Duration min_ready{};

  std::string template_digest;
  StringMap node_selector;
  NodeAffinity affinity;
  std::vector<Toleration> tolerations;  // With those that the controller gives to every pod.

  std::int64_t observed_generation = 0;
  std::int64_t desired = 0;
  std::int64_t updated = 0;
  std::int64_t available = 0;

  [[nodiscard]] static DaemonSet from_json(JsonView object);

  [[nodiscard]] bool selects(const Node& node) const;
  // Taints that follow from the node's state are left out, so a node that is rebooting still expects its pod.
  [[nodiscard]] bool belongs_on(const Node& node) const;
  // Why the controller would make no pod there right now. Empty if it would.
  [[nodiscard]] std::string obstacle_on(const Node& node) const;
};

struct ControllerRevision : Identity {
  std::string owner_uid;
  std::int64_t revision = 0;
  std::string hash;
  std::string template_digest;

  [[nodiscard]] static ControllerRevision from_json(JsonView object);
};

}  // namespace refit::model
