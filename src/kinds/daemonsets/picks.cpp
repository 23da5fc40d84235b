#include "kinds/daemonsets/picks.hpp"

#include <algorithm>

namespace refit::daemonsets {
namespace {

// Keeps one pass short, whatever the limit is.
constexpr std::int64_t most_picks_at_once = 64;

}  // namespace

Picks::Picks(const gate::ReconcileInput& input, const Rollout& rollout)
    : input_(input),
      rollout_(rollout),
      halt_(rollout.halt()),
      rules_(input.cluster, input.ledger, input.now) {
  if (halt_) return;
  auto room = most_picks_at_once;
  std::vector<const model::Node*> candidates;
  for (const bool broken : {true, false}) {
    for (const auto& [name, report] : rollout.reports) {
      if (!report.is_candidate() || report.broken != broken || rollout.under_way().contains(name)) continue;
      const auto* node = input.cluster.nodes.get(name);
      const auto its_room = room_for(name);
      if (its_room <= 0 || input.refusal(*node)) continue;
      candidates.push_back(node);
      room = std::min(room, its_room);
    }
  }
  gate::Picker(input, rollout.removal(input.cluster), choice).pick(candidates, room);
}

std::int64_t Picks::room_for(const std::string& node) const {
  return rollout_.room(input_.ledger.standing(node).under_default());
}

std::optional<Note> Picks::explain(const std::string& node, const NodeReport& report) const {
  if (!report.is_candidate()) return report.note;
  if (halt_) return halt_;
  if (std::ranges::count(choice.picked, node) > 0) return Note{Reason::Starting, "the node is next"};
  if (const auto refusal = input_.refusal(*input_.cluster.nodes.get(node))) return Note::of(*refusal);
  if (const auto refused = choice.refused.find(node); refused != choice.refused.end())
    return Note::of(refused->second);
  const auto& standing = input_.ledger.standing(node);
  const auto queue = std::ranges::find(choice.queues, standing, &gate::WaitingNodes::standing);
  if (queue != choice.queues.end()) return Note::of(queue->wait);
  if (const auto wait = room_for(node) > 0 ? rules_.ask(standing) : std::nullopt) return Note::of(*wait);
  return Note{Reason::AwaitingSlot, "other nodes go first"};
}

}  // namespace refit::daemonsets
