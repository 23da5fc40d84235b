#include "cli/insight/findings.hpp"

#include <ranges>

#include "base/text.hpp"

namespace refit::cli {

Overview overview_of(std::vector<Explanation> explanations) {
  Overview all;
  for (Explanation& each : explanations) {
    std::ranges::move(each.findings, std::back_inserter(all.findings));
    if (!each.unmatched.empty())
      all.unmatched.push_back(fmt::format("{}: {}", each.id.text(), each.unmatched));
  }
  return all;
}

std::vector<std::string> FindingGroup::nodes() const {
  std::vector<std::string> names;
  names.reserve(findings.size());
  for (const Finding* finding : findings) names.push_back(finding->node);
  return names;
}

std::vector<std::string> FindingGroup::causes(std::size_t most) const {
  std::map<std::string_view, std::vector<std::string>> nodes_by_cause;
  for (const Finding* finding : findings) nodes_by_cause[finding->cause].push_back(finding->node);
  if (nodes_by_cause.size() == 1) return {first().cause};
  std::vector<std::string> lines;
  for (const auto& [cause, names] : nodes_by_cause | std::views::take(most)) {
    lines.push_back(fmt::format("{}: {}", some_of(names, 2), cause));
  }
  if (nodes_by_cause.size() > most)
    lines.push_back(fmt::format("and {} more like this", nodes_by_cause.size() - most));
  return lines;
}

std::vector<FindingGroup> group_findings(const std::vector<Finding>& findings) {
  std::map<std::tuple<int, model::HolderId, std::string>, FindingGroup> sorted;
  for (const Finding& each : findings) {
    if (!each.over())
      sorted[{-static_cast<int>(each.outlook), each.work, each.reason}].findings.push_back(&each);
  }
  std::vector<FindingGroup> groups;
  groups.reserve(sorted.size());
  for (auto& item : sorted) groups.push_back(std::move(item.second));
  return groups;
}

std::string_view zone_of(const StringMap& labels) {
  return model::value_of(labels, "topology.kubernetes.io/zone");
}

}  // namespace refit::cli
