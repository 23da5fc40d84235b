#include "cli/forecast/page.hpp"

#include <absl/strings/str_replace.h>

#include "base/text.hpp"
#include "cli/dashboard/files.hpp"
#include "cli/forecast/report.hpp"
#include "cli/insight/fleet_status.hpp"
#include "model/sparse.hpp"

namespace refit::cli {

std::string forecast_page(const Forecast& forecast, bool wide) {
  const Instant from = forecast.assumptions.now;
  Instant until = from + 1min;
  json::array visits;
  for (const NodeVisit& visit : forecast.visits) {
    until = std::max(until, visit.end.value_or(visit.start + 1min));
    json::object entry{{"node", visit.node},
                       {"start", format_time(visit.start)},
                       {"outcome", visit.end ? "Succeeded" : "Blocked"}};
    if (visit.held) entry["cordoned"] = format_time(visit.start);
    model::put_time(entry, "end", visit.end);
    visits.push_back(std::move(entry));
  }
  json::array policies;
  for (const auto& usage : forecast.policies) policies.push_back(policy_limits(usage, from, until));
  const json::object data{{"from", format_time(from)},
                          {"until", format_time(until)},
                          {"visits", std::move(visits)},
                          {"policies", std::move(policies)},
                          {"report", printable(render_forecast(forecast, wide))}};
  // Or a name could end the element that holds it.
  const auto text = absl::StrReplaceAll(to_text(data), {{"<", R"(\u003c)"}});
  return absl::StrReplaceAll(std::string(*web_file("plan.html")),
                             {{"/*STYLE*/", std::string(*web_file("style.css"))},
                              {"/*TIMELINE*/", std::string(*web_file("timeline.js"))},
                              {"/*DATA*/", text}});
}

}  // namespace refit::cli
