#pragma once

#include <compare>

#include "model/drain_options.hpp"
#include "planner/core/cluster.hpp"

namespace refit::gate {

class Ledger;

// Work that is going to ask for a hold on a node.
struct Claim {
  model::HolderId work;
  bool moves_pods = true;
  model::DrainOptions options;
  bool is_next = false;     // It has picked the node.
  bool can_start = true;    // Otherwise the claim only keeps the node's joint domain waiting.
  bool may_reserve = true;  // Not if it ends its wait for pods by a timeout of its own, which needs a hold.
  bool is_overdue = false;  // The node has been reserved until a policy's deadline.

  bool operator==(const Claim&) const = default;
};

// What it would take to clear a node. The least goes first.
struct Burden {
  bool waits = false;       // For pods that must end by themselves.
  std::int64_t yields = 0;  // While it does, so that the nodes take turns at that.
  Instant began;            // The oldest of those pods, or else of those that run to completion.
  bool runs_jobs = false;   // It waits, or has pods to move that run to completion.
  std::int64_t pods = 0;
  std::int64_t gpus = 0;
  int job_scale = 0;  // The bit width of how many nodes in line its largest job has. 0 if that is one.

  // A young job is the likeliest to end soon, so it is the first to be waited for and the last to be evicted.
  // A large one goes while the budget has room for it, and small ones fill what is left.
  [[nodiscard]] auto order() const {
    return std::tuple(waits, yields, waits ? Instant() - began : 0s, pods > 0, gpus, -job_scale, began, pods);
  }
  auto operator<=>(const Burden& other) const { return order() <=> other.order(); }
  bool operator==(const Burden&) const = default;
};

// The nodes that await disruptive work, of every kind. Only their pods are looked at, and only as they
// change.
class Line {
 public:
  struct Place {
    std::vector<Claim> claims;
    Burden burden;
    planner::Names jobs;
    std::optional<Instant> free_since;  // While it has nothing to wait for.
    std::optional<Instant> jobless_since;
    std::optional<Instant> next_since;

    [[nodiscard]] bool is_next() const { return std::ranges::any_of(claims, &Claim::is_next); }
    // It is busy and must wait, or it is idle and would get a job while its images are pulled.
    [[nodiscard]] bool gains_by_reserve() const {
      return std::ranges::any_of(claims, &Claim::may_reserve) &&
             (is_next() ? burden.pods == 0 : burden.runs_jobs);
    }
    [[nodiscard]] const Claim* claim_of(const model::HolderId& work) const;
  };

  // Holds that have neither begun nor ended for this long are not counted on to end soon.
  static constexpr Duration patience = 2h;

  // No claim takes the node out. Returns whether anything changed.
  bool update(const std::string& node, std::vector<Claim> claims);
  // Its pods have changed.
  void touch(const std::string& node);
  void touch_all();
  // Brings the burdens of those up to date. Returns the nodes whose burden has changed.
  std::vector<std::string> weigh(const planner::Cluster& cluster, const Ledger& ledger, Instant now);

  [[nodiscard]] const Place* find(std::string_view node) const;
  [[nodiscard]] const Lookup<Place>& places() const { return places_; }
  [[nodiscard]] Burden burden(std::string_view node) const;
  // Those that are in line.
  [[nodiscard]] const planner::Names& nodes_of(std::string_view job) const;
  // Why the node stands where it does, in words. Empty if it is not in line.
  [[nodiscard]] std::string describe(std::string_view node) const;

  Instant moved_at;  // When a hold last began or ended, or came to wait or ceased to.
  // From plan_reserve(), for the passes over those nodes.
  planner::Names to_reserve;
  planner::Names to_reopen;

 private:
  void set_jobs(const std::string& node, Place& place, planner::Names jobs);
  [[nodiscard]] std::string_view largest_job(const Place& place) const;

  Lookup<Place> places_;
  planner::ByName<planner::Names> nodes_by_job_;
  planner::Names touched_;
};

}  // namespace refit::gate
