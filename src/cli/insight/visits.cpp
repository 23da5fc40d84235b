#include "cli/insight/visits.hpp"

#include "base/text.hpp"
#include "kinds/history/api/page.hpp"
#include "kinds/history/api/trail.hpp"

namespace refit::cli {

json::object visit_history(const planner::ByName<json::value>& pages,
                           const planner::Store<model::Node>& nodes, const VisitFilter& filter) {
  std::vector<json::value> visits;
  std::vector<std::string> warnings;
  const auto since = format_time(filter.since);
  for (const auto& [uid, object] : pages) {
    const auto page = history::Page::from_json(object);
    bool is_whole = page.has_value();
    for (const auto line : page ? split(page->visits, '\n') : std::vector<std::string_view>()) {
      if (line.empty() || !line.contains(filter.node)) continue;
      auto visit = parse_json(line).value_or(nullptr);
      const JsonView seen(visit);
      is_whole = is_whole && seen["node"];
      if (seen["end"].text() >= since && (filter.node.empty() || seen["node"].text() == filter.node))
        visits.push_back(std::move(visit));
    }
    if (!is_whole) {
      warnings.push_back(
          fmt::format("ConfigMap {} has been edited, or is of a later release, so visits may be missing",
                      JsonView(object)["metadata"]["name"].text()));
    }
  }
  for (const auto& [name, node] : nodes) {
    if (const auto trail =
            filter.node.empty() || filter.node == name ? history::Trail::of(node->annotations) : std::nullopt)
      visits.emplace_back(trail->entry(name));
  }
  std::ranges::stable_sort(
      visits, {}, [](JsonView each) { return std::pair(each["start"].text(), each["node"].text()); });
  json::object result{{"version", 1}, {"warnings", to_json(warnings)}};
  result["visits"] =
      json::array(std::make_move_iterator(visits.begin()), std::make_move_iterator(visits.end()));
  return result;
}

Result<Instant> parse_since(std::string_view text, Instant now) {
  if (const auto time = parse_time(text)) return *time;
  const auto duration = parse_duration(text);
  if (duration && *duration > 0s) return now - std::min<Duration>(*duration, now.time_since_epoch());
  return invalid(R"("{}" is not a duration such as 12h, or a time such as 2027-01-09T22:00:00Z)",
                 shorten(text, 40));
}

}  // namespace refit::cli
