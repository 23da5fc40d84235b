#include "kinds/packages/reports.hpp"

#include <algorithm>

#include "base/sets.hpp"

namespace refit::packages {
namespace {

// What has started goes first.
gate::Candidate candidate_of(const std::string& node, const NodeReport& report) {
  using enum model::Status;
  static constexpr std::array order{InProgress, Waiting, Unknown, Blocked, Erroring};
  const auto rank = static_cast<std::size_t>(std::ranges::find(order, report.status) - order.begin());
  return {report.burden, report.hold == HoldState::GivenUp, rank + (report.started ? 0 : order.size() + 1),
          report.created, node};
}

}  // namespace

bool NodeReports::update(const std::string& node, NodeReport report, const std::string* state) {
  if (report.malformed) state = nullptr;
  const auto [known, is_new] = rows_.try_emplace(node);
  auto& [name, row] = *known;
  if (is_new) by_node_.emplace(name, &row.report);
  const bool same_state =
      row.state == nullptr ? state == nullptr : state != nullptr && row.state->first == *state;
  if (!is_new && same_state && row.report == report) return false;
  if (!report.applying.empty() && row.report.applying != report.applying)
    last_applied_ = {node, report.applying};
  if (is_new || row.report.status != report.status) {
    by_status_.at(static_cast<std::size_t>(row.report.status)).erase(name);
    by_status_.at(static_cast<std::size_t>(report.status)).insert(name);
  }
  if (!is_new) count(name, row, -1);
  row = {std::move(report)};
  if (state != nullptr) {
    const auto [group, is_first] = states_.try_emplace(*state);
    if (is_first) group->second.entries = parse_node_state(*state).value_or(NodeState{});
    row.state = &*group;
  }
  count(name, row, +1);
  return true;
}

bool NodeReports::remove(const std::string& node) {
  const auto row = rows_.extract(node);
  by_node_.erase(node);
  if (!row) return false;
  by_status_.at(static_cast<std::size_t>(row.mapped().report.status)).erase(node);
  count(row.key(), row.mapped(), -1);
  return true;
}

void NodeReports::weigh(const std::string& node, const gate::Burden& burden) {
  const auto found = rows_.find(node);
  if (found == rows_.end() || !found->second.report.needs_hold) return;
  auto& report = found->second.report;
  const auto lane = report.can_start() ? lanes_.find(report.lane()) : lanes_.end();
  if (lane != lanes_.end()) lane->second.erase(candidate_of(node, report));
  report.burden = burden;
  if (lane != lanes_.end()) lane->second.insert(candidate_of(node, report));
}

void NodeReports::count(const std::string& node, const Row& row, int sign) {
  const auto& report = row.report;
  if (row.state != nullptr) {
    const auto group = states_.find(row.state->first);
    group->second.nodes += sign;
    if (group->second.nodes == 0) states_.erase(group);
  }
  notable_.erase(node);
  if (sign > 0 && (report.wait || !report.obstacles.empty() || !report.trouble_reason.empty() ||
                   report.untolerated || report.ignored || report.malformed))
    notable_.emplace(node, &report);
  const auto one_if = [&](bool counted) { return counted ? sign : 0; };
  counts_.done += one_if(report.done());
  counts_.complete += one_if(report.status == model::Status::Complete);
  counts_.malformed += one_if(report.malformed);
  counts_.to_uninstall += one_if(report.to_uninstall);
  counts_.unrecorded += one_if(report.unrecorded);
  counts_.needing_hold += one_if(report.needs_hold);
  done_[report.compartment] += one_if(report.done());
  if (report.holder()) set_membership(holders_, node, sign > 0);
  if (report.eligibility == Eligibility::MayJoin) set_membership(on_offer_, node, sign > 0);
  if (!report.can_start()) return;
  const auto lane = lanes_.try_emplace(report.lane()).first;
  set_membership(lane->second, candidate_of(node, report), sign > 0);
  if (lane->second.empty()) lanes_.erase(lane);
}

const NodeReport* NodeReports::report(std::string_view node) const {
  const auto found = by_node_.find(node);
  return found == by_node_.end() ? nullptr : found->second;
}

std::int64_t NodeReports::done_in(std::size_t compartment) const {
  const auto found = done_.find(compartment);
  return found == done_.end() ? 0 : found->second;
}

}  // namespace refit::packages
