#include "planner/gate/picker.hpp"

#include <algorithm>

#include "planner/gate/losses.hpp"
#include "planner/gate/room.hpp"

namespace refit::gate {
namespace {

// How far down the line one pick looks for a node whose drain would go more easily.
constexpr std::int64_t most_deferred = 256;
// The other nodes are left to the next choice, as each check can take a while.
constexpr std::int64_t most_fit_checks = 16;

// Its eviction would be refused now, or would move the operator.
bool is_better_left_for_last(const planner::Cluster& cluster, const model::Pod& pod) {
  return is_operator_pod(cluster, pod) ||
         std::ranges::any_of(budgets_over(cluster, pod),
                             [](const auto* budget) { return budget->allowed <= 0; });
}

}  // namespace

std::optional<Wait> ReconcileInput::refusal(const model::Node& node) const {
  if (auto unfit = unfit_for_work(node, true)) return unfit;
  if (const auto found = refusals.find(node.name); found != refusals.end()) return found->second;
  const auto known = undrainable.find(node.name);
  if (known == undrainable.end()) return std::nullopt;
  const bool binds = known->second.reason == Reason::IrreplaceablePod ||
                     fit_check_of(ledger, ledger.standing(node.name)) == model::FitCheck::Require;
  return binds ? std::optional(known->second) : std::nullopt;
}

void Picker::reserve(const std::string& node, const Standing& standing) {
  reserved_nodes_.insert(node);
  rules_.reserve(standing);
}

void Picker::skip(const std::string& node, const Lane& lane) {
  if (skipped_.insert(node).second) ++skipped_in_[lane];
}

void Picker::pick(const std::vector<const model::Node*>& in_order, std::int64_t room) {
  Candidates candidates;
  for (std::size_t rank = 0; const auto* node : in_order)
    candidates[{.standing = input_.ledger.standing(node->name)}].insert({.rank = rank++, .node = node->name});
  pick(candidates, {room});
}

std::int64_t Picker::pick(const Candidates& candidates, const Limits& limits) {
  const auto ask = [&](const Lane& lane) {
    auto wait = lane.needs_hold ? rules_.ask(lane.standing) : std::nullopt;
    return wait || !lane.needs_hold ? wait : limits.own_wait(lane);
  };
  std::int64_t taken = 0;
  const auto take = [&](const Lane& lane, const std::string& node) {
    choice_.picked.push_back(node);
    skip(node, lane);
    if (lane.needs_hold) reserve(node, lane.standing);
    limits.on_pick(node, lane);
    ++taken;
  };
  const auto precedence = [&](const Cursor& cursor) {
    const auto& standing = cursor.lane->standing;
    const bool elsewhere = cursor.lane->needs_hold && !rules_.in_last_domain(standing);
    return std::tuple(!standing.held, cursor.next->given_up, elsewhere, *cursor.next);
  };
  std::vector<Cursor> cursors;
  for (const auto& [lane, all] : candidates) {
    if (lane.compartment == limits.compartment && (lane.standing.held || !limits.only_held) &&
        limits.uncounted.value_or(lane.standing.uncounted) == lane.standing.uncounted)
      cursors.push_back({&lane, &all});
  }
  std::vector<std::pair<const Lane*, const Candidate*>> deferred;
  fit_checks_ = 0;
  while (taken < limits.room && std::ssize(deferred) < most_deferred + limits.room) {
    std::erase_if(cursors, [](const Cursor& cursor) { return cursor.next == cursor.all->end(); });
    if (cursors.empty()) break;
    auto& cursor = *std::ranges::min_element(cursors, [&](const Cursor& left, const Cursor& right) {
      return precedence(left) < precedence(right);
    });
    const auto& [lane, candidate] = std::tie(*cursor.lane, *cursor.next);
    if (skipped_.contains(candidate.node)) {
      ++cursor.next;
    } else if (auto wait = ask(lane)) {
      note_queue(cursor, std::move(*wait));
      cursor.next = cursor.all->end();
    } else {
      ++cursor.next;
      const auto turn = lane.needs_hold && removal_ ? turn_of(lane, candidate) : Turn::Now;
      if (turn == Turn::Now) take(lane, candidate.node);
      if (turn == Turn::Last) deferred.emplace_back(&lane, &candidate);
    }
  }
  for (const auto& [lane, candidate] : deferred) {
    if (taken < limits.room && !ask(*lane)) take(*lane, candidate->node);
  }
  return taken;
}

Picker::Turn Picker::turn_of(const Lane& lane, const Candidate& candidate) {
  const auto& cluster = input_.cluster;
  const auto& node = *cluster.nodes.get(candidate.node);
  const auto found = input_.undrainable.find(node.name);
  const auto* known = found == input_.undrainable.end() ? nullptr : &found->second;
  const bool is_known_loss = known != nullptr && known->reason == Reason::IrreplaceablePod;
  if (const auto loss = is_known_loss ? *known : irreplaceable_pod(cluster, input_.ledger, node, *removal_)) {
    choice_.refused.emplace(node.name, *loss);
    if (!is_known_loss) choice_.undrainable.emplace(node.name, *loss);
    return Turn::Never;
  }
  const auto check = fit_check_of(input_.ledger, lane.standing);
  const bool required = check == model::FitCheck::Require;
  const auto pods = named_among(pods_to_move(cluster, node), removal_->only);
  // A held node costs no further share, so it is never put off. But its hold may have moved no pod.
  const bool checks = !pods.empty() && (lane.standing.held ? required : check != model::FitCheck::Ignore);
  const auto turn = checks ? turn_by_fit(node, required, known) : Turn::Now;
  if (turn == Turn::Never || lane.standing.held) return turn == Turn::Never ? turn : Turn::Now;
  const auto is_awkward = [&](const model::Pod* pod) { return is_better_left_for_last(cluster, *pod); };
  return candidate.given_up || std::ranges::any_of(pods, is_awkward) ? Turn::Last : turn;
}

Picker::Turn Picker::turn_by_fit(const model::Node& node, bool required, const Wait* known) {
  if (known == nullptr && fit_checks_++ >= most_fit_checks) {
    // While all have fitted, the rest are taken on trust, and checked when their holds are granted.
    choice_.cut_short = choice_.cut_short || (required && !choice_.undrainable.empty());
    return choice_.cut_short ? Turn::Never : Turn::Last;
  }
  const auto wait = known != nullptr
                        ? *known
                        : lack_of_room(input_.cluster, input_.ledger, node, reserved_nodes_, removal_->only);
  if (!wait) return Turn::Now;
  if (known == nullptr) choice_.undrainable.emplace(node.name, *wait);
  if (required) choice_.refused.emplace(node.name, *wait);
  return required ? Turn::Never : Turn::Last;
}

void Picker::note_queue(const Cursor& cursor, Wait wait) {
  constexpr std::size_t most_named = 10;
  WaitingNodes queue{
      std::move(wait), cursor.lane->standing, {}, cursor.all->size() - skipped_in_[*cursor.lane]};
  for (auto next = cursor.next; next != cursor.all->end() && queue.first_nodes.size() < most_named; ++next) {
    if (!skipped_.contains(next->node)) queue.first_nodes.push_back(next->node);
  }
  choice_.queues.push_back(std::move(queue));
}

}  // namespace refit::gate
