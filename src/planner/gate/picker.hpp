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
  bool given_up = false;  // Its last drain was given up.
  std::size_t rank = 0;   // In the kind's own order.
  Instant created;
  std::string node;

  auto operator<=>(const Candidate&) const = default;
};

// Candidates to which the gate gives one answer, so that a refusal of the first spares asking for the rest.
struct Lane {
  std::size_t compartment = 0;
  bool needs_hold = true;
  Standing standing;

  auto operator<=>(const Lane&) const = default;
};
using Candidates = std::map<Lane, std::set<Candidate>>;

struct Choice {
  std::vector<std::string> picked;
  std::vector<WaitingNodes> queues;   // Nodes that would be picked, but for the fleet's rules.
  planner::ByName<Wait> refused;      // Nodes that would be, but for their pods.
  planner::ByName<Wait> undrainable;  // Newly found, whether that refuses them or only puts them last.
  bool cut_short = false;             // More nodes await a fit check than one choice makes.
};

// A kind's own limits on one pick.
struct Limits {
  std::int64_t room = 0;
  std::size_t compartment = 0;
  bool only_held = false;
  std::optional<bool> uncounted;  // Only the nodes that serve nothing yet, or only the others.
  std::function<std::optional<Wait>(const Lane&)> own_wait = [](const Lane&) { return std::nullopt; };
  std::function<void(const std::string&, const Lane&)> on_pick = [](const std::string&, const Lane&) {};
};

// Chooses the next nodes of every kind of work. One that needs a hold is picked only if the gate would grant
// it now, with the earlier picks counted as granted.
class Picker {
 public:
  // `removal` is empty for work that moves no pod. What is found goes into `choice`.
  Picker(const ReconcileInput& input, std::optional<Removal> removal, Choice& choice)
      : input_(input),
        rules_(input.cluster, input.ledger, input.now),
        removal_(std::move(removal)),
        choice_(choice) {}

  // For a node that any object has picked before, and that may not be held yet.
  void reserve(const std::string& node, const Standing& standing);
  // For a candidate that this object has picked before.
  void skip(const std::string& node, const Lane& lane);

  // Returns how many it has added to the choice.
  std::int64_t pick(const Candidates& candidates, const Limits& limits);
  void pick(const std::vector<const model::Node*>& in_order, std::int64_t room);

 private:
  enum class Turn : std::uint8_t { Now, Last, Never };
  // What is left of one lane.
  struct Cursor {
    const Lane* lane;
    const std::set<Candidate>* all;
    std::set<Candidate>::const_iterator next = all->begin();
  };

  [[nodiscard]] Turn turn_of(const Lane& lane, const Candidate& candidate);
  [[nodiscard]] Turn turn_by_fit(const model::Node& node, bool required, const Wait* known);
  void note_queue(const Cursor& cursor, Wait wait);

  const ReconcileInput& input_;
  FleetRules rules_;
  std::optional<Removal> removal_;
  Choice& choice_;
  planner::Names reserved_nodes_;
  planner::Names skipped_;
  std::map<Lane, std::size_t> skipped_in_;
  std::int64_t fit_checks_ = 0;
};

}  // namespace refit::gate
