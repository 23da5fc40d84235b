#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "planner/core/cluster.hpp"
#include "planner/gate/line.hpp"

namespace refit::gate {

using model::Wait;
using Reason = model::WaitReason;
using Policies = std::vector<const model::MaintenancePolicy*>;

// How many of its nodes some work may hold, if neither it nor a policy states a limit.
inline constexpr model::Budget default_budget{.percent = 10};
[[nodiscard]] inline std::int64_t most_held_by_default(std::int64_t nodes) {
  return std::max<std::int64_t>(1, default_budget.ceiling(nodes));
}

// The node's hold record, with the holders that kinds of work know of from elsewhere.
[[nodiscard]] Result<std::optional<model::Hold>> hold_on(const planner::Cluster& cluster,
                                                         const model::Node& node, Instant now);
[[nodiscard]] bool is_cordoned_by_others(const planner::Cluster& cluster, const model::Node& node);

// A policy that selects a node.
struct PolicyMatch {
  std::size_t policy = 0;
  std::string domain;

  auto operator<=>(const PolicyMatch&) const = default;
};

// All that the fleet's rules know of a node. Nodes of equal standing get the same answer.
struct Standing {
  bool held = false;  // It takes a share: from when the grant is sent until the record lets go of it.
  bool out_of_service = false;  // For some other cause than the cordon of Refit's hold.
  bool uncounted = false;       // It serves nothing yet, so policies neither delay nor count it.
  bool limited = false;         // One of its policies has a maxUnavailable.
  std::string control_plane;    // Its name, if it is one: for that rule, no two nodes are alike.
  std::vector<PolicyMatch> policies;
  std::vector<std::string> holder_kinds;  // In order. An unreadable record has "", which could be any.

  [[nodiscard]] auto counted_by() const { return std::span(policies).first(uncounted ? 0 : policies.size()); }
  [[nodiscard]] bool unavailable() const { return held || out_of_service; }
  [[nodiscard]] bool held_by(std::string_view kind) const {
    return std::ranges::any_of(holder_kinds, [&](const auto& each) { return each.empty() || each == kind; });
  }
  // Whether the default budget bounds work that states no limit.
  [[nodiscard]] bool under_default() const { return !limited && !uncounted; }
  auto operator<=>(const Standing&) const = default;
};

struct PolicyUsage {
  std::shared_ptr<const model::MaintenancePolicy> policy;
  std::int64_t matching = 0;
  std::int64_t selected = 0;  // Without those that serve nothing yet.
  planner::Names unavailable;
  std::int64_t held = 0;
  planner::ByName<std::int64_t> held_domains;
  planner::ByName<planner::Names> domains;  // Their nodes, if each domain goes together.
  std::optional<std::string> last_domain;   // Where the latest hold began.
};

// The gate's running counts.
class Ledger {
 public:
  Line line;
  std::map<std::pair<std::string, std::string>, model::HealthReport> health;  // By policy and check.

  [[nodiscard]] model::HealthReport health_of(const model::MaintenancePolicy& policy,
                                              const model::HealthCheck& check) const {
    const auto found = health.find({policy.name, check.name});
    return found != health.end() ? found->second : model::HealthReport{};
  }

  // Starts the counts afresh. Every node must then be updated again.
  void open(const planner::Store<model::MaintenancePolicy>& policies);
  // `granted` is the node as a grant that is still on its way would leave it. Returns whether anything
  // changed.
  bool update(const planner::Cluster& cluster, const model::Node& node, const model::Node* granted);
  void remove(const std::string& node);

  [[nodiscard]] const Standing& standing(std::string_view node) const;
  [[nodiscard]] const std::vector<PolicyUsage>& usages() const { return usages_; }
  [[nodiscard]] Policies policies_of(std::string_view node) const;
  [[nodiscard]] const planner::Names& held() const { return held_; }
  // Of the held: those that have been left untouched so far, and only wait for protected pods.
  [[nodiscard]] const planner::Names& waiting() const { return waiting_; }
  [[nodiscard]] const planner::Names& reserved() const { return reserved_; }
  // The domain with which the node goes together. Null if there is none.
  [[nodiscard]] const PolicyMatch* joint_domain(const Standing& standing) const;
  // Its nodes, and those that any other policy keeps together with one of them.
  [[nodiscard]] planner::Names nodes_in(const PolicyMatch& joint_domain) const;
  [[nodiscard]] const planner::Names& control_plane() const { return control_plane_; }

 private:
  void count(const std::string& node, const Standing& standing, int sign);

  std::vector<PolicyUsage> usages_;
  Lookup<Standing> standings_;
  planner::Names held_;
  planner::Names waiting_;
  planner::Names reserved_;
  planner::Names control_plane_;
};

}  // namespace refit::gate
