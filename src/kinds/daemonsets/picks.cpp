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
  gate::Picker picker(input, rollout.removal(input.cluster), choice);
  gate::Limits limits{.room = INT32_MAX, .at_once = most_picks_at_once};
  gate::Offers candidates;
  gate::Offers without_room;
  for (const auto& [name, report] : rollout.reports) {
    if (!report.is_candidate() || rollout.under_way().contains(name)) continue;
    const auto room = room_for(name);
    if ((room <= 0 && !picker.has_use_without_room()) || input.refusal(*input.cluster.nodes.get(name)))
      continue;
    // An earlier pick stands, so that nodes which go together stay so.
    const std::size_t rank = rollout.picked.contains(name) ? 0 : report.broken ? 1 : 2;
    (room > 0 ? candidates : without_room).emplace_back(name, rank);
    if (room > 0) limits.room = std::min(limits.room, room);
  }
  if (candidates.empty()) {
    candidates = std::move(without_room);
    limits.room = candidates.empty() ? 0 : room_for(candidates.front().first);
  }
  limits.under_way.assign(rollout.under_way().begin(), rollout.under_way().end());
  limits.most = limits.most_ever = limits.room + std::ssize(limits.under_way);
  limits.lags = [&](const std::string& node) {
    const auto report = rollout.reports.find(node);
    return report != rollout.reports.end() && report->second.state == UpgradeState::Required &&
           !candidates.contains(node) && !rollout.under_way().contains(node) &&
           !(report->second.note && report->second.note->is_exclusion());
  };
  picker.pick(candidates, std::move(limits));
}

std::int64_t Picks::room_for(std::string_view node) const {
  return rollout_.room(input_.ledger.standing(node).under_default());
}

std::optional<Note> Picks::explain(const std::string& node, const NodeReport& report) const {
  if (!report.is_candidate()) return report.note;
  if (halt_) return halt_;
  if (std::ranges::count(choice.picked, node) > 0) return Note{Reason::Starting, "the node is next"};
  if (const auto wait = gate::reason_passed_over(input_, choice, *input_.cluster.nodes.get(node)))
    return Note::of(*wait);
  const auto& standing = input_.ledger.standing(node);
  if (const auto wait = room_for(node) > 0 ? rules_.ask(standing) : std::nullopt) return Note::of(*wait);
  return Note{Reason::AwaitingSlot, "other nodes go first"};
}

}  // namespace refit::daemonsets
