#include <cstring>
#include <fstream>

#include "cli/commands.hpp"
#include "cli/forecast/page.hpp"
#include "cli/forecast/report.hpp"

namespace refit::cli {
namespace {

constexpr int blocked_exit_code = 2;
// Each simulated minute costs a little, so a slip of the hand must not ask for years.
constexpr Duration longest_assumption = 24h;
constexpr Duration longest_job = std::chrono::days(60);

Result<Assumptions> read_assumptions(const Context& context) {
  Assumptions assumptions{std::chrono::floor<std::chrono::seconds>(context.backend().clock().now())};
  if (context.given().has("at")) {
    const auto time = parse_time(context.given().value("at"));
    if (!time)
      return invalid(R"(--at: "{}" is not a time such as 2027-01-09T22:00:00Z)", context.given().value("at"));
    assumptions.now = *time;
    assumptions.copied_at = std::min(assumptions.copied_at, *time);
  }
  for (const auto& [flag, target] : {std::pair("step-time", &assumptions.step),
                                     {"reboot-time", &assumptions.reboot},
                                     {"restart-time", &assumptions.restart}}) {
    *target = TRY(context.duration(flag)).value_or(*target);
    if (*target > longest_assumption) return invalid("--{} must be at most 24h", flag);
  }
  assumptions.job = TRY(context.duration("job-time"));
  if (assumptions.job > longest_job)
    return invalid("--job-time must be at most {}", format_duration(longest_job));
  return assumptions;
}

}  // namespace

Result<> run_plan(Context& context) {
  const Assumptions assumptions = TRY(read_assumptions(context));
  const auto manifests = TRY(read_manifests(context.given().values("filename")));
  const auto snapshots = context.given().values("snapshot");
  ClusterCopy copy = TRY(snapshots.empty() ? copy_live_cluster(context) : copy_snapshot(context, snapshots));
  const Forecast forecast = TRY(make_forecast(std::move(copy), manifests, assumptions,
                                              std::bind_front(&Context::show_progress, &context)));

  if (context.present(forecast_to_json(forecast), false, "")) {
    context.write(render_forecast(forecast, context.format() == Format::Wide));
  }
  if (const auto path = context.given().value("html"); context.given().has("html")) {
    std::ofstream file(path);
    if (!(file << forecast_page(forecast, context.format() == Format::Wide)).flush())
      return invalid(R"(--html: cannot write "{}": {})", path, std::strerror(errno));
  }
  if (!forecast.unfinished.empty()) context.exit_code = blocked_exit_code;
  return {};
}

}  // namespace refit::cli
