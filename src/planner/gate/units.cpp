// Nodes that are picked together: those of a job, and those of a joint domain.

#include <algorithm>

#include "planner/gate/protection.hpp"
#include "planner/gate/round.hpp"

namespace refit::gate {
namespace {

std::int64_t rounds_for(std::int64_t nodes, std::int64_t at_once) { return (nodes + at_once - 1) / at_once; }

bool have_same_policies(const Standing& left, const Standing& right) {
  return std::ranges::equal(left.policies, right.policies, {}, &PolicyMatch::policy, &PolicyMatch::policy);
}

}  // namespace

Round::Unit Round::unit_of(const Lane& lane, const Candidate& candidate) const {
  Unit unit{{{&lane, candidate.node}}};
  if (!lane.needs_hold) return unit;
  // A job does not wait for a node that is stopped, or has another window.
  const auto needs_only_room = [&, &rules = promises_.rules](const Standing& standing) {
    return !rules.ask_stop(standing) && !rules.ask_window(standing) && !rules.ask_health(standing) &&
           !rules.ask_domains(standing);
  };
  const auto peers_among = [&](const planner::Names& nodes) {
    std::vector<Pick> peers;
    for (const auto& node : nodes) {
      const auto its = promises_.skipped.contains(node) ? std::nullopt : task_.limits.lane_of(node);
      if (its && its->needs_hold && its->compartment == lane.compartment &&
          (unit.domain != nullptr || (!seen_.contains(node) && needs_only_room(its->standing))))
        peers.push_back({&task_.candidates.find(*its)->first, node});
    }
    return peers;
  };
  // Not by the lane's standing, which is that of the node's last pass.
  unit.domain = ledger_.joint_domain(ledger_.standing(candidate.node));
  if (unit.domain != nullptr) {
    unit.nodes = peers_among(ledger_.nodes_in(*unit.domain));
    return unit;
  }
  const auto policies = ledger_.policies_of(candidate.node);
  // A job that is waited for is not restarted, however its nodes are taken.
  if (!task_.removal || lane.standing.held || candidate.burden.job_scale == 0 ||
      (candidate.burden.waits && !has_deadline(policies)))
    return unit;
  planner::Names jobs;
  for (const auto* pod :
       named_among(pods_to_move(cluster_, *cluster_.nodes.get(candidate.node)), task_.removal->only))
    jobs.insert(pod->terminating ? "" : job_of(*pod, policies));
  for (const auto& job : jobs) {
    const auto& nodes = ledger_.line.nodes_of(job);
    if (auto peers = peers_among(nodes); nodes.contains(candidate.node) && peers.size() > unit.nodes.size())
      unit = {std::move(peers), job};
  }
  // If only some can go, it is those to which the gate gives one answer.
  std::ranges::stable_sort(unit.nodes, {}, [&](const Pick& each) {
    return std::pair<bool, const Lane&>(each.lane != &lane, *each.lane);
  });
  return unit;
}

std::int64_t Round::share_of(Unit& unit) {
  if (unit.nodes.empty()) return 0;
  if (unit.domain != nullptr) return share_of_domain(unit);
  return unit.job.empty() ? (ask(promises_.rules, *unit.nodes.front().lane, 0) ? 0 : 1) : share_of_job(unit);
}

std::optional<Wait> Round::excess_of(const Unit& unit) const {
  const auto& limits = task_.limits;
  std::int64_t size = 0;
  std::map<std::size_t, std::int64_t> sizes;  // By policy.
  const auto count = [&](const std::string& node) {
    ++size;
    for (const auto& match : ledger_.standing(node).counted_by()) ++sizes[match.policy];
  };
  for (const auto& each : unit.nodes) count(each.node);
  // With those that were picked when a limit was higher, and wait for these.
  for (const auto& node : ledger_.nodes_in(*unit.domain)) {
    if (promises_.skipped.contains(node) || std::ranges::count(limits.under_way, node) > 0) count(node);
  }
  const auto too_large = [&](std::string_view limit, std::int64_t most) {
    return Wait{Reason::DomainTooLarge, fmt::format("the {} nodes of domain {} go together, and {} allows {}",
                                                    size, unit.domain->domain, limit, most)};
  };
  if (size > limits.most_ever) return too_large("the work's own limit", limits.most_ever);
  for (const auto& [policy, its_size] : sizes) {
    const auto& usage = ledger_.usages()[policy];
    const auto& budget = usage.policy->max_unavailable;
    if (budget && its_size > budget->ceiling(usage.selected))
      return too_large("MaintenancePolicy " + usage.policy->name, budget->ceiling(usage.selected));
  }
  return std::nullopt;
}

// A node that was picked before its domain had to go together may have taken all the room, so that no walk
// comes to the others.
void Round::refuse_rest_of_large_domains() {
  for (const auto& node : task_.limits.under_way) {
    const auto* domain = ledger_.joint_domain(ledger_.standing(node));
    if (domain == nullptr || seen_.contains(node)) continue;
    for (const auto& peer : ledger_.nodes_in(*domain)) {
      const auto lane = seen_.insert(peer).second && !promises_.skipped.contains(peer)
                            ? task_.limits.lane_of(peer)
                            : std::nullopt;
      if (!lane || !lane->needs_hold || lane->compartment != task_.limits.compartment) continue;
      const auto unit = unit_of(*lane, {.node = peer});
      for (const auto& each : unit.nodes) seen_.insert(each.node);
      if (const auto excess = excess_of(unit)) refuse(unit, *excess);
    }
  }
}

std::int64_t Round::share_of_domain(const Unit& unit) {
  if (const auto excess = excess_of(unit)) return refuse(unit, *excess);
  const auto& limits = task_.limits;
  const auto& name = unit.domain->domain;
  for (const auto& node : ledger_.nodes_in(*unit.domain)) {
    if (limits.lags(node))
      return refuse(unit, {Reason::AwaitingPeers,
                           fmt::format("node {}, of the same domain {}, cannot start yet", node, name)});
  }
  if (limits.only_held &&
      !std::ranges::all_of(unit.nodes, [](const Pick& each) { return each.lane->standing.held; }))
    return 0;
  const auto [room, wait] = room_for(unit.nodes, room_ == limits.most ? limits.most_ever : room_);
  if (room == std::ssize(unit.nodes)) return room;
  return refuse(unit, {wait ? wait->reason : Reason::BudgetUsed,
                       fmt::format("the {} nodes of domain {} go together, and {}", unit.nodes.size(), name,
                                   wait ? wait->cause : fmt::format("there is room for {}", room)),
                       wait ? wait->until : std::nullopt});
}

// Part of a job goes only if waiting for more room would not save it a restart.
std::int64_t Round::share_of_job(Unit& unit) {
  const auto size = std::ssize(unit.nodes);
  const auto room = room_for(unit.nodes).nodes;
  // It cannot start again on reserved nodes, so it restarts once however they are taken.
  const auto is_reserved = [&](const Pick& each) { return ledger_.reserved().contains(each.node); };
  if (room == size || (room > 0 && std::ranges::all_of(unit.nodes, is_reserved))) return room;
  const auto* lane = unit.nodes.front().lane;
  if (!returning_.contains(lane)) returning_[lane] = returning_shares(lane->standing);
  const auto returning = returning_[lane];
  const auto at_once =
      std::max<std::int64_t>(std::min(task_.limits.most, room + returning), std::max<std::int64_t>(room, 1));
  unit.is_oversized = size > at_once;
  if (room > 0 && 1 + rounds_for(size - room, at_once) <= rounds_for(size, at_once)) return room;
  saves_room_ = true;
  if (const auto stall = ledger_.line.moved_at + Line::patience; task_.input.now < stall)
    keep_earliest(choice_.wake_at, stall);
  return refuse(
      unit, {Reason::BudgetUsed,
             fmt::format("the nodes of job {} go together, and wait for enough of the budget", unit.job)});
}

// How many of the shares that are in use, or promised, can be counted on to come back.
std::int64_t Round::returning_shares(const Standing& standing) const {
  const auto& input = task_.input;
  const bool is_moving = input.now < ledger_.line.moved_at + Line::patience;
  const auto is_alike = [&](const std::string& node) {
    return have_same_policies(ledger_.standing(node), standing);
  };
  const auto is_coming = [&](const std::string& node) {
    return !ledger_.standing(node).held && is_alike(node);
  };
  const auto returns = [&](const std::string& node) {
    if (!is_alike(node) || input.refusals.contains(node)) return false;
    if (!ledger_.waiting().contains(node)) return is_moving;
    if (std::ranges::count(task_.spare, node) > 0) return !is_supposed_;
    return has_deadline(ledger_.policies_of(node));
  };
  return std::ranges::count_if(ledger_.held(), returns) + std::ranges::count_if(promises_.nodes, is_coming);
}

std::int64_t Round::refuse(const Unit& unit, const Wait& wait) {
  keep_earliest(choice_.wake_at, wait.until);
  for (const auto& [lane, node] : unit.nodes) {
    if (choice_.refused.emplace(node, wait).second) ++promises_.skipped_in[*lane];
  }
  return 0;
}

}  // namespace refit::gate
