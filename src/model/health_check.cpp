#include "model/health_check.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.hpp"

namespace refit::model {
namespace {

constexpr Duration shortest_interval = 1s;
constexpr Duration longest_interval = 1h;

// Without its value, which would change a status at each query.
std::string name_of_series(JsonView labels) {
  std::vector<std::string> pairs;
  for (const auto& [key, value] : labels.string_map()) {
    if (key != "__name__") pairs.push_back(fmt::format("{}={}", key, to_text(json::value(value))));
  }
  return shorten(fmt::format("{}{{{}}}", labels["__name__"].text(), join(pairs, ", ")), 200);
}

}  // namespace

Result<HealthCheck> HealthCheck::from_json(JsonView check) {
  static const RE2 address(R"(https?://[^/?#@\s]+(/[^?#\s]*)?)");
  HealthCheck read{.name = check["name"].string(),
                   .url = check["url"].string(),
                   .query = check["query"].string(),
                   .secret = check["secretName"].string()};
  if (read.name.empty() || trim(read.query).empty()) return invalid("give a name and a query");
  // The address is not quoted, as it may have a password in it.
  if (!RE2::FullMatch(read.url, address))
    return invalid("url must be like http://prometheus.monitoring:9090, with no user, password or query");
  while (read.url.ends_with('/')) read.url.pop_back();
  if (check["interval"]) read.interval = TRY(about("interval", parse_duration(check["interval"].scalar())));
  if (read.interval < shortest_interval || read.interval > longest_interval)
    return invalid("interval must be from 1s to 1h");
  return read;
}

HealthReport judge_query(int http_status, std::string_view body) {
  const json::value document = parse_json(body).value_or(nullptr);
  const JsonView answer(document);
  const auto failing = [](std::string_view text) {
    return HealthReport{Health::Failing, shorten(text, 300)};
  };
  if (answer["status"].text() == "error" && answer["errorType"]) return failing(answer["error"].text());
  if (http_status / 100 == 3)
    return failing(fmt::format("the server answers {}, and no redirect is followed", http_status));
  if (http_status != 200) return failing(fmt::format("the server answers {}", http_status));
  const auto [type, result] = std::pair(answer["data"]["resultType"].text(), answer["data"]["result"]);
  if (answer["status"].text() != "success" || !result.value().is_array())
    return failing("the answer is not Prometheus'");
  if (type != "vector" && type != "matrix")
    return failing("the query gives one value, and must give series: write it like up == 0");

  std::vector<std::string> series;
  for (const JsonView each : result.array()) series.push_back(name_of_series(each["metric"]));
  std::ranges::sort(series);
  if (!series.empty()) return {Health::Firing, series.front() + (series.size() > 1 ? " and others" : "")};
  // As when a store behind it is down.
  if (const auto warnings = answer["warnings"].strings(); !warnings.empty())
    return failing("the answer may lack something: " + warnings.front());
  return {Health::Quiet};
}

}  // namespace refit::model
