#include "cli/commands/skyhooks/targets.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace refit::cli {

Result<> keep_matching(std::vector<model::Node>& nodes, const std::vector<std::string>& patterns) {
  std::set<std::string> chosen;
  for (const std::string& pattern : patterns) {
    if (std::ranges::binary_search(nodes, pattern, {}, &model::Node::name)) {
      chosen.insert(pattern);
      continue;
    }
    const RE2 expression(pattern, RE2::Quiet);
    if (!expression.ok()) {
      return invalid(
          R"(invalid node pattern "{}": {}; give a node's name or a regular expression such as "gpu-.*")",
          pattern, expression.error());
    }
    for (const model::Node& node : nodes) {
      if (RE2::FullMatch(node.name, expression)) chosen.insert(node.name);
    }
  }
  std::erase_if(nodes, [&](const model::Node& node) { return !chosen.contains(node.name); });
  return {};
}

Result<packages::Skyhook> read_skyhook(Context& context, std::string_view name) {
  Cluster* cluster = TRY(context.cluster());
  std::optional<Error> refusal;
  for (const auto* api : model::apis) {
    const auto object = cluster->call(kube::get(packages::objects_of(*api).path("", name)));
    if (object) return packages::Skyhook::from_json(*object);
    const auto kind = object.error().kind;
    if (kind == ErrorKind::NotFound) continue;
    refusal = Error{kind, fmt::format(R"(reading {} "{}": {})", api->kind, name, object.error().message)};
    if (kind != ErrorKind::Denied) break;  // A role may cover only one of the kinds.
  }
  if (refusal) return std::unexpected(*refusal);
  return fail(ErrorKind::NotFound, R"(Skyhook "{}" not found, and no NodeWright has that name)", name);
}

Result<const packages::Package*> package_in(const packages::Skyhook& skyhook, std::string_view name) {
  const auto found = skyhook.spec.packages.find(name);
  if (found == skyhook.spec.packages.end()) {
    return fail(ErrorKind::NotFound, R"(package "{}" not found in skyhook "{}")", name, skyhook.name);
  }
  return &found->second;
}

Result<std::vector<model::Node>> read_nodes(Context& context, const std::vector<std::string>& patterns,
                                            std::string label_selector) {
  Cluster* cluster = TRY(context.cluster());
  const auto objects =
      TRY(about("listing nodes", cluster->list({kube::nodes, "", std::move(label_selector)})));
  std::vector<model::Node> nodes;
  nodes.reserve(objects.size());
  for (const JsonView object : objects) nodes.push_back(model::Node::from_json(object));
  std::ranges::sort(nodes, {}, &model::Node::name);
  if (!patterns.empty()) TRY(keep_matching(nodes, patterns));
  return nodes;
}

Result<std::vector<model::Node>> chosen_nodes(Context& context) {
  const Invocation& given = context.given();
  if (given.has("all") == (!given.arguments.empty() || given.has("selector")))
    return invalid(
        "choose the nodes by patterns or --selector{}",
        std::ranges::count(given.command->flags, "all", &Flag::name) > 0 ? ", or else with --all" : "");
  auto nodes = TRY(read_nodes(context, given.arguments, given.value("selector")));
  if (!nodes.empty()) return nodes;
  if (given.arguments.empty()) return invalid("{}", selects_nothing(given.value("selector")));
  return invalid(R"(no node{} matches "{}")", given.has("selector") ? " with " + given.value("selector") : "",
                 join(given.arguments, R"(" or ")"));
}

std::string selects_nothing(std::string_view selector) {
  const auto parsed = model::Selector::parse(selector);
  // The server also takes terms such as a>1.
  return parsed ? model::matches_no_node(*parsed) : fmt::format(R"(no node matches "{}")", selector);
}

Result<model::Stage> parse_stage(std::string_view text, std::span<const model::Stage> allowed) {
  std::vector<std::string_view> names;
  for (const model::Stage stage : allowed) {
    if (model::name_of(stage) == text) return stage;
    names.push_back(model::name_of(stage));
  }
  return invalid(R"(invalid stage "{}": must be one of {})", text, join(names, ", "));
}

}  // namespace refit::cli
