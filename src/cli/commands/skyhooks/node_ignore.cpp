#include "cli/commands.hpp"
#include "cli/commands/skyhooks/node_edit.hpp"
#include "cli/commands/skyhooks/targets.hpp"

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

  Cluster* cluster = TRY(context.cluster());
  const EditOutcome outcome = edit_nodes(*cluster, std::move(nodes), [&](const model::Node& node) {
    json::object patch;
    if (model::ignore_label_in(node.labels).empty() != ignored) {
      context.say("  {}: {}", node.name, ignored ? "already ignored" : "not ignored");
    } else if (ignored) {
      // Either counts. The newer is for a node whose work has the newer name.
      const auto& api =
          model::nodewright_api.has_key_in(node.annotations) ? model::nodewright_api : model::skyhook_api;
      object_at(patch, {"metadata", "labels"})[api.ignore()] = "true";
    } else {
      for (const auto* api : model::apis) object_at(patch, {"metadata", "labels"})[api->ignore()] = nullptr;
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
