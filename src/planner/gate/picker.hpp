#pragma once

#include "planner/gate/drain.hpp"
#include "planner/gate/fleet_rules.hpp"

namespace refit::gate {

// What a pass over an object reads, besides its kind's own objects.
struct ReconcileInput {
  const planner::Cluster& cluster;
  const Ledger& ledger;
  const planner::ByName<Wait>& refusals;  // The nodes that the gate would refuse a new holder.
  const planner::ByName<Wait>&
      undrainable;  // Those whose pods were lately found to be lost, or to fit nowhere else.
  Instant now;
  Instant status_due;       // Until then, a status is written only if its verdict changes.
  std::string write_error;  // Why the server refused the last write, if it did.

  // Why work that takes a hold should pass the node over for now, if there is a reason.
  [[nodiscard]] std::optional<Wait> refusal(const model::Node& node) const;
};

// A node that could be picked. The least goes first.
struct Candidate {
  Burden burden;
  bool given_up = false;  // Its last drain was given up.
  std::size_t rank = 0;   // In the kind's own order.
  Instant created;
  std::string node;

  [[nodiscard]] auto order() const { return std::tie(burden.waits, given_up, rank, burden, created, node); }
  auto operator<=>(const Candidate& other) const { return order() <=> other.order(); }
  bool operator==(const Candidate&) const = default;
};

// Candidates to which the gate gives one answer, so that a refusal of the first spares asking for the rest.
struct Lane {
  std::size_t compartment = 0;
  bool needs_hold = true;
  Standing standing;

  auto operator<=>(const Lane&) const = default;
};
using Candidates = std::map<Lane, std::set<Candidate>>;

// Candidates by name, each with its rank.
struct Offers : std::vector<std::pair<std::string_view, std::size_t>> {
  [[nodiscard]] bool contains(std::string_view node) const {
    return std::ranges::binary_search(*this, node, {}, &value_type::first);
  }
};

struct Choice {
  std::vector<std::string> picked;
  std::vector<std::string> yielding;  // Held nodes that only wait, and whose shares others could use now.
  std::vector<WaitingNodes> queues;   // Nodes that would be picked, but for the fleet's rules.
  planner::ByName<Wait> refused;      // Nodes that would be, but for their pods or their peers.
  planner::ByName<Wait> undrainable;  // Newly found, whether that refuses them or only puts them last.
  bool cut_short = false;             // More nodes await a fit check than one choice makes.
  std::optional<Instant> wake_at;
};

// Why a candidate is not among the picked. Empty if the work's own limit is all that keeps it.
[[nodiscard]] std::optional<Wait> reason_passed_over(const ReconcileInput& input, const Choice& choice,
                                                     const model::Node& node);

// Nodes that have one and the same wait share a queue, and past a number of queues all with one reason do.
void add_queues(const Ledger& ledger, const planner::ByName<Wait>& waits, std::vector<WaitingNodes>& queues);

// A kind's own limits on one pick, and what the picker must know of the work's other nodes.
struct Limits {
  std::int64_t room = 0;
  std::int64_t most = room;       // What the room would be with no node under way.
  std::int64_t most_ever = most;  // In any batch. A joint domain may have that much, as a batch of its own.
  std::int64_t at_once = INT32_MAX;  // Keeps one pass short. Nodes that go together may exceed it.
  std::size_t compartment = 0;
  bool only_held = false;
  std::optional<bool> uncounted;  // Only the nodes that serve nothing yet, or only the others.
  // With so many more of its nodes held, or fewer.
  std::function<std::optional<Wait>(const Lane&, std::int64_t more)> own_wait;
  std::function<bool(const Lane&)> takes_own_share = [](const Lane&) { return false; };
  std::function<void(const std::string&, const Lane&)> on_pick;
  std::function<std::optional<Lane>(const std::string&)> lane_of;  // Empty unless the node is a candidate.
  std::function<bool(const std::string&)> lags;                    // It needs the work, and cannot start now.
  std::vector<std::string>
      under_way;  // Its nodes that have yet to begin, unless they are skipped and do not wait.
};

// What the picks so far have changed.
struct Promises {
  FleetRules rules;
  planner::Names nodes;
  planner::Names skipped;  // Candidates that are no longer to be had.
  std::map<Lane, std::size_t> skipped_in;

  void skip(const std::string& node, const Lane& lane) {
    if (skipped.insert(node).second) ++skipped_in[lane];
  }
};

// Chooses the next nodes of every kind of work. One that needs a hold is picked only if the gate would grant
// it now, with the earlier picks counted as granted.
class Picker {
 public:
  // `removal` is empty for work that moves no pod. What is found goes into `choice`.
  Picker(const ReconcileInput& input, std::optional<Removal> removal, Choice& choice)
      : input_(input),
        removal_(std::move(removal)),
        choice_(choice),
        promises_{{input.cluster, input.ledger, input.now}} {}

  // A pick with no room could still ask a node for its share, or name a domain that is too large.
  [[nodiscard]] bool has_use_without_room() const {
    return !input_.ledger.waiting().empty() ||
           std::ranges::any_of(input_.ledger.usages(),
                               [](const PolicyUsage& each) { return !each.domains.empty(); });
  }
  // For a node that any object has picked before, and that may not be held yet.
  void promise(const std::string& node, const Standing& standing);
  // For a candidate that this object has picked before.
  void skip(const std::string& node, const Lane& lane) { promises_.skip(node, lane); }

  // Returns how many it has added to the choice.
  std::int64_t pick(const Candidates& candidates, const Limits& limits);
  // For work that keeps no lanes.
  void pick(const Offers& offers, Limits limits);

 private:
  void ask_for_shares(const Candidates& candidates, const Limits& limits, std::int64_t room,
                      std::vector<std::string> spare);
  [[nodiscard]] std::vector<std::string> spare_shares(const Limits& limits) const;

  const ReconcileInput& input_;
  std::optional<Removal> removal_;
  Choice& choice_;
  Promises promises_;
};

}  // namespace refit::gate
