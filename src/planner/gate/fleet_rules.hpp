#pragma once

#include <optional>
#include <vector>

#include "planner/gate/drain.hpp"
#include "planner/gate/ledger.hpp"

namespace refit::gate {

// Nodes that wait for one and the same thing.
struct WaitingNodes {
  static constexpr std::size_t most_named = 10;

  Wait wait;
  Standing standing;
  std::vector<std::string> first_nodes;
  std::size_t nodes = 0;

  bool operator==(const WaitingNodes&) const = default;
};

// Answers whether the fleet can spare one more node, counting the promises made so far as granted.
class FleetRules {
 public:
  FleetRules(const planner::Cluster& cluster, const Ledger& ledger, Instant now);

  // Empty if a hold may begin, or be joined, on a node of this standing.
  [[nodiscard]] std::optional<Wait> ask(const Standing& standing) const;
  // The parts of that. A stop is a pause, a blackout, a maxUnavailable of 0 or an invalid policy.
  [[nodiscard]] std::optional<Wait> ask_stop(const Standing& standing) const;
  [[nodiscard]] std::optional<Wait> ask_window(const Standing& standing) const;
  [[nodiscard]] std::optional<Wait> ask_health(const Standing& standing) const;
  [[nodiscard]] std::optional<Wait> ask_room(const Standing& standing) const;
  // Of the room, all but the budgets and the control plane.
  [[nodiscard]] std::optional<Wait> ask_domains(const Standing& standing) const;
  // The rule that even an urgent request obeys. Another node may have fallen ill since a hold began, so it
  // is asked of those that join one too.
  [[nodiscard]] std::optional<Wait> ask_control_plane(const Standing& standing) const;
  void promise(const Standing& standing);
  // Stops counting a node's own hold, and gives the standing with which to ask for it anew.
  [[nodiscard]] Standing take_back(Standing standing);

  [[nodiscard]] const model::Opening& opening(std::size_t policy) const;
  // Whether such a node is in the domain that was last worked in, for every policy that has domains.
  [[nodiscard]] bool in_last_domain(const Standing& standing) const;

 private:
  struct Promised {
    std::int64_t nodes = 0;
    planner::Names domains;
    std::optional<std::string> domain_taken_back;
    mutable std::optional<model::Opening> opening;
  };

  [[nodiscard]] std::optional<Wait> ask_schedule(std::size_t index) const;
  [[nodiscard]] std::optional<Wait> ask_budget(const PolicyMatch& match, const Standing& standing) const;
  [[nodiscard]] std::optional<Wait> ask_domain(const PolicyMatch& match) const;

  const planner::Cluster& cluster_;
  const Ledger& ledger_;
  Instant now_;
  std::vector<Promised> promised_;  // By policy.
  std::string claimed_control_plane_;
};

// Why no work of any kind should start on the node, if there is a reason.
[[nodiscard]] std::optional<Wait> unfit_for_work(const model::Node& node, bool tolerates_not_ready);
// Why no step can run there. The architectures of an agent that the work brings are not known.
[[nodiscard]] std::optional<Wait> unfit_for_agent(const model::Settings& settings, const model::Node& node,
                                                  bool has_own_agent = false);
// Either of those. A command may be what makes a node Ready again.
[[nodiscard]] std::optional<Wait> unfit_for_commands(const planner::Cluster& cluster,
                                                     const model::Node& node);
// The one rule of a policy's that binds work with no hold too.
[[nodiscard]] std::optional<Wait> pause_of(const Ledger& ledger, const Standing& standing);

}  // namespace refit::gate
