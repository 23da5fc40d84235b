#include "planner/packages/picker.hpp"

#include <algorithm>

namespace refit::packages {
namespace {

constexpr std::size_t most_queues = 20;

}  // namespace

Picker::Picker(const planner::Cluster& cluster, const gate::Ledger& ledger, const Rollouts& all,
               const Rollout& rollout, BatchDecision& decision, Instant now)
    : cluster_(cluster),
      ledger_(ledger),
      all_(all),
      rollout_(rollout),
      decision_(decision),
      admission_(cluster, ledger, now),
      promised_(rollout.compartments.size()),
      time_(std::chrono::floor<std::chrono::seconds>(now)) {
  // Members are numbered by time, so a new one must sort after all that are there, and a node that is
  // picked again must be able to tell.
  for (const auto& [node, pick] : rollout.skyhook->status.batches.members)
    time_ = std::max(time_, pick.time + 1s);
}

void Picker::count_claims() {
  if (std::exchange(claims_counted_, true)) return;
  for (const auto& [name, other] : all_) {
    const auto count = [&, &owner = other](const std::string& node) {
      const auto* report = owner.reports.report(node);
      if (report == nullptr || !report->can_start() || report->failed()) return;
      // The next node's pod would be refused too, so this one keeps its place.
      if (report->trouble.empty() || (report->wait && report->wait->reason == gate::Reason::PodRefused))
        claim(owner, node);
    };
    const auto& members =
        &other == &rollout_ ? decision_.batches.members : other.skyhook->status.batches.members;
    for (const auto& member : members) count(member.first);
    for (const auto& node : other.picking) {
      if (!members.contains(node)) count(node);
    }
  }
}

void Picker::claim(const Rollout& owner, const std::string& node) {
  const auto& report = *owner.reports.report(node);
  if (!report.needs_hold || report.holder()) return;
  claimed_.insert(node);
  admission_.claim(report.standing);
  if (&owner == &rollout_ && !held_by_skyhook(report.standing) && owner.compartments.bounds(report.standing))
    promised_[report.compartment] += 1;
}

std::optional<gate::Wait> Picker::ask(const Lane& lane) const {
  if (!lane.needs_hold) return std::nullopt;
  if (auto wait = admission_.ask(lane.standing)) return wait;
  if (held_by_skyhook(lane.standing)) return std::nullopt;
  return rollout_.budget_wait(ledger_, lane.compartment, lane.standing, promised_[lane.compartment]);
}

std::vector<Picker::Cursor> Picker::cursors(std::size_t compartment, bool only_held) const {
  std::vector<Cursor> all;
  for (const auto& [lane, candidates] : rollout_.reports.lanes()) {
    if (lane.compartment == compartment && (lane.standing.held || !only_held)) {
      all.push_back({&lane, &candidates, candidates.begin()});
    }
  }
  return all;
}

std::int64_t Picker::pick(std::size_t compartment, std::int64_t room, bool only_held) {
  if (room <= 0) return 0;
  count_claims();
  gate::Prospects prospects(cluster_, ledger_, claimed_, decision_,
                            {.options = rollout_.skyhook->spec.drain});
  const auto precedence = [&](const Cursor& cursor) {
    const auto& standing = cursor.lane->standing;
    const bool elsewhere = cursor.lane->needs_hold && !admission_.in_last_domain(standing);
    return std::tuple(!standing.held, cursor.next->given_up, elsewhere, *cursor.next);
  };
  auto lanes = cursors(compartment, only_held);
  std::vector<std::pair<const Lane*, const Candidate*>> deferred;
  std::int64_t taken = 0;
  while (taken < room && deferred.size() < gate::most_deferred + static_cast<std::size_t>(room)) {
    std::erase_if(lanes, [](const Cursor& cursor) { return cursor.next == cursor.candidates->end(); });
    if (lanes.empty()) break;
    auto& cursor = *std::ranges::min_element(
        lanes, [&](const Cursor& left, const Cursor& right) { return precedence(left) < precedence(right); });
    const auto& [lane, candidate] = std::tie(*cursor.lane, *cursor.next);
    if (decision_.batches.members.contains(candidate.node)) {
      ++cursor.next;
    } else if (auto wait = ask(lane)) {
      note_queue(cursor, std::move(*wait));
      cursor.next = cursor.candidates->end();
    } else {
      ++cursor.next;
      const auto found = prospect_of(lane, candidate, prospects);
      if (found == gate::Prospect::Deferred) deferred.emplace_back(&lane, &candidate);
      if (found != gate::Prospect::Good) continue;
      take(candidate.node);
      ++taken;
    }
  }
  for (const auto& [lane, candidate] : deferred) {
    if (taken == room || ask(*lane)) continue;
    take(candidate->node);
    ++taken;
  }
  return taken;
}

gate::Prospect Picker::prospect_of(const Lane& lane, const Candidate& candidate, gate::Prospects& prospects) {
  if (!lane.needs_hold) return gate::Prospect::Good;
  const auto& node = candidate.node;
  const auto known = rollout_.misfits.find(node);
  const auto prospect =
      prospects.of(*cluster_.nodes.get(node), known == rollout_.misfits.end() ? nullptr : &known->second);
  const auto& misfits = decision_.misfits.contains(node) ? decision_.misfits : rollout_.misfits;
  if (prospect == gate::Prospect::Refused && misfits.contains(node))
    note_misfit(lane, node, misfits.at(node));
  const bool goes_last = prospect == gate::Prospect::Good && candidate.given_up && !lane.standing.held;
  return goes_last ? gate::Prospect::Deferred : prospect;
}

void Picker::note_misfit(const Lane& lane, const std::string& node, const gate::Wait& wait) {
  auto& queues = decision_.queues;
  if (queues.size() >= most_queues && queues.back().wait.reason == wait.reason) {
    ++queues.back().nodes;
  } else {
    queues.push_back({wait, lane.standing, {node}, 1});
  }
}

void Picker::take(const std::string& node) {
  admit(node);
  claim(rollout_, node);
}

void Picker::admit(const std::string& node) {
  decision_.batches.members[node] = {time_};
  decision_.picked.push_back(node);
}

void Picker::note_queue(const Cursor& cursor, gate::Wait wait) {
  gate::Queue queue{std::move(wait), cursor.lane->standing, {}, cursor.candidates->size()};
  for (const auto& member : decision_.batches.members) {
    const auto* report = rollout_.reports.report(member.first);
    if (report == nullptr || !report->can_start()) continue;
    if (Lane{report->compartment, report->needs_hold, report->standing} == *cursor.lane) --queue.nodes;
  }
  for (auto next = cursor.next;
       next != cursor.candidates->end() && queue.first_nodes.size() < gate::nodes_named_in_queue; ++next) {
    if (!decision_.batches.members.contains(next->node)) queue.first_nodes.push_back(next->node);
  }
  decision_.queues.push_back(std::move(queue));
}

}  // namespace refit::packages
