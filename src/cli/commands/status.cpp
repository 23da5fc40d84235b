#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/insight/fleet_status.hpp"
#include "cli/insight/full_screen.hpp"
#include "cli/insight/view.hpp"
#include "cli/outage_patience.hpp"

namespace refit::cli {
namespace {

constexpr int needs_person_exit_code = 2;

std::vector<std::string> frame_of(std::string_view text, const Screen& screen) {
  std::vector<std::string> lines;
  for (const auto line : split(trim(text), '\n')) lines.push_back(shorten(printable(line), screen.columns));
  return lines;
}

Result<> watch_status(Context& context, View& view) {
  Cluster* cluster = TRY(context.cluster());
  bool interrupted = false;
  const auto interrupt = context.backend().on_interrupt([&] { interrupted = true; });
  std::optional<FullScreen> full_screen;
  if (context.prints_text() && context.backend().screen()) full_screen.emplace(context);
  OutagePatience patience;
  std::string last;
  while (!interrupted) {
    const Instant now = cluster->clock().now();
    const auto trouble = view.trouble();
    if (patience.final(trouble, now)) return std::unexpected(*trouble);
    const json::value status = fleet_status(view.look());
    const auto text = (trouble ? "The API server does not answer, so this may be out of date.\n" : "") +
                      render_fleet_status(status, context.format() != Format::Table);
    if (const Screen screen = context.backend().screen().value_or(Screen()); full_screen) {
      full_screen->show(frame_of(text, screen), screen);
    } else if (std::exchange(last, text) != text && context.present(status, false, "")) {
      context.write(fmt::format("--- {}\n{}", format_time(now), text));
    }
    // A look at a large fleet takes a while, and must leave most of the time to the watches.
    cluster->sleep(std::max<Duration>(500ms, 4 * (cluster->clock().now() - now)));
  }
  context.exit_code = stopped_exit_code;
  return {};
}

}  // namespace

Result<> run_status(Context& context) {
  const bool watches = context.given().has("watch");
  if (watches && context.given().has("snapshot"))
    return invalid("a snapshot does not change: leave out --watch");
  const auto view = TRY(open_view(context));
  if (watches) return watch_status(context, *view);
  const json::value status = fleet_status(view->look());
  for (const JsonView work : JsonView(status)["work"].array()) {
    if (work["warning"])
      context.warn(
          fmt::format("{}/{}: {}", work["kind"].text(), work["name"].text(), work["warning"].text()));
  }
  if (context.present(status, false, ""))
    context.write(render_fleet_status(status, context.format() == Format::Wide));
  if (!JsonView(status)["attention"].array().empty()) context.exit_code = needs_person_exit_code;
  return {};
}

}  // namespace refit::cli
