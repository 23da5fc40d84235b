#include "planner/gate/picker.hpp"

#include <algorithm>

#include "planner/gate/gate_pass.hpp"
#include "planner/gate/room.hpp"
#include "planner/gate/round.hpp"

namespace refit::gate {

std::optional<Wait> ReconcileInput::refusal(const model::Node& node) const {
  if (auto unfit = unfit_for_work(node, true)) return unfit;
  if (const auto found = refusals.find(node.name); found != refusals.end()) return found->second;
  const auto known = undrainable.find(node.name);
  if (known == undrainable.end()) return std::nullopt;
  const bool binds = known->second.reason == Reason::IrreplaceablePod ||
                     fit_check_of(ledger, ledger.standing(node.name)) == model::FitCheck::Require;
  return binds ? std::optional(known->second) : std::nullopt;
}

std::optional<Wait> reason_passed_over(const ReconcileInput& input, const Choice& choice,
                                       const model::Node& node) {
  if (auto refusal = input.refusal(node)) return refusal;
  if (const auto refused = choice.refused.find(node.name); refused != choice.refused.end())
    return refused->second;
  const auto queue =
      std::ranges::find(choice.queues, input.ledger.standing(node.name), &WaitingNodes::standing);
  return queue != choice.queues.end() ? std::optional(queue->wait) : std::nullopt;
}

void add_queues(const Ledger& ledger, const planner::ByName<Wait>& waits, std::vector<WaitingNodes>& queues) {
  constexpr std::size_t most_queues = 20;
  const auto first = std::ssize(queues);
  for (const auto& [node, wait] : waits) {
    const bool is_full = queues.size() >= most_queues;
    auto queue =
        std::find_if(queues.begin() + first, queues.end(), [&, &wait = wait](const WaitingNodes& each) {
          return each.wait == wait || (is_full && each.wait.reason == wait.reason);
        });
    if (queue == queues.end()) queue = queues.insert(queue, {wait, ledger.standing(node)});
    if (queue->wait == wait && queue->first_nodes.size() < WaitingNodes::most_named)
      queue->first_nodes.push_back(node);
    ++queue->nodes;
  }
}

void Picker::promise(const std::string& node, const Standing& standing) {
  promises_.nodes.insert(node);
  promises_.rules.promise(standing);
}

void Picker::pick(const Offers& offers, Limits limits) {
  const auto& ledger = input_.ledger;
  Candidates candidates;
  // Neighbours are mostly alike, and so go to the end of one and the same lane.
  auto lane = candidates.end();
  for (const auto& [node, rank] : offers) {
    if (const auto& standing = ledger.standing(node);
        lane == candidates.end() || lane->first.standing != standing)
      lane = candidates.try_emplace({.standing = standing}).first;
    lane->second.insert(
        lane->second.end(),
        {.burden = removal_ ? ledger.line.burden(node) : Burden{}, .rank = rank, .node = std::string(node)});
  }
  limits.lane_of = [&](const std::string& node) {
    return offers.contains(node) ? std::optional(Lane{.standing = ledger.standing(node)}) : std::nullopt;
  };
  pick(candidates, limits);
}

std::int64_t Picker::pick(const Candidates& candidates, const Limits& limits) {
  auto spare = spare_shares(limits);
  Round round({input_, removal_, candidates, limits, spare}, promises_, choice_, limits.room);
  round.pick_all();
  for (const auto& [lane, node] : round.picks()) {
    choice_.picked.push_back(node);
    if (limits.on_pick) limits.on_pick(node, *lane);
  }
  const auto taken = std::ssize(round.picks());
  if (!spare.empty() && !limits.only_held)
    ask_for_shares(candidates, limits, limits.room - taken, std::move(spare));
  return taken;
}

// The work's nodes that could give their shares away, in the order in which they would.
std::vector<std::string> Picker::spare_shares(const Limits& limits) const {
  std::vector<std::tuple<bool, std::int64_t, Duration, std::string>> found;
  for (const auto& node : limits.under_way) {
    const auto refusal = input_.refusals.find(node);
    if (refusal != input_.refusals.end() && model::makes_way(refusal->second.reason))
      found.emplace_back(false, 0, 0s, node);  // It has, and the work has yet to let it go.
    if (refusal != input_.refusals.end() || !input_.ledger.waiting().contains(node) ||
        input_.ledger.joint_domain(input_.ledger.standing(node)) != nullptr)
      continue;
    const auto hold = model::Hold::readable(input_.cluster.nodes.get(node)->annotations);
    if (hold && hold->yields < most_yields)
      found.emplace_back(true, hold->yields, input_.now - hold->since, node);
  }
  std::ranges::sort(found);
  std::vector<std::string> nodes;
  nodes.reserve(found.size());
  for (auto& each : found) nodes.push_back(std::move(std::get<std::string>(each)));
  return nodes;
}

// Finds out what would be picked if all those shares were free, and asks for as many as that takes.
void Picker::ask_for_shares(const Candidates& candidates, const Limits& limits, std::int64_t room,
                            std::vector<std::string> spare) {
  const auto& ledger = input_.ledger;
  const Round::Task task{input_, removal_, candidates, limits, spare};
  auto supposed = promises_;
  Choice unheard;
  Round round(task, supposed, unheard, room);
  round.pick_with_spare_shares();
  keep_earliest(choice_.wake_at, unheard.wake_at);
  choice_.undrainable.merge(unheard.undrainable);

  auto picks = round.picks();
  picks.erase(picks.begin(), picks.begin() + Round(task, promises_, unheard, room).room_for(picks).nodes);
  for (const auto& [lane, node] : picks) {
    // Whichever limit is in the way, a node under the same policies makes room within it.
    auto giver = std::ranges::find_if(spare, [&, &lane = lane](const std::string& each) {
      return ledger.standing(each).policies == lane->standing.policies;
    });
    if (spare.empty()) break;
    if (giver == spare.end()) giver = spare.begin();
    if (ledger.waiting().contains(*giver)) choice_.yielding.push_back(*giver);
    spare.erase(giver);
  }
}

}  // namespace refit::gate
