#include <algorithm>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/commands/skyhooks/summary.hpp"
#include "cli/commands/skyhooks/targets.hpp"
#include "cli/unmatched.hpp"
#include "model/sparse.hpp"

namespace refit::cli {
namespace {

json::object package_status_json(const packages::Entry& entry, const std::string& node) {
  json::object object{{"name", entry.name}, {"version", entry.version}, {"image", entry.image}};
  model::put(object, "containerSHA", json::string(entry.container_sha));
  object["stage"] = model::name_of(entry.stage);
  object["state"] = model::name_of(entry.state);
  model::put(object, "restarts", entry.restarts);
  object["nodeName"] = node;
  return object;
}

}  // namespace

Result<> run_package_status(Context& context) {
  const packages::Skyhook skyhook = TRY(read_skyhook(context, context.given().value("skyhook")));
  const auto nodes = TRY(read_nodes(context, context.given().values("node")));
  warn_unless_a_node_matches(context, skyhook.api->kind, skyhook.name, skyhook.spec.node_selector);

  json::array result;
  std::vector<Row> rows;
  for (const model::Node& node : nodes) {
    const auto state = readable_state(context, node, skyhook.name).value_or(packages::NodeState());
    const auto versions = Versions::of(context.argument(0), &skyhook, state,
                                       packages::PackageRecord::of(node.annotations, skyhook.name));
    for (const auto& [key, entry] : state) {
      if (entry.name != context.argument(0)) continue;
      versions.add_to(result.emplace_back(package_status_json(entry, node.name)).get_object());
      rows.push_back({node.name, entry.name, entry.version, std::string(model::name_of(entry.stage)),
                      std::string(model::name_of(entry.state)), versions.installed, versions.wanted,
                      std::to_string(entry.restarts), entry.image});
    }
  }
  if (!context.present(result, rows.empty(),
                       fmt::format(R"(No package status found for skyhook "{}")", skyhook.name))) {
    return {};
  }

  std::vector<std::string> in_spec;
  in_spec.reserve(skyhook.spec.packages.size());
  for (const auto& [name, package] : skyhook.spec.packages) in_spec.push_back(name + ":" + package.version);
  std::ranges::sort(in_spec);
  context.say("Skyhook: {}\nPackages: {}\n", skyhook.name, join(in_spec, ", "));
  Row header{"NODE", "PACKAGE", "VERSION", "STAGE", "STATE", "INSTALLED", "WANTED"};
  if (context.format() == Format::Wide) header.insert(header.end(), {"RESTARTS", "IMAGE"});
  context.write(render_table(header, rows));
  return {};
}

}  // namespace refit::cli
