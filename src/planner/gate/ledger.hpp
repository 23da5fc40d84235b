#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "planner/gate/record.hpp"

namespace refit::gate {

using Policies = std::vector<const model::MaintenancePolicy*>;

// How many of its nodes some work may hold, if neither it nor a policy states a limit.
inline constexpr model::Budget default_budget{.percent = 10};
[[nodiscard]] inline std::int64_t most_held_by_default(std::int64_t nodes) {
  return std::max<std::int64_t>(1, default_budget.ceiling(nodes));
}

// A policy that selects a node.
struct Governor {
  std::size_t account = 0;
  std::string domain;

  auto operator<=>(const Governor&) const = default;
};

// All that the fleet's rules know of a node. Nodes of equal standing get the same answer.
struct Standing {
  bool held = false;  // It takes a share: from when the grant is sent until the record lets go of it.
  bool held_by_skyhook = false;
  bool out_of_service = false;  // For some other cause than the cordon of Refit's hold.
  bool uncounted = false;       // It serves nothing yet, so policies neither delay nor count it.
  bool limited = false;         // One of its policies has a maxUnavailable.
  std::string control_plane;    // Its name, if it is one: for that rule, no two nodes are alike.
  std::vector<Governor> governors;

  [[nodiscard]] bool unavailable() const { return held || out_of_service; }
  // Whether the default budget bounds work that states no limit.
  [[nodiscard]] bool under_default() const { return !limited && !uncounted; }
  auto operator<=>(const Standing&) const = default;
};

struct Account {
  std::shared_ptr<const model::MaintenancePolicy> policy;
  std::int64_t matching = 0;
  std::int64_t selected = 0;  // Without those that serve nothing yet.
  planner::Names unavailable;
  std::int64_t held = 0;
  planner::ByName<std::int64_t> held_domains;
  std::optional<std::string> last_domain;  // Where the latest hold began.
};

// The gate's running counts.
class Ledger {
 public:
  // Starts the accounts afresh. Every node must then be entered again.
  void open(const planner::Store<model::MaintenancePolicy>& policies);
  // `granted` is the node as a grant that is still on its way would leave it. Returns whether anything
  // changed.
  bool enter(const planner::Cluster& cluster, const model::Node& node, const model::Node* granted);
  void strike(const std::string& node);

  [[nodiscard]] const Standing& standing(std::string_view node) const;
  [[nodiscard]] const std::vector<Account>& accounts() const { return accounts_; }
  [[nodiscard]] Policies policies_of(std::string_view node) const;
  [[nodiscard]] const planner::Names& held() const { return held_; }
  [[nodiscard]] const planner::Names& control_plane() const { return control_plane_; }

 private:
  void count(const std::string& node, const Standing& standing, int sign);

  std::vector<Account> accounts_;
  planner::Lookup<Standing> standings_;
  planner::Names held_;
  planner::Names control_plane_;
};

}  // namespace refit::gate
