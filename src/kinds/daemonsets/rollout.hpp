#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kinds/daemonsets/api/daemon_set_rollout.hpp"
#include "kinds/daemonsets/api/upgrade_record.hpp"
#include "kinds/daemonsets/note.hpp"
#include "planner/gate/drain.hpp"

namespace refit::daemonsets {

// One DaemonSet of a component.
struct Member {
  std::shared_ptr<const model::DaemonSet> set;
  std::string hash;  // Of its current revision. Empty while the controller, or a watch, is behind.
  std::int64_t revision = 0;

  [[nodiscard]] bool stale() const { return hash.empty(); }
  [[nodiscard]] bool outdates(const model::Pod& pod) const {
    return !stale() && model::value_of(pod.labels, model::revision_hash_label) != hash;
  }
  // With the number, since a rollback brings an old hash back.
  [[nodiscard]] std::string target() const { return fmt::format("{}@{}", hash, revision); }
};

struct Component {
  const ComponentSpec* spec = nullptr;
  std::vector<Member> members;
};

// Those that are being deleted are left out.
[[nodiscard]] std::vector<const model::DaemonSet*> daemon_sets_of(const planner::Cluster& cluster,
                                                                  const ComponentSpec& component);

// What a component lacks on one node, from the least to the worst.
enum class Lack : std::uint8_t { Nothing, ReadyPod, CurrentPod };

// What a pass over a node tells the rollout.
struct NodeReport {
  UpgradeState state = UpgradeState::Done;
  std::vector<Lack> lacks;   // By component.
  std::optional<Note> note;  // Empty if it is done, or only has to be picked.
  std::optional<Instant> since;
  bool broken = false;  // A pod of a component is not ready.

  [[nodiscard]] bool is_candidate() const { return state == UpgradeState::Required && !note; }
  bool operator==(const NodeReport&) const = default;
};

// A DaemonSetRollout with its DaemonSets looked up, and the running counts of its nodes.
class Rollout {
 public:
  std::shared_ptr<const DaemonSetRollout> object;
  std::vector<Component> components;
  std::string conflict;  // Names an older rollout that has one of its DaemonSets.

  planner::ByName<NodeReport> reports;
  planner::Names picked;  // Only an order. The limits are checked again when the hold is asked for.

  // Looks everything up again. Returns whether any node could now be planned differently.
  bool resolve(const planner::Cluster& cluster, const planner::Store<DaemonSetRollout>& all,
               const std::string& own_name);
  // `granted` is the node as a grant that is still on its way would leave it. Returns whether a count
  // changed.
  bool update(const model::Node& node, const model::Node* granted);
  void remove(const std::string& node);

  [[nodiscard]] const planner::Names& under_way() const { return under_way_; }  // The failed are not.
  [[nodiscard]] const planner::Names& failed() const { return failed_; }
  [[nodiscard]] const planner::Names& labelled() const { return labelled_; }  // With a state or a record.

  [[nodiscard]] bool selects_no_node() const { return selected_.empty(); }
  [[nodiscard]] bool has_daemon_set(std::string_view uid) const;
  [[nodiscard]] bool stale() const;
  // Changes with any of the templates.
  [[nodiscard]] std::string templates() const;
  // Why it starts no node at all, if there is a reason.
  [[nodiscard]] std::optional<Note> halt() const;
  // How many more it may start by its own limit, among nodes that are under the default budget or the others.
  [[nodiscard]] std::int64_t room(bool under_default) const;
  // All that it may come to take off a node. Empty if it removes no pod.
  [[nodiscard]] std::optional<gate::Removal> removal(const planner::Cluster& cluster) const;
  // Tells the pods that `podDeletion` names. Empty if there is none.
  [[nodiscard]] gate::PodFilter device_users(const planner::Cluster& cluster) const;

 private:
  std::string fingerprint_;
  planner::Names selected_;
  // How many of those have a report, as of when there were so many of each.
  mutable std::pair<std::size_t, std::size_t> counted_at_;
  mutable std::int64_t applicable_ = 0;
  planner::Names under_way_;
  planner::Names failed_;
  planner::Names labelled_;
};

using Rollouts = planner::ByName<Rollout>;

}  // namespace refit::daemonsets
