#include "planner/gate/reserve.hpp"

#include <algorithm>

#include "model/neighbours.hpp"
#include "planner/gate/control_plane.hpp"
#include "planner/gate/fleet_rules.hpp"

namespace refit::gate {
namespace {

// How long a node that has fallen idle is left for a pick to find.
constexpr Duration time_to_start = 1min;
// How long one that has been picked may take to get its hold, as while an image is pulled.
constexpr Duration time_to_validate = 20min;
// So many times as many idle nodes as are being worked on may stay closed. One that is reopened may get a
// job that has just been evicted, which then restarts again.
constexpr std::int64_t rounds_ahead = 4;

class ReservePlanner {
 public:
  ReservePlanner(const planner::Cluster& cluster, const Ledger& ledger, Instant now)
      : cluster_(cluster), ledger_(ledger), line_(ledger.line), now_(now), rules_(cluster, ledger, now) {
    for (const auto& usage : ledger.usages())
      room_.push_back(usage.policy->reserve ? usage.policy->reserve->ceiling(usage.selected) : INT32_MAX);
  }

  ReservePlan plan(bool was_stalled) && {
    // The busy have first call, so a node that yields to an idle one takes its place in the reserve.
    std::vector<std::pair<Instant, std::string_view>> idle;
    for (const auto& node : ledger_.reserved()) {
      const auto* place = line_.find(node);
      if (place != nullptr && place->jobless_since) {
        idle.emplace_back(*place->jobless_since, node);
      } else if (!can_start_soon(node) || !has_room(node) || is_stuck(place)) {
        plan_.to_reopen.insert(node);
      } else {
        count(node);
      }
    }
    std::ranges::sort(idle);
    keep_or_reopen(idle);
    // Those that are reopened count until they have been.
    if (!was_stalled && !plan_.is_stalled && plan_.to_reopen.empty()) fill();
    return std::move(plan_);
  }

 private:
  bool has_come(Instant time) {
    if (now_ < time) keep_earliest(plan_.wake_at, time);
    return now_ >= time;
  }

  bool is_stuck(const Line::Place* place) {
    return place != nullptr && place->next_since && has_come(*place->next_since + time_to_validate);
  }

  // Whether it would have to wait for nothing but a share, or for a window that is about to open.
  bool can_start_soon(std::string_view node) {
    const auto& standing = ledger_.standing(node);
    for (const auto& match : standing.counted_by())
      keep_earliest(plan_.wake_at, rules_.opening(match.policy).changes);
    if (rules_.ask_stop(standing) || rules_.ask_domains(standing)) return false;
    const auto closed = rules_.ask_window(standing);
    return !closed || (closed->until && has_come(*closed->until - Line::patience));
  }

  [[nodiscard]] bool has_room(std::string_view node) const {
    return std::ranges::all_of(ledger_.standing(node).counted_by(),
                               [&](const PolicyMatch& match) { return room_[match.policy] > 0; });
  }

  void count(std::string_view node) {
    for (const auto& match : ledger_.standing(node).counted_by()) --room_[match.policy];
  }

  void keep_or_reopen(const std::vector<std::pair<Instant, std::string_view>>& idle) {
    const auto is_next = [&](const auto& each) { return line_.find(each.second)->is_next(); };
    auto may_wait = rounds_ahead * (std::ssize(ledger_.held()) + std::ranges::count_if(idle, is_next));
    for (const auto& each : idle) {
      const auto& [since, node] = each;
      count(node);
      if (!has_come(since + time_to_start)) continue;
      if (is_next(each)) {
        if (!can_start_soon(node) || is_stuck(line_.find(node))) plan_.to_reopen.emplace(node);
        continue;
      }
      const bool is_stalled = has_come(line_.moved_at + Line::patience);
      plan_.is_stalled = plan_.is_stalled || is_stalled;
      if (is_stalled || !can_start_soon(node) || --may_wait < 0) plan_.to_reopen.emplace(node);
    }
  }

  void fill() {
    const auto is_open = [&](const PolicyUsage& usage) {
      return usage.policy->reserve && room_[&usage - ledger_.usages().data()] > 0;
    };
    if (std::ranges::none_of(ledger_.usages(), is_open)) return;
    // Those that must be waited for gain most.
    std::vector<std::tuple<bool, bool, Burden, std::string_view>> wanted;
    for (const auto& [node, place] : line_.places()) {
      if (place.gains_by_reserve() && !ledger_.reserved().contains(node) && !is_stuck(&place))
        wanted.emplace_back(place.is_next(), !place.burden.waits, place.burden, node);
    }
    std::ranges::sort(wanted);
    for (const auto& [is_next, can_be_evicted, burden, name] : wanted) {
      const auto& standing = ledger_.standing(name);
      if (standing.unavailable() || standing.uncounted || !has_room(name) ||
          !reserves(ledger_.policies_of(name)) || !can_start_soon(name))
        continue;
      const auto& node = *cluster_.nodes.get(name);
      const auto hold = model::Hold::readable(node.annotations);
      if (!can_be_reserved(node) || (hold && hold->retry_at() && !has_come(*hold->retry_at()))) continue;
      count(name);
      plan_.to_reserve.emplace(name);
    }
  }

  const planner::Cluster& cluster_;
  const Ledger& ledger_;
  const Line& line_;
  Instant now_;
  FleetRules rules_;
  std::vector<std::int64_t> room_;  // By policy.
  ReservePlan plan_;
};

}  // namespace

bool reserves(const Policies& policies) {
  const auto states_one = [](const auto* policy) { return policy->reserve.has_value(); };
  const auto forbids = [](const auto* policy) { return policy->reserve && policy->reserve->count == 0; };
  return std::ranges::any_of(policies, states_one) && std::ranges::none_of(policies, forbids);
}

bool can_be_reserved(const model::Node& node) {
  return !node.unschedulable && !runs_control_plane(node) && model::neighbour_marks_on(node).empty();
}

ReservePlan plan_reserve(const planner::Cluster& cluster, const Ledger& ledger, Instant now,
                         bool was_stalled) {
  return ReservePlanner(cluster, ledger, now).plan(was_stalled);
}

}  // namespace refit::gate
