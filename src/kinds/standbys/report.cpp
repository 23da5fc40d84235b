#include "kinds/standbys/report.hpp"

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "model/sparse.hpp"

namespace refit::standbys {
namespace {

constexpr std::size_t most_volumes_listed = 200;

// Claims by name, the most pressing first.
using Listed = std::vector<std::pair<std::string_view, const Report*>>;

model::Condition ready_condition(const StandbyVolume& object, const Listed& volumes) {
  if (!object.problem.empty()) return {"Ready", false, "InvalidSpec", object.problem};
  if (volumes.empty())
    return {"Ready", false, "NoClaims",
            "spec.claimSelector matches no claim, or only those of an older StandbyVolume"};
  const auto worst = volumes.front().second->verdict;
  std::vector<std::string> lines;
  for (const auto& [claim, report] : volumes) {
    if (report->verdict == worst) lines.push_back(fmt::format("claim {}: {}", claim, report->message));
  }
  return {"Ready", worst >= Verdict::Unused, std::string(model::name_of(worst)),
          some_lines(std::move(lines))};
}

json::object volume_status(std::string_view claim, const Report& report) {
  json::object entry{
      {"claim", claim}, {"reason", model::name_of(report.verdict)}, {"message", report.message}};
  if (!report.primaries.empty()) entry["primaryNode"] = *report.primaries.begin();
  json::array standbys;
  for (const auto& each : report.standbys) standbys.push_back(each.to_json());
  model::put(entry, "standbys", std::move(standbys));
  return entry;
}

}  // namespace

json::object Report::Entry::to_json() const {
  json::object entry{{"node", node}, {"state", model::name_of(state)}};
  model::put(entry, "lastError", json::string(error));
  return entry;
}

Report Report::of(const Volume& volume) {
  Report report{.owner = volume.owner != nullptr ? volume.owner->key() : "",
                .primaries = volume.used_on,
                .steered_to = volume.steered_to()};
  for (const auto& each : volume.standbys) report.standbys.push_back({each.node(), each.state, each.error()});
  std::ranges::sort(report.standbys, {}, &Entry::node);
  return report;
}

json::object render_status(const StandbyVolume& object, const Reports& reports, Instant now) {
  const auto prefix = object.ns + "/";
  Listed volumes;
  for (auto item = reports.lower_bound(prefix); item != reports.end() && item->first.starts_with(prefix);
       ++item) {
    if (item->second.owner == object.key())
      volumes.emplace_back(std::string_view(item->first).substr(prefix.size()), &item->second);
  }
  std::ranges::stable_sort(volumes, {}, [](const auto& each) { return each.second->verdict; });
  json::object status{{"observedGeneration", object.generation}, {"claims", volumes.size()}};
  status["conditions"] = model::conditions_to_json(
      {ready_condition(object, volumes)}, JsonView(object.status)["conditions"], object.generation, now);
  json::array listed;
  for (const auto& [claim, report] : volumes | std::views::take(most_volumes_listed))
    listed.push_back(volume_status(claim, *report));
  model::put(status, "volumes", std::move(listed));
  return status;
}

}  // namespace refit::standbys
