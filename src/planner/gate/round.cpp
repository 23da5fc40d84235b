#include "planner/gate/round.hpp"

#include <algorithm>
#include <ranges>

#include "planner/gate/losses.hpp"
#include "planner/gate/room.hpp"

namespace refit::gate {
namespace {

// How far down the line one walk looks for a node whose drain would go more easily, or for a job that fits.
constexpr std::int64_t most_deferred = 256;
constexpr std::int64_t most_passed_over = 2048;
// The other nodes are left to the next choice, as each check can take a while.
constexpr std::int64_t most_fit_checks = 16;
// A scheduler with a backlog fills a node within this time. No share is given up for one that it will.
constexpr Duration time_to_refill = 10s;

// Its eviction would be refused now, or would move the operator.
bool is_better_left_for_last(const planner::Cluster& cluster, const model::Pod& pod) {
  return is_operator_pod(cluster, pod) ||
         std::ranges::any_of(budgets_over(cluster, pod),
                             [](const auto* budget) { return budget->allowed <= 0; });
}

}  // namespace

Round::Round(const Task& task, Promises& promises, Choice& choice, std::int64_t room)
    : task_(task), promises_(promises), choice_(choice), room_(room) {
  const auto& limits = task.limits;
  for (const auto& [lane, all] : task.candidates) {
    if (lane.compartment == limits.compartment && (lane.standing.held || !limits.only_held) &&
        limits.uncounted.value_or(lane.standing.uncounted) == lane.standing.uncounted)
      cursors_.push_back({&lane, &all});
  }
}

void Round::pick_all() {
  walk(false);
  if (!saves_room_) walk(true);
  refuse_rest_of_large_domains();
}

void Round::pick_with_spare_shares() {
  is_supposed_ = true;
  for (const auto& node : task_.spare) {
    const auto& standing = ledger_.standing(node);
    std::ignore = promises_.rules.take_back(standing);
    more_held_ -= standing.held ? 1 : 0;
    ++room_;
  }
  walk(false);
}

// Takes the nodes that have something to wait for, or the others.
void Round::walk(bool waiting) {
  std::vector<Unit> deferred;
  std::vector<Unit> oversized;
  const auto reach = std::ssize(seen_) + most_passed_over + room_;
  while (goes_on() && std::ssize(deferred) < most_deferred + room_ && std::ssize(seen_) < reach) {
    auto* cursor = next_cursor(waiting);
    if (cursor == nullptr) break;
    const auto& [lane, candidate] = std::tie(*cursor->lane, *cursor->next);
    if (promises_.skipped.contains(candidate.node) || seen_.contains(candidate.node)) {
      ++cursor->next;
    } else if (auto wait = ask(promises_.rules, lane, 0)) {
      note_queue(*cursor, std::move(*wait));
      cursor->next = cursor->all->end();
    } else {
      ++cursor->next;
      auto unit = unit_of(lane, candidate);
      for (const auto& each : unit.nodes) seen_.insert(each.node);
      const auto share = share_of(unit);
      const auto turn = share > 0 ? turn_of(unit, candidate, waiting) : Turn::Never;
      if (turn == Turn::Never) continue;
      if (turn == Turn::Now && !unit.is_oversized) {
        take(unit, share);
      } else if (!is_supposed_ || !unit.job.empty()) {
        (unit.is_oversized ? oversized : deferred).push_back(std::move(unit));
      }
    }
  }
  std::ranges::stable_sort(oversized, {}, [](const Unit& unit) { return unit.nodes.size(); });
  std::ranges::move(oversized, std::back_inserter(deferred));
  for (auto& unit : deferred) {
    if (goes_on()) take(unit, share_of(unit));
  }
}

Round::Cursor* Round::next_cursor(bool waiting) {
  const auto precedence = [&](const Cursor& cursor) {
    const auto& standing = cursor.lane->standing;
    const bool elsewhere = cursor.lane->needs_hold && !promises_.rules.in_last_domain(standing);
    return std::tuple(!standing.held, cursor.next->given_up, elsewhere, cursor.next->order());
  };
  Cursor* first = nullptr;
  for (auto& cursor : cursors_) {
    // A held node costs no further share, so it is never put off.
    if (cursor.next == cursor.all->end() ||
        (cursor.next->burden.waits && !waiting && !cursor.lane->standing.held))
      continue;
    if (first == nullptr || precedence(cursor) < precedence(*first)) first = &cursor;
  }
  return first;
}

std::optional<Wait> Round::ask(const FleetRules& rules, const Lane& lane, std::int64_t more) const {
  if (!lane.needs_hold) return std::nullopt;
  auto wait = rules.ask(lane.standing);
  return wait || !task_.limits.own_wait ? wait : task_.limits.own_wait(lane, more_held_ + more);
}

Round::Room Round::room_for(const std::vector<Pick>& nodes, std::int64_t own_room) const {
  auto rules = promises_.rules;
  Room room;
  std::int64_t more = 0;
  for (const auto& [lane, node] : nodes) {
    if (room.nodes >= own_room) break;
    room.wait = ask(rules, *lane, more);
    if (room.wait) break;
    rules.promise(lane->standing);
    more += task_.limits.takes_own_share(*lane) ? 1 : 0;
    ++room.nodes;
  }
  return room;
}

void Round::take(const Unit& unit, std::int64_t count) {
  for (const auto& pick : unit.nodes | std::views::take(count)) {
    const auto& lane = *pick.lane;
    picks_.push_back(pick);
    promises_.skip(pick.node, lane);
    --room_;
    returning_.clear();
    if (!lane.needs_hold) continue;
    promises_.nodes.insert(pick.node);
    promises_.rules.promise(lane.standing);
    more_held_ += task_.limits.takes_own_share(lane) ? 1 : 0;
  }
}

// A job goes on without the nodes that are refused. A domain does not.
Round::Turn Round::turn_of(Unit& unit, const Candidate& first, bool waiting) {
  if (!unit.nodes.front().lane->needs_hold || !task_.removal) return Turn::Now;
  if (const auto* place = is_supposed_ ? ledger_.line.find(first.node) : nullptr; place != nullptr) {
    const auto settled = place->free_since.value_or(task_.input.now) + time_to_refill;
    if (task_.input.now < settled) keep_earliest(choice_.wake_at, settled);
    if (task_.input.now < settled) return Turn::Never;
  }
  auto worst = first.given_up && !unit.nodes.front().lane->standing.held ? Turn::Last : Turn::Now;
  std::vector<Pick> kept;
  for (const auto& pick : unit.nodes) {
    const auto turn = turn_of(pick);
    if (turn == Turn::Never && unit.domain != nullptr) {
      refuse(unit, {Reason::AwaitingPeers, fmt::format("node {}, of the same domain {}, cannot be drained",
                                                       pick.node, unit.domain->domain)});
      return Turn::Never;
    }
    if (turn == Turn::Never) continue;
    const bool peer_waits = !waiting && pick.node != first.node && ledger_.line.burden(pick.node).waits;
    worst = std::max(worst, peer_waits ? Turn::Last : turn);
    kept.push_back(pick);
  }
  unit.nodes = std::move(kept);
  return unit.nodes.empty() ? Turn::Never : worst;
}

Round::Turn Round::turn_of(const Pick& pick) {
  const auto& [input, removal, standing] = std::tie(task_.input, *task_.removal, pick.lane->standing);
  const auto& node = *cluster_.nodes.get(pick.node);
  const auto found = input.undrainable.find(node.name);
  const auto* known = found == input.undrainable.end() ? nullptr : &found->second;
  const bool is_known_loss = known != nullptr && known->reason == Reason::IrreplaceablePod;
  if (const auto loss = is_known_loss ? *known : irreplaceable_pod(cluster_, ledger_, node, removal)) {
    choice_.refused.emplace(node.name, *loss);
    if (!is_known_loss) choice_.undrainable.emplace(node.name, *loss);
    return Turn::Never;
  }
  const auto check = fit_check_of(ledger_, standing);
  const bool required = check == model::FitCheck::Require;
  const auto pods = named_among(pods_to_move(cluster_, node), removal.only);
  // A held node is never put off, but its hold may have moved no pod.
  const bool checks = !pods.empty() && (standing.held ? required : check != model::FitCheck::Ignore);
  const auto turn = checks ? turn_by_fit(node, required, known) : Turn::Now;
  if (turn == Turn::Never || standing.held) return turn == Turn::Never ? turn : Turn::Now;
  const auto is_awkward = [&](const model::Pod* pod) { return is_better_left_for_last(cluster_, *pod); };
  return std::ranges::any_of(pods, is_awkward) ? Turn::Last : turn;
}

Round::Turn Round::turn_by_fit(const model::Node& node, bool required, const Wait* known) {
  if (known == nullptr && fit_checks_++ >= most_fit_checks) {
    // While all have fitted, the rest are taken on trust, and checked when their holds are granted.
    choice_.cut_short = choice_.cut_short || (required && !choice_.undrainable.empty());
    return choice_.cut_short ? Turn::Never : Turn::Last;
  }
  const auto wait =
      known != nullptr ? *known : lack_of_room(cluster_, ledger_, node, promises_.nodes, task_.removal->only);
  if (!wait) return Turn::Now;
  if (known == nullptr) choice_.undrainable.emplace(node.name, *wait);
  if (required) choice_.refused.emplace(node.name, *wait);
  return required ? Turn::Never : Turn::Last;
}

void Round::note_queue(const Cursor& cursor, Wait wait) {
  WaitingNodes queue{
      std::move(wait), cursor.lane->standing, {}, cursor.all->size() - promises_.skipped_in[*cursor.lane]};
  for (auto next = cursor.next;
       next != cursor.all->end() && queue.first_nodes.size() < WaitingNodes::most_named; ++next) {
    if (!promises_.skipped.contains(next->node) && !choice_.refused.contains(next->node))
      queue.first_nodes.push_back(next->node);
  }
  choice_.queues.push_back(std::move(queue));
}

}  // namespace refit::gate
