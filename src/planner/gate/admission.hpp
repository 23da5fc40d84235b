#pragma once

#include <optional>
#include <vector>

#include "planner/gate/drain.hpp"
#include "planner/gate/ledger.hpp"

namespace refit::gate {

// How far down the line one pick looks for a node whose drain would go more easily.
inline constexpr std::size_t most_deferred = 256;
inline constexpr std::size_t nodes_named_in_queue = 10;

// Nodes that wait for one and the same thing.
struct Queue {
  Wait wait;
  Standing standing;
  std::vector<std::string> first_nodes;
  std::size_t nodes = 0;

  bool operator==(const Queue&) const = default;
};

// Answers whether the fleet can spare one more node, counting the claims made so far as granted.
class Admission {
 public:
  Admission(const planner::Cluster& cluster, const Ledger& ledger, Instant now);

  // Empty if a hold may begin, or be joined, on a node of this standing.
  [[nodiscard]] std::optional<Wait> ask(const Standing& standing) const;
  // The rule that even an urgent request obeys. Another node may have fallen ill since a hold began, so it
  // is asked of those that join one too.
  [[nodiscard]] std::optional<Wait> ask_control_plane(const Standing& standing) const;
  void claim(const Standing& standing);
  // For a node that is held only by a grant that was sent and not stored: stops counting it, and gives the
  // standing with which to ask for it anew.
  [[nodiscard]] Standing take_back(Standing standing);

  // For a node that is held: whether that is more than the rules allow.
  [[nodiscard]] bool exceeds_policies(const Standing& standing, bool cost_a_share) const;
  [[nodiscard]] bool shares_control_plane(const Standing& standing) const;

  // Whether such a node is in the domain that was last worked in, for every policy that has domains.
  [[nodiscard]] bool in_last_domain(const Standing& standing) const;

 private:
  struct Claims {
    std::int64_t nodes = 0;
    planner::Names domains;
    std::optional<std::string> domain_taken_back;
    mutable std::optional<model::Opening> opening;
  };

  [[nodiscard]] std::optional<Wait> ask_schedule(std::size_t account) const;
  [[nodiscard]] std::optional<Wait> ask_budget(const Governor& governor, const Standing& standing) const;
  [[nodiscard]] std::optional<Wait> ask_domain(const Governor& governor) const;

  const planner::Cluster& cluster_;
  const Ledger& ledger_;
  Instant now_;
  std::vector<Claims> claims_;  // By account.
  std::string claimed_control_plane_;
};

// Why no work of any kind should start on the node, if there is a reason.
[[nodiscard]] std::optional<Wait> unfit_for_work(const model::Node& node, bool tolerates_not_ready);

}  // namespace refit::gate
