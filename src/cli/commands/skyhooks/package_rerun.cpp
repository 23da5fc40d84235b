#include "cli/commands.hpp"
#include "cli/commands/skyhooks/node_edit.hpp"
#include "cli/commands/skyhooks/summary.hpp"
#include "cli/commands/skyhooks/targets.hpp"

namespace refit::cli {
namespace {

Result<std::optional<model::Stage>> stage_to_rerun(const Context& context, const packages::Package& package) {
  using enum model::Stage;
  if (!context.given().has("stage")) return std::nullopt;
  std::vector stages{Apply, Config};
  if (package.interrupt) stages.insert(stages.end(), {Interrupt, PostInterrupt});
  return TRY(parse_stage(context.given().value("stage"), stages));
}

NodeEdit rerun_edit(std::string_view skyhook, std::string key, std::optional<model::Stage> stage) {
  return edit_of_state(skyhook, [key = std::move(key), stage](RawEntries& entries) {
    if (!stage) {
      entries.erase(key);
    } else if (const auto entry = entries.find(key); entry != entries.end()) {
      entry->second.get_object()["stage"] = model::name_of(*stage);
      entry->second.get_object()["state"] = model::name_of(model::State::InProgress);
    }
  });
}

}  // namespace

Result<> run_package_rerun(Context& context) {
  const packages::Skyhook skyhook = TRY(read_skyhook(context, context.given().value("skyhook")));
  const packages::Package& package = *TRY(package_in(skyhook, context.argument(0)));
  const auto stage = TRY(stage_to_rerun(context, package));
  auto matched = TRY(read_nodes(context, context.given().values("node")));
  if (matched.empty()) {
    context.say("{}", no_nodes_matched);
    return {};
  }

  std::vector<model::Node> nodes;
  std::string lines;
  for (model::Node& node : matched) {
    const auto state = readable_state(context, node, skyhook.name);
    if (state && !state->contains(package.key())) continue;
    const packages::Entry* entry = state ? &state->at(package.key()) : nullptr;
    lines += fmt::format("  - {} (current state: {}, stage: {})\n", node.name,
                         state ? model::name_of(entry->state) : "unknown",
                         state ? model::name_of(entry->stage) : "unknown");
    nodes.push_back(std::move(node));
  }
  if (nodes.empty()) {
    context.say(R"(Package "{}" (version {}) has no state on matched nodes)", package.name, package.version);
    return {};
  }

  context.say("Package: {} (version {})\nSkyhook: {}", package.name, package.version, skyhook.name);
  if (stage) context.say("Re-run from stage: {}", model::name_of(*stage));
  context.write(fmt::format("Nodes to reset ({}):\n{}", nodes.size(), lines));
  context.say("An interrupt already done in this generation of the Skyhook is not repeated.");
  if (!TRY(context.go_ahead())) return {};

  Cluster* cluster = TRY(context.cluster());
  const EditOutcome outcome =
      edit_nodes(*cluster, std::move(nodes), rerun_edit(skyhook.name, package.key(), stage));
  if (outcome.changed > 0 || outcome.failures.empty()) {
    context.say(R"(Successfully reset package "{}" on {} node(s))", package.name, outcome.changed);
  }
  return outcome.result();
}

}  // namespace refit::cli
