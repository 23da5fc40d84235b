// Which member of an interrupt group goes on with a node, and for how long one that stalls is waited for.

#include <algorithm>
#include <ranges>

#include "kinds/packages/interrupt_group.hpp"

namespace refit::packages {
namespace {

// Long enough for a step to be tried again a few times, or for a member's last batch to end.
constexpr Duration group_patience = 5min;

// Only its interrupt is left to begin, and it has had the turn.
bool is_configured(const SkyhookPass& work) {
  const auto due = work.progress.runnable();
  const auto is_at_interrupt = [&](const Package* package) {
    return work.progress.next_stage(*package) == Stage::Interrupt;
  };
  return work.gate.is_part_way(work.rollout.id) && !due.empty() &&
         std::ranges::all_of(due, is_at_interrupt) && work.interrupter() == nullptr &&
         work.visit == nullptr && !work.has_working_step() && !work.awaits_lost_interrupt;
}

// Why it would not get on even if it led, or nothing.
std::string_view handicap_of(const SkyhookPass& work) {
  if (work.skyhook.paused()) return "is paused";
  if (!work.skyhook.problem.empty()) return "is invalid";
  if (work.halted()) return "is halted";
  if (work.failed()) return "is failing";
  // The taints of a node that is down keep every member off it alike.
  const bool is_tainted = work.blocking_taint() != nullptr && !work.unfit();
  return is_tainted || !work.progress.has_runnable() ? "is blocked" : "";
}

struct Member {
  SkyhookPass* work;
  bool able = work->can_start();
  bool part_way = work->gate.is_part_way(work->skyhook.holder_id());
  bool configured = is_configured(*work);
  std::string_view stall = handicap_of(*work);
  std::optional<Instant> since = work->stored_record.stalled_since;

  [[nodiscard]] bool passed_over() const { return since && work->pass.reached(*since + group_patience); }
  [[nodiscard]] bool has_turn() const {
    return work->holder() && work->gate.holders().front() == work->skyhook.holder_id();
  }
  [[nodiscard]] model::InterruptType strength() const {
    std::optional<model::Interrupt> merged;
    for (const auto* package : work->progress.runnable())
      merge_interrupt(merged, work->progress.interrupt_owed(*package));
    return merged.value_or(model::Interrupt{}).type;
  }
};

void store_stall(SkyhookPass& work, std::optional<Instant> since) {
  work.progress.record.stalled_since = since;
  if (since == work.stored_record.stalled_since || (work.stored_state && work.skyhook.problem.empty()))
    return;
  // No progress is stored for such a one.
  auto record = work.stored_record;
  record.stalled_since = since;
  work.pass.node.annotations[work.rollout.record_key] = record.text();
}

// The members of one group that have work on the node and wait for nobody else, in the Skyhooks' order.
class GroupTurns {
 public:
  explicit GroupTurns(const std::vector<SkyhookPass*>& works)
      : now_(std::chrono::floor<std::chrono::seconds>(works.front()->pass.now)) {
    const bool reboots = std::ranges::any_of(works, &SkyhookPass::rebooting);
    for (auto* work : works) {
      work->group.fellow_reboots = reboots && work->holder();
      members_.push_back({work});
    }
  }

  void decide() {
    for (auto& member : members_) time_handicap(member);
    auto* leader = first_in_line();
    if (leader == nullptr) leader = &next_to_try_again();
    if (leader->stall.empty() && keeps_one_waiting(*leader)) leader->stall = delay_of(*leader);
    if (!leader->stall.empty() && !leader->since) leader->since = now_;

    auto& leading = leader->work->group;
    leading.leads = true;
    leading.may_interrupt = leader->configured;
    for (auto& member : members_) {
      if (member.stall.empty() && (&member == leader || !member.passed_over())) member.since.reset();
      store_stall(*member.work, member.since);
    }
    for (auto& member : members_) {
      if (&member == leader) continue;
      if (member.configured && member.able) leading.sharers.push_back(member.work);
      member.work->behind = leader->work->skyhook.name;
      member.work->group.wait = wait_for(*leader, member);
    }
  }

 private:
  [[nodiscard]] bool keeps_one_waiting(const Member& member) const {
    return std::ranges::any_of(members_, [&](const Member& other) {
      return &other != &member && other.able && (other.part_way || other.passed_over());
    });
  }

  // One that was passed over stays so until the others are through, since a delay shows only while it leads.
  void time_handicap(Member& member) {
    if (!member.stall.empty() && !member.since) member.since = now_;
    if (member.stall.empty() && member.passed_over() && !keeps_one_waiting(member)) member.since.reset();
  }

  [[nodiscard]] static std::string_view delay_of(const Member& leader) {
    const auto& work = *leader.work;
    if (!work.admitted()) return "has yet to pick the node";
    if (!work.holder()) return work.progress.needs_hold() ? "has yet to join the hold" : "";
    return leader.has_turn() && work.gate.hold()->waiting ? "waits at the gate" : "";
  }

  // Null if all have been passed over.
  [[nodiscard]] Member* first_in_line() {
    const bool has_begun = std::ranges::any_of(members_, &Member::part_way);
    auto awaited = members_ | std::views::filter([&](const Member& member) {
                     // The taint may be one that goes only when the others are complete.
                     return !member.passed_over() && !(has_begun && !member.work->holder() &&
                                                       member.work->blocking_taint() != nullptr);
                   });
    const auto first = std::ranges::min_element(awaited, {}, [](const Member& member) {
      const bool is_ready = member.configured && member.able;
      return is_ready ? std::tuple(true, -static_cast<int>(member.strength()), false)
                      : std::tuple(false, member.has_turn() ? 0 : 1, !member.work->holder());
    });
    return first == awaited.end() ? nullptr : &*first;
  }

  // They take it in turns, so that one that has been mended is not kept waiting by one that has not.
  [[nodiscard]] Member& next_to_try_again() {
    auto& next = *std::ranges::min_element(
        members_, {}, [](const Member& member) { return std::pair(!member.able, member.since); });
    if (std::ranges::count(members_, true, &Member::able) > 1) next.since = now_;
    return next;
  }

  [[nodiscard]] static std::optional<gate::Wait> wait_for(const Member& leader, const Member& member) {
    const auto& skyhook = leader.work->skyhook;
    const auto who =
        fmt::format("{} of interrupt group {}", skyhook.holder_id().text(), skyhook.interrupt_group);
    if (leader.since && !leader.passed_over() && member.able) {
      const auto until = *leader.since + group_patience;
      return gate::Wait{
          gate::Reason::AwaitingGroup,
          fmt::format("{} {}, and is waited for until {}", who, leader.stall, format_time(until)), until};
    }
    if (member.passed_over())
      return gate::Wait{gate::Reason::AwaitingGroup,
                        fmt::format("it was passed over, so {} goes first", who)};
    if (!member.work->holder()) return std::nullopt;
    const bool interrupts = leader.configured || leader.work->interrupter() != nullptr;
    return gate::Wait{gate::Reason::AwaitingGroup,
                      who + (interrupts ? " runs the interrupt" : " runs its stages first")};
  }

  Instant now_;
  std::vector<Member> members_;
};

}  // namespace

void line_up_groups(std::deque<SkyhookPass>& works) {
  std::map<std::string_view, std::vector<SkyhookPass*>> groups;
  for (auto& work : works) {
    const auto& skyhook = work.skyhook;
    if (!skyhook.interrupt_group.empty() && work.behind.empty() && !work.leaving() && !skyhook.disabled() &&
        !work.complete()) {
      groups[skyhook.interrupt_group].push_back(&work);
    } else {
      store_stall(work, std::nullopt);
    }
  }
  for (const auto& [name, members] : groups) {
    if (members.size() > 1) {
      GroupTurns(members).decide();
    } else {
      members.front()->group.leads = true;
      store_stall(*members.front(), std::nullopt);
    }
  }
}

}  // namespace refit::packages
