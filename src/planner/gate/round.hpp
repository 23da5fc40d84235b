#pragma once

#include "planner/gate/picker.hpp"

namespace refit::gate {

// One walk of the picker's down the line.
class Round {
 public:
  struct Task {
    const ReconcileInput& input;
    const std::optional<Removal>& removal;
    const Candidates& candidates;
    const Limits& limits;
    const std::vector<std::string>& spare;  // Nodes that would give their shares away.
  };
  struct Pick {
    const Lane* lane;
    std::string node;
  };
  struct Room {
    std::int64_t nodes = 0;
    std::optional<Wait> wait;  // For the next one, unless the work's own room is what has run out.
  };

  // `choice` gets all that is found, but the picks.
  Round(const Task& task, Promises& promises, Choice& choice, std::int64_t room);

  void pick_all();
  // Only nodes that could begin at once, as if the spare shares were free.
  void pick_with_spare_shares();
  [[nodiscard]] const std::vector<Pick>& picks() const { return picks_; }
  // How many of them the limits have room for now, from the first on.
  [[nodiscard]] Room room_for(const std::vector<Pick>& nodes, std::int64_t own_room) const;
  [[nodiscard]] Room room_for(const std::vector<Pick>& nodes) const { return room_for(nodes, room_); }

 private:
  enum class Turn : std::uint8_t { Now, Last, Never };
  // What is left of one lane.
  struct Cursor {
    const Lane* lane;
    const std::set<Candidate>* all;
    std::set<Candidate>::const_iterator next = all->begin();
  };
  // Nodes that are taken together: mostly one alone.
  struct Unit {
    std::vector<Pick> nodes;
    std::string job;
    const PolicyMatch* domain = nullptr;
    bool is_oversized = false;  // A job that the budget could never take at once.
  };

  // round.cpp
  void walk(bool waiting);
  [[nodiscard]] bool goes_on() const { return room_ > 0 && std::ssize(picks_) < task_.limits.at_once; }
  [[nodiscard]] Cursor* next_cursor(bool waiting);
  [[nodiscard]] std::optional<Wait> ask(const FleetRules& rules, const Lane& lane, std::int64_t more) const;
  [[nodiscard]] Turn turn_of(Unit& unit, const Candidate& first, bool waiting);
  [[nodiscard]] Turn turn_of(const Pick& pick);
  [[nodiscard]] Turn turn_by_fit(const model::Node& node, bool required, const Wait* known);
  void take(const Unit& unit, std::int64_t count);
  void note_queue(const Cursor& cursor, Wait wait);

  // units.cpp
  [[nodiscard]] Unit unit_of(const Lane& lane, const Candidate& candidate) const;
  // How many of its nodes may go now. If none, the choice says why.
  [[nodiscard]] std::int64_t share_of(Unit& unit);
  [[nodiscard]] std::int64_t share_of_domain(const Unit& unit);
  // Of a domain that no budget will ever hold.
  [[nodiscard]] std::optional<Wait> excess_of(const Unit& unit) const;
  void refuse_rest_of_large_domains();
  [[nodiscard]] std::int64_t share_of_job(Unit& unit);
  [[nodiscard]] std::int64_t returning_shares(const Standing& standing) const;
  std::int64_t refuse(const Unit& unit, const Wait& wait);

  Task task_;
  const planner::Cluster& cluster_ = task_.input.cluster;
  const Ledger& ledger_ = task_.input.ledger;
  Promises& promises_;
  Choice& choice_;
  std::int64_t room_;
  std::int64_t more_held_ = 0;  // Than the work's own limit knows of.
  bool is_supposed_ = false;    // The spare shares are taken for free.
  bool saves_room_ = false;     // For a job that is short of it.
  std::int64_t fit_checks_ = 0;
  std::vector<Cursor> cursors_;
  planner::Names seen_;
  std::map<const Lane*, std::int64_t> returning_;  // Good until the next pick.
  std::vector<Pick> picks_;
};

}  // namespace refit::gate
