#include <algorithm>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/commands/skyhooks/node_edit.hpp"
#include "cli/commands/skyhooks/summary.hpp"
#include "cli/commands/skyhooks/targets.hpp"

namespace refit::cli {
namespace {

// From the arguments SKYHOOK PACKAGE VERSION STAGE STATE.
Result<packages::Entry> entry_to_write(const Context& context, const packages::Skyhook& skyhook) {
  const packages::Package& package = *TRY(package_in(skyhook, context.argument(1)));
  if (package.version != context.argument(2)) {
    return invalid(R"(package "{}" is at version {} in skyhook "{}", not {})", package.name, package.version,
                   skyhook.name, context.argument(2));
  }
  const model::Stage stage = TRY(parse_stage(context.argument(3), model::all_of_enum<model::Stage>()));
  const auto state = model::parse_enum<model::State>(context.argument(4));
  if (!state) {
    return invalid(R"(invalid state "{}": must be one of {})", context.argument(4),
                   join(model::spellings<model::State>, ", "));
  }
  return packages::Entry{package.name, package.version, package.image, package.container_sha, stage, *state};
}

Result<std::vector<model::Node>> nodes_to_update(Context& context) {
  const std::string selector = context.given().value("selector");
  const auto names = context.given().values("node");
  auto nodes = TRY(read_nodes(context, {}, selector));
  if (nodes.empty() && names.empty()) context.warn(selects_nothing(selector));
  for (const std::string& name : names) {
    if (!std::ranges::binary_search(nodes, name, {}, &model::Node::name)) {
      return fail(ErrorKind::NotFound, R"(node "{}" not found{})", name,
                  selector.empty() ? "" : " among those with " + selector);
    }
  }
  std::erase_if(nodes, [&](const model::Node& node) {
    return !names.empty() && std::ranges::count(names, node.name) == 0;
  });
  return nodes;
}

}  // namespace

Result<> run_update_state(Context& context) {
  const bool add = context.given().has("add");
  if (add && !context.given().has("node") && !context.given().has("selector")) {
    return invalid("--add needs --node or --selector");
  }
  const packages::Skyhook skyhook = TRY(read_skyhook(context, context.argument(0)));
  const packages::Entry entry = TRY(entry_to_write(context, skyhook));
  const std::string key = packages::entry_key(entry.name, entry.version);
  auto nodes = TRY(nodes_to_update(context));
  std::erase_if(nodes, [&](const model::Node& node) {
    const auto state = readable_state(context, node, skyhook.name);
    return state && state->contains(key) == add;
  });
  if (nodes.empty()) {
    context.say(R"(No matched node {} state for package "{}" (version {}))", add ? "lacks" : "has",
                entry.name, entry.version);
    return {};
  }

  context.say(
      "Package: {} (version {})\nSkyhook: {}\nNew stage: {}, state: {}\nNodes to update ({}):", entry.name,
      entry.version, skyhook.name, model::name_of(entry.stage), model::name_of(entry.state), nodes.size());
  for (const model::Node& node : nodes) context.say("  - {}", node.name);
  if (!TRY(context.go_ahead())) return {};

  Cluster* cluster = TRY(context.cluster());
  const auto overwrite_or_add = [&](RawEntries& entries) {
    if (entries.contains(key) != add) entries[key] = packages::node_state_to_json({{key, entry}})[key];
  };
  const EditOutcome outcome =
      edit_nodes(*cluster, std::move(nodes), edit_of_state(skyhook.name, overwrite_or_add, *skyhook.api));
  if (outcome.changed > 0 || outcome.failures.empty())
    context.say("Successfully updated {} node(s)", outcome.changed);
  return outcome.result();
}

}  // namespace refit::cli
