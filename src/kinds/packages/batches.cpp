#include "kinds/packages/batches.hpp"

#include <algorithm>

namespace refit::packages {
namespace {

// One compartment's members, once those that leave have left.
struct Members {
  std::int64_t active = 0;
  std::int64_t failed = 0;
  std::int64_t dormant = 0;     // Of the failed.
  std::int64_t failed_new = 0;  // Of the failed: new nodes, which use none of the budget.
  std::int64_t retrying = 0;    // Of the active: those with a failed attempt, and more to come.
  std::int64_t left = 0;
  std::int64_t done_new = 0;  // New nodes that have left, and are no batch's success.
  bool awaiting_retirement = false;

  void add(const NodeReport& report) {
    if (report.failed()) {
      failed += 1;
      failed_new += report.is_new ? 1 : 0;
    } else if (!report.is_new) {
      active += 1;
      retrying += report.failing.empty() ? 0 : 1;
    }
  }
};

std::int64_t progress_percent(const BatchState& state, std::int64_t nodes) {
  return nodes == 0 ? 0 : (state.completed_nodes + state.failed_nodes) * 100 / nodes;
}

bool leaves_batch(const NodeReport& report) {
  if (report.done()) return true;
  if (report.holder() || report.ignored) return false;
  if (report.wait &&
      (report.wait->reason == gate::Reason::DrainGivenUp || model::makes_way(report.wait->reason)))
    return true;
  const bool refused = !report.can_start() || (report.wait && model::is_undrainable(report.wait->reason));
  return refused && !report.started && !report.failed() && !report.unsettled.empty();
}

std::vector<Members> retire_members(const Rollout& rollout, Batches& batches) {
  // A removal shifts the numbers of the others, so it waits until each has stored its own.
  const bool all_numbered = std::ranges::all_of(batches.members, [&](const auto& member) {
    const auto* report = rollout.reports.report(member.first);
    return report == nullptr || report->numbered;
  });
  std::vector<Members> counts(rollout.compartments.size());
  batches.order_offset += static_cast<std::int64_t>(std::erase_if(batches.members, [&](const auto& member) {
    const auto* report = rollout.reports.report(member.first);
    if (report == nullptr) return all_numbered;
    auto& count = counts[report->compartment];
    if (leaves_batch(*report)) {
      count.left += report->is_new ? 0 : 1;
      count.done_new += report->is_new && report->done() && all_numbered ? 1 : 0;
      count.awaiting_retirement = !all_numbered;
      return all_numbered;
    }
    if (report->eligibility == Eligibility::Sidelined) return false;
    count.add(*report);
    count.dormant += report->outcome == Outcome::AwaitsRetry ? 1 : 0;
    return false;
  }));
  return counts;
}

void judge(const Strategy& strategy, BatchState& state, std::int64_t done, std::int64_t failed,
           std::int64_t nodes, std::int64_t limit) {
  const auto failures = failed - state.failed_nodes;
  // After a reset in mid-batch, nodes that finished long ago would otherwise count toward its size.
  const auto successes = std::clamp(next_batch_size(strategy, state, nodes, limit) - failures,
                                    std::int64_t{0}, done - state.completed_nodes);
  state.completed_nodes = done;
  state.failed_nodes = failed;
  state.last_batch_size = successes + failures;
  state.last_batch_failed = successes * 100 / state.last_batch_size < strategy.batch_threshold;
  state.consecutive_failures = state.last_batch_failed ? state.consecutive_failures + 1 : 0;
  if (state.last_batch_failed && strategy.failure_threshold &&
      state.consecutive_failures >= *strategy.failure_threshold &&
      progress_percent(state, nodes) < strategy.safety_limit) {
    state.should_stop = true;
  }
  state.current_batch += 1;
}

// Makes members of the nodes that the gate's picker chooses, within the compartments' budgets.
class BatchPicker {
 public:
  BatchPicker(const gate::ReconcileInput& input, const Rollouts& all, const Rollout& rollout,
              BatchDecision& decision)
      : ledger_(input.ledger),
        all_(all),
        rollout_(rollout),
        decision_(decision),
        picker_(input, gate::Removal{.options = rollout.skyhook->spec.drain}, decision),
        time_(std::chrono::floor<std::chrono::seconds>(input.now)) {
    // Members are numbered by time, so a new one must sort after all that are there, and a node that is
    // picked again must be able to tell.
    for (const auto& [node, pick] : rollout.skyhook->status.batches.members)
      time_ = std::max(time_, pick.time + 1s);
  }

  void add_member(const std::string& node) { decision_.batches.members[node] = {time_}; }

  // Returns how many. The caller gives the limits that follow from the batch.
  std::int64_t pick(gate::Limits limits) {
    if (limits.room <= 0 && !picker_.has_use_without_room()) return 0;
    const auto compartment = limits.compartment;
    const auto& reports = rollout_.reports;
    if (promised_.empty()) count_promises();
    const auto has_limit_of_policy = [](const auto& lane) { return lane.first.standing.limited; };
    if (rollout_.compartments.states_limit() || std::ranges::none_of(reports.lanes(), has_limit_of_policy)) {
      for (auto* most : {&limits.most, &limits.most_ever})
        *most = std::min(*most, rollout_.compartments.most_held(compartment));
    }
    limits.own_wait = [&](const gate::Lane& lane, std::int64_t more) {
      return held_by_skyhook(lane.standing)
                 ? std::nullopt
                 : rollout_.budget_wait(ledger_, compartment, lane.standing, promised_[compartment] + more);
    };
    limits.takes_own_share = [this](const gate::Lane& lane) { return takes_share(lane); };
    limits.on_pick = [&](const std::string& node, const gate::Lane& lane) {
      add_member(node);
      promise(lane);
    };
    limits.lane_of = [&](const std::string& node) {
      const auto* report = reports.report(node);
      return report != nullptr && report->can_start() ? std::optional(report->lane()) : std::nullopt;
    };
    limits.lags = [&](const std::string& node) {
      const auto* report = reports.report(node);
      return report != nullptr && report->needs_hold && report->eligibility == Eligibility::NotNow &&
             !report->holder();
    };
    for (const auto& node : ledger_.waiting()) {
      const auto* report = reports.report(node);
      // Its report says that it has made way before that is stored.
      if (report != nullptr && report->compartment == compartment &&
          (report->holder() || (report->wait && model::makes_way(report->wait->reason))))
        limits.under_way.push_back(node);
    }
    for (const auto& node : reports.holders()) {
      const auto& report = *reports.report(node);
      if (report.compartment == compartment && report.wait &&
          report.wait->reason == gate::Reason::AwaitingPeers && !ledger_.waiting().contains(node))
        limits.under_way.push_back(node);
    }
    return picker_.pick(reports.lanes(), limits);
  }

 private:
  [[nodiscard]] bool takes_share(const gate::Lane& lane) const {
    return lane.needs_hold && !held_by_skyhook(lane.standing) && rollout_.compartments.bounds(lane.standing);
  }
  void promise(const gate::Lane& lane) { promised_[lane.compartment] += takes_share(lane) ? 1 : 0; }

  // The nodes that are picked and not yet held, for this rollout and for the others.
  void count_promises() {
    promised_.resize(rollout_.compartments.size());
    for (const auto& [name, other] : all_) {
      if (&other != &rollout_ && other.reports.counts().needing_hold == 0) continue;
      const auto& members =
          &other == &rollout_ ? decision_.batches.members : other.skyhook->status.batches.members;
      for (const auto& member : members) count_promise(other, member.first);
      for (const auto& node : other.picking) {
        if (!members.contains(node)) count_promise(other, node);
      }
    }
  }

  void count_promise(const Rollout& owner, const std::string& node) {
    const auto* report = owner.reports.report(node);
    if (report == nullptr || !report->can_start()) return;
    if (&owner == &rollout_) picker_.skip(node, report->lane());
    // The next node's pod would be refused too, so such a one keeps its place.
    const bool is_refused = report->wait && report->wait->reason == gate::Reason::PodRefused;
    if (!report->needs_hold || report->holder() || report->failed() ||
        (!report->trouble_reason.empty() && !is_refused))
      return;
    picker_.promise(node, report->standing);
    if (&owner == &rollout_) promise(report->lane());
  }

  const gate::Ledger& ledger_;
  const Rollouts& all_;
  const Rollout& rollout_;
  BatchDecision& decision_;
  gate::Picker picker_;
  Instant time_;
  std::vector<std::int64_t> promised_;  // By compartment. Empty until there is room for a pick.
};

// One compartment's turn in a decision.
class CompartmentBatches {
 public:
  CompartmentBatches(const Rollout& rollout, std::size_t index, Members members, BatchDecision& decision)
      : rollout_(rollout),
        index_(index),
        members_(members),
        decision_(decision),
        strategy_(rollout.compartments.strategy(index)),
        nodes_(rollout.compartments.nodes(index)),
        limit_(rollout.compartments.limit(index)),
        done_(rollout.reports.done_in(index)) {}

  void judge_if_over(BatchState& state) {
    // After a reset, an old failure would halt the compartment again before its node could try.
    const auto untried = std::clamp(members_.failed - state.failed_nodes, std::int64_t{0}, members_.dormant);
    members_.failed -= untried;
    members_.active += untried;
    state.completed_nodes = std::min(state.completed_nodes + members_.done_new, done_);
    state.failed_nodes = std::min(state.failed_nodes, members_.failed);
    const bool ended = members_.left > 0 || members_.failed > state.failed_nodes;
    const bool has_outcome = done_ + members_.failed > state.completed_nodes + state.failed_nodes;
    const bool last = rollout_.reports.counts().done == rollout_.compartments.selected();
    if (members_.active > 0 || members_.awaiting_retirement || !ended || !has_outcome || last) return;
    judge(*strategy_, state, done_, members_.failed, nodes_, limit_);
    decision_.judged = true;
  }

  // `state` is null for a compartment with no strategy, whose budget slides: a node starts as one finishes.
  void pick(BatchPicker& picker, BatchState* state, bool status_is_due) {
    if (members_.awaiting_retirement || done_ == nodes_) return;
    // They serve nothing yet, so only a stop holds them back.
    if (!(state != nullptr && state->should_stop) && has_new_nodes())
      picker.pick({.room = nodes_, .compartment = index_, .uncounted = true});
    if (halted(state)) return;
    const auto free = limit_ - members_.active - members_.failed + members_.failed_new;
    if (state == nullptr) {
      // A node that is held anyway may always start. The others wait for a node that may be about to fail,
      // and for a change of configuration, which is taken only once no node uses the old. And since a pick
      // rewrites the status, while others work they wait for its next write.
      const bool waits =
          members_.retrying > 0 || rollout_.config_pending() || (members_.active > 0 && !status_is_due);
      picker.pick(
          {.room = free, .most = limit_, .compartment = index_, .only_held = waits, .uncounted = false});
      return;
    }
    if (members_.active > 0 && state->last_batch_failed) return;
    auto next = *state;
    if (members_.active == 0) next.completed_nodes = done_;
    const auto taken =
        members_.active + (done_ - next.completed_nodes) + (members_.failed - next.failed_nodes);
    const auto size = next_batch_size(*strategy_, next, nodes_, limit_);
    const gate::Limits limits{.room = std::min(free, size - taken),
                              .most = size,
                              .most_ever = limit_,
                              .compartment = index_,
                              .uncounted = false};
    if (picker.pick(limits) > 0) *state = next;
  }

 private:
  [[nodiscard]] bool has_new_nodes() const {
    return std::ranges::any_of(rollout_.reports.lanes(),
                               [](const auto& lane) { return lane.first.standing.uncounted; });
  }

  bool halted(const BatchState* state) {
    const auto subject =
        rollout_.policy ? "Compartment " + rollout_.compartments.name(index_) : "The rollout";
    if (state != nullptr && state->should_stop) {
      decision_.halts.emplace(index_,
                              fmt::format("{} has stopped after {} failed batches: mend the cause, then run "
                                          "kubectl refit deployment-policy reset {}",
                                          subject, state->consecutive_failures, rollout_.skyhook->name));
      return true;
    }
    if (members_.failed == 0 || (strategy_ && strategy_->failure_threshold)) return false;
    if (state != nullptr && !state->last_batch_failed && members_.failed == state->failed_nodes) return false;
    if (done_ + members_.failed + members_.active < nodes_) {
      decision_.halts.emplace(index_, fmt::format("{} starts no more nodes while {} {} erroring", subject,
                                                  members_.failed, members_.failed == 1 ? "is" : "are"));
    }
    return true;
  }

  const Rollout& rollout_;
  std::size_t index_;
  Members members_;
  BatchDecision& decision_;
  std::optional<Strategy> strategy_;
  std::int64_t nodes_;
  std::int64_t limit_;
  std::int64_t done_;
};

}  // namespace

std::int64_t next_batch_size(const Strategy& strategy, const BatchState& state, std::int64_t nodes,
                             std::int64_t limit) {
  const auto last = std::min(state.last_batch_size, limit);
  const bool slow = state.last_batch_failed && progress_percent(state, nodes) < strategy.safety_limit;
  auto size = strategy.initial_batch;
  if (last > 0 && strategy.growth == Growth::Linear) {
    size = slow ? last - strategy.delta : last + std::min(strategy.delta, nodes);
  } else if (last > 0 && strategy.growth == Growth::Exponential) {
    size = slow ? last / strategy.growth_factor : last * std::min(strategy.growth_factor, nodes);
  }
  return std::max<std::int64_t>(1,
                                std::min({size, limit, nodes - state.completed_nodes - state.failed_nodes}));
}

BatchDecision decide_batches(const gate::ReconcileInput& input, const Rollouts& all, const Rollout& rollout,
                             Batches stored, bool may_pick) {
  BatchDecision decision{{}, std::move(stored)};
  auto members = retire_members(rollout, decision.batches);
  BatchPicker picker(input, all, rollout, decision);

  // A holder goes on working whether or not it is a member, as after a takeover or a reset, so it counts as
  // one.
  for (const auto& node : rollout.reports.holders()) {
    if (decision.batches.members.contains(node)) continue;
    const auto& report = *rollout.reports.report(node);
    picker.add_member(node);
    decision.picked.push_back(node);
    members[report.compartment].add(report);
  }

  auto old_states = std::exchange(decision.batches.states, {});
  for (std::size_t index = 0; index < members.size(); ++index) {
    CompartmentBatches batches(rollout, index, members[index], decision);
    BatchState* state = nullptr;
    if (rollout.compartments.strategy(index)) {
      const auto& name = rollout.compartments.name(index);
      state = &(decision.batches.states[name] = old_states[name]);
      batches.judge_if_over(*state);
    }
    if (may_pick) batches.pick(picker, state, input.now >= input.status_due);
  }
  gate::add_queues(input.ledger, decision.refused, decision.queues);
  return decision;
}

}  // namespace refit::packages
