#pragma once

#include "planner/gate/gate_pass.hpp"

namespace refit::gate {

// The gate's part in a pass over one node. It alone cordons, evicts and uncordons.
// Call decide() once, then start what the answers allow, then write_record().
class NodeGate {
 public:
  NodeGate(planner::NodePass& pass, const Ledger& ledger);

  // The holders that are not done, in turn order.
  [[nodiscard]] std::vector<HolderId> holders() const;
  [[nodiscard]] bool holds(const HolderId& id) const { return gate_.holds(id); }
  // Also true of a holder that is done, and only awaits the release.
  [[nodiscard]] bool lists(const HolderId& id) const;
  // Whether the node is cordoned for the gate, so that further work joins the hold.
  [[nodiscard]] bool open() const { return gate_.open(); }
  // And empty, so that work which joins has nothing to check first.
  [[nodiscard]] bool is_drained() const;
  // No pod on the held node would keep a holder with these options waiting.
  [[nodiscard]] bool is_clear_for(const model::DrainOptions& options) const;
  // It holds the node, and has begun a step that needs the hold.
  [[nodiscard]] bool is_part_way(const HolderId& id) const;
  // Whether its last drain was given up.
  [[nodiscard]] bool given_up() const { return gate_.hold && gate_.hold->in<model::GivenUp>() != nullptr; }
  // Null if the node has no record, or an unreadable one.
  [[nodiscard]] const model::Hold* hold() const { return gate_.hold ? &*gate_.hold : nullptr; }
  [[nodiscard]] bool unreadable() const { return gate_.unreadable.has_value(); }
  [[nodiscard]] const Ledger& ledger() const { return gate_.ledger; }
  [[nodiscard]] const Policies& policies() const { return gate_.policies; }
  [[nodiscard]] const Standing& standing() const { return gate_.standing; }

  // Before decide(). It puts the node in line, unless the work holds it already.
  void claim(Claim claim);
  // Before decide(). No release lifts this cordon.
  void cordon_for_admin();
  // Before decide(). A person has returned this holder's node. The checks stay if another is part-way.
  void waive_checks_of(const HolderId& id);

  void decide(std::vector<HoldRequest> requests);
  [[nodiscard]] Answer answer(const HolderId& id) const;
  // What the first in line waits for, if anything.
  [[nodiscard]] std::optional<Wait> wait() const;
  // Why an object that is no holder should pick other nodes first, if there is a reason.
  [[nodiscard]] std::optional<Wait> refusal(std::string_view group = {}) const {
    return gate::refusal(gate_, group);
  }
  // Why work that is not part-way through a hold starts nothing here, if a policy is paused.
  [[nodiscard]] std::optional<Wait> pause_for(const HolderId& id) const;

  // A cleared holder says so before each step that needs the hold.
  void disturb(const HolderId& id);
  // Gives the holder that has the turn its whole timeout again.
  void restart_drain();

  // Writes the record and its conditions into the pass.
  void write_record();
  // Last of all.
  [[nodiscard]] std::vector<Claim> take_claims();

 private:
  void tend_hold(bool was_open, std::optional<Instant> preparing_since);
  void keep_cordon();
  void write_conditions();

  GatePass gate_;
  std::vector<HolderId> yet_to_begin_;   // The holders at the start of the pass that had begun nothing.
  std::vector<Claim> claims_for_peers_;  // They only keep the nodes that go with this one waiting.
};

}  // namespace refit::gate
