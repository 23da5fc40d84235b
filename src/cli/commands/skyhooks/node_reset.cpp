#include "cli/commands.hpp"
#include "cli/commands/skyhooks/resetting.hpp"
#include "cli/commands/skyhooks/targets.hpp"

namespace refit::cli {

Result<> run_node_reset(Context& context) {
  auto nodes = TRY(read_nodes(context, context.given().arguments));
  if (nodes.empty()) {
    context.say("{}", no_nodes_matched);
    return {};
  }
  const NodeReset reset{.skyhook = context.given().value("skyhook"), .keeps_release = true};
  nodes = reset.plan(context, std::move(nodes));
  if (nodes.empty() || !TRY(context.go_ahead())) return {};
  return reset.apply(context, std::move(nodes));
}

}  // namespace refit::cli
