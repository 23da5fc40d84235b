#include "cli/commands.hpp"
#include "cli/insight/live_view.hpp"
#include "cli/insight/node_view.hpp"
#include "cli/unmatched.hpp"

namespace refit::cli {

Result<> run_why(Context& context) {
  const auto live = TRY(LiveView::open(context));
  warn_of_idle_stops(context);
  const NodeView view = TRY(view_node(live->look(), context.argument(0)));
  for (const std::string& line : view.warnings) context.warn(line);
  if (context.present(node_json(view), false, "")) context.write(render_node(view));
  return {};
}

}  // namespace refit::cli
