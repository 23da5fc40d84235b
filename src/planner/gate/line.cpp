#include "planner/gate/line.hpp"

#include <algorithm>

namespace refit::gate {

std::optional<Wait> ReconcileInput::refusal(const model::Node& node) const {
  if (auto unfit = unfit_for_work(node, true)) return unfit;
  for (const auto* known : {&refusals, &misfits}) {
    if (const auto found = known->find(node.name); found != known->end()) return found->second;
  }
  return std::nullopt;
}

void ObjectPlan::take(Choice chosen, Instant now) {
  choice = std::move(chosen);
  if (choice.cut_short) wake_at = now;
  for (const auto& queue : choice.queues) keep_earliest(wake_at, queue.wait.until);
}

void Line::claim(const std::string& node) {
  claimed_.insert(node);
  admission_.claim(ledger_.standing(node));
}

// Nodes of one standing get one answer, so a closed gate is asked once for each.
bool Line::must_wait(const model::Node& node) {
  const auto& standing = ledger_.standing(node.name);
  auto queue = std::ranges::find(choice_.queues, standing, &Queue::standing);
  if (queue == choice_.queues.end()) {
    auto wait = admission_.ask(standing);
    if (!wait) return false;
    queue = choice_.queues.insert(queue, {std::move(*wait), standing});
  }
  if (++queue->nodes <= nodes_named_in_queue) queue->first_nodes.push_back(node.name);
  return true;
}

Choice Line::choose(std::vector<const model::Node*> candidates, std::int64_t room, bool drains) {
  std::ranges::stable_partition(candidates, [&](const model::Node* node) {
    return admission_.in_last_domain(ledger_.standing(node->name));
  });
  std::ranges::stable_partition(candidates,
                                [&](const model::Node* node) { return ledger_.standing(node->name).held; });
  const auto has_room = [&] { return std::ssize(choice_.picked) < room; };
  const auto take = [&](const model::Node& node) {
    choice_.picked.push_back(node.name);
    claim(node.name);
  };
  Prospects prospects(cluster_, ledger_, claimed_, choice_, removal_);
  std::vector<const model::Node*> deferred;
  for (const auto* node : candidates) {
    if (!has_room() || choice_.cut_short || deferred.size() >= most_deferred + room) break;
    if (must_wait(*node)) continue;
    const auto prospect = drains ? prospects.of(*node) : Prospect::Good;
    if (prospect != Prospect::Refused) choice_.misfits.erase(node->name);
    if (prospect == Prospect::Good) take(*node);
    if (prospect == Prospect::Deferred) deferred.push_back(node);
  }
  for (const auto* node : deferred) {
    if (has_room() && !must_wait(*node)) take(*node);
  }
  return std::move(choice_);
}

}  // namespace refit::gate
