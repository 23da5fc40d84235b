#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "planner/gate/drain.hpp"
#include "planner/gate/ledger.hpp"
#include "planner/gate/release.hpp"

namespace refit::gate {

// How an object stands toward a node.
enum class Stance : std::uint8_t {
  Considering,  // It may be about to pick the node, so a release waits a moment.
  Working,      // It asks for a hold, or goes on with the one it has.
  Failed,       // Keeps the turn, so that a bad change stops at the budget.
  Paused,       // Lets go if it has disturbed nothing. Otherwise as if failed.
  Disabled,     // As if paused, but gives up the turn.
  Leaving,      // Lets go once no step is running.
  Abandoning,   // As if leaving, but a node that it has disturbed stays cordoned, for the admin.
};

// What a kind of work tells the gate. A holder that says nothing is done.
struct Want {
  model::HolderId id;
  Stance stance = Stance::Working;
  bool busy = false;      // One of its steps is running on the node.
  bool retrying = false;  // A failing step that needs the hold has yet to be stopped.
  model::HoldMode mode = model::HoldMode::Drain;
  model::DrainOptions options;
  PodFilter evicted;                     // In the mode Evict.
  std::optional<Removal> foreseen;       // What it will come to remove, if its mode or options will change.
  std::vector<std::string> daemon_sets;  // Release checks of its own.
  std::optional<Wait> own_limit;         // Why it may not begin a hold yet, by its own rules.
  bool over_limit = false;               // More nodes are held than those rules allow.
  bool by_hand = false;                  // Never refused, and takes the turn from a holder that is stuck.
  bool urgent = false;                   // Skips the policies.
  std::string lent_by;                   // The name of a NodeHold that lets it have the turn.
};

[[nodiscard]] inline Wait own_limit_exceeded(const Want& want) {
  return {Reason::BudgetUsed, fmt::format("more nodes are held than {} allows", want.id.text())};
}

struct Answer {
  bool cleared = false;    // It has the turn and the node is as it asked, so a disruptive step may start.
  bool timed_out = false;  // Its drain has failed.
  std::optional<Wait> wait;
  std::vector<Obstacle> obstacles;

  bool operator==(const Answer&) const = default;
};

// The gate's part in a pass over one node. It alone cordons, evicts and uncordons.
// Call decide() once, then start what the answers allow, then close().
class Visit {
 public:
  Visit(planner::NodePass& pass, const Ledger& ledger);

  // The holders that are not done, in turn order.
  [[nodiscard]] std::vector<model::HolderId> holders() const;
  [[nodiscard]] bool holds(const model::HolderId& id) const;
  // Also true of a holder that is done, and only awaits the release.
  [[nodiscard]] bool lists(const model::HolderId& id) const;
  [[nodiscard]] bool lists_a_skyhook() const;  // Or a NodeWright.
  // Whether the node is cordoned for the gate, so that further work joins the hold.
  [[nodiscard]] bool open() const { return hold_ && !hold_->released && !hold_->retry_at; }
  // And empty, so that work which joins has nothing to check first.
  [[nodiscard]] bool is_drained() const;
  // Whether its last drain was given up.
  [[nodiscard]] bool given_up() const { return hold_ && hold_->retry_at; }
  // Null if the node has no record.
  [[nodiscard]] const model::Hold* hold() const { return hold_ ? &*hold_ : nullptr; }
  [[nodiscard]] const Policies& policies() const { return policies_; }
  [[nodiscard]] const Standing& standing() const { return ledger_.standing(pass_.stored.name); }

  // Before decide(). No release lifts this cordon.
  void cordon_for_admin();
  void decide(std::vector<Want> wants);
  [[nodiscard]] Answer answer(const model::HolderId& id) const;
  // What the first in line waits for, if anything.
  [[nodiscard]] std::optional<Wait> wait() const;
  // The wait's cause in the record's words, if it has any. They change less often.
  [[nodiscard]] const std::string& recorded_cause(const Wait& wait) const;
  // Why an object that is no holder should pick other nodes first, if there is a reason.
  [[nodiscard]] std::optional<Wait> refusal() const;
  // Why work that is not part-way through a hold starts nothing here, if a policy is paused.
  [[nodiscard]] std::optional<Wait> pause_for(const model::HolderId& id) const;
  // A cleared holder says so before each step that needs the hold.
  void disturb(const model::HolderId& id);
  // Gives the holder that has the turn its whole timeout again.
  void restart_drain();

  // Writes the record, the cordon and their mirrors into the pass.
  void close();

 private:
  [[nodiscard]] const Want* want_of(const model::HolderId& id) const;
  [[nodiscard]] model::Holder* turn();
  [[nodiscard]] bool stuck(const model::Holder& holder) const;

  [[nodiscard]] bool lends_to(const model::Holder& holder, const Want& guest) const;

  // visit.cpp: who holds the node.
  void let_holders_go();
  void obey_stops();
  void hand_cordon_to_admin(const model::Holder& holder);
  void admit(const Want& want);
  [[nodiscard]] std::optional<Wait> check_pods(const Want& want);
  void begin_hold(const Want& want);
  void order_turns();
  void keep_cordon();
  void release();
  [[nodiscard]] std::optional<Wait> check_fitness();
  void lift_cordon();
  void note_wait(const model::HolderId& id, const std::optional<Wait>& wait);
  void write_conditions();

  // clearing.cpp: getting the node ready for the holder that has the turn.
  void clear_node(model::Holder& holder, const Want& want);
  [[nodiscard]] bool has_gone_down_for(const model::Holder& holder) const;
  [[nodiscard]] Drain look_at_pods(const model::Holder& holder, const Want& want);
  [[nodiscard]] std::optional<Wait> reason_to_touch_nothing(const model::Holder& holder, const Want& want,
                                                            const Drain& drain);
  [[nodiscard]] std::optional<Wait> judge_again(const Want& want) const;
  void withdraw(const model::HolderId& id, const Wait& wait);
  [[nodiscard]] std::optional<Wait> await_quiet(const model::Holder& holder);
  void drain_node(model::Holder& holder, const Want& want, Drain& drain);
  [[nodiscard]] std::optional<Wait> prepare_standbys(const model::Holder& holder, const Pods& leaving);
  [[nodiscard]] bool wait_or_give_up(const model::Holder& holder, Wait wait);
  [[nodiscard]] bool is_newest_of_deadlocked_drains(Duration patience) const;
  void give_up(const model::HolderId& id, const Wait& wait);

  // Records hold whole seconds, and a plan must not change just because it was stored.
  [[nodiscard]] Instant this_second() const { return std::chrono::floor<std::chrono::seconds>(pass_.now); }

  planner::NodePass& pass_;
  const Ledger& ledger_;
  Policies policies_;
  std::optional<model::Hold> hold_;
  std::optional<model::Preparation>
      last_preparation_;  // It stays in the record only while a drain renews it.
  std::optional<Wait> unreadable_;
  std::vector<Want> wants_;
  std::map<model::HolderId, Answer> answers_;
};

}  // namespace refit::gate
