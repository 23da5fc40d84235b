#include "cli/commands.hpp"
#include "cli/node_edit.hpp"
#include "cli/targets.hpp"

namespace refit::cli {
namespace {

Result<> set_ignored(Context& context, bool ignored) {
  auto nodes = TRY(read_nodes(context, context.given().arguments));
  if (nodes.empty()) {
    context.say("{}", no_nodes_matched);
    return {};
  }
  context.say("{} {} node(s):", ignored ? "Ignoring" : "Unignoring", nodes.size());
  for (const model::Node& node : nodes) context.say("  - {}", node.name);
  if (context.dry_run() && !TRY(context.go_ahead())) return {};

  const std::string label = model::skyhook_api.ignore();
  Cluster* cluster = TRY(context.cluster());
  const EditOutcome outcome = edit_nodes(*cluster, std::move(nodes), [&](const model::Node& node) {
    json::object patch;
    if ((model::value_of(node.labels, label) == "true") == ignored) {
      context.say("  {}: {}", node.name, ignored ? "already ignored" : "not ignored");
    } else {
      object_at(patch, {"metadata", "labels"})[label] = ignored ? json::value("true") : json::value();
    }
    return patch;
  });
  if (outcome.changed > 0)
    context.say("Successfully {} {} node(s)", ignored ? "ignored" : "unignored", outcome.changed);
  return outcome.result();
}

}  // namespace

Result<> run_node_ignore(Context& context) { return set_ignored(context, true); }

Result<> run_node_unignore(Context& context) { return set_ignored(context, false); }

}  // namespace refit::cli
