#include <algorithm>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/insight/view.hpp"

namespace refit::cli {
namespace {

using Inventory = planner::ByName<StringMap>;                    // By node, and then by component.
using Group = std::pair<std::string, std::vector<std::string>>;  // A version, and its nodes.

StringMap components_of(const engine::Manager& manager, const model::Node& node) {
  StringMap versions;
  manager.add_versions(node, nullptr, versions);
  const json::value details = manager.describe(node).members;
  for (const auto& [name, found] : JsonView(details)["verified"].members()) {
    if (!found["checked"]) continue;
    versions[fmt::format("drift from {}", name)] = found["drift"]     ? some_of(found["drift"].strings(), 1)
                                                   : found["unknown"] ? "unknown"
                                                                      : "none";
  }
  return versions;
}

// By component, the commonest version first.
planner::ByName<std::vector<Group>> groups_of(const Inventory& inventory) {
  planner::ByName<planner::ByName<std::vector<std::string>>> nodes;
  for (const auto& [node, versions] : inventory) {
    for (const auto& [component, version] : versions) nodes[component][version].push_back(node);
  }
  planner::ByName<std::vector<Group>> groups;
  for (const auto& [component, by_version] : nodes) {
    auto& sorted = groups[component] = {by_version.begin(), by_version.end()};
    std::ranges::stable_sort(sorted, std::greater(), [](const Group& each) { return each.second.size(); });
  }
  return groups;
}

json::object inventory_json(const Inventory& inventory) {
  json::array components;
  for (const auto& [component, groups] : groups_of(inventory)) {
    json::array versions;
    for (const auto& [version, nodes] : groups)
      versions.push_back(json::object{{"version", version}, {"nodes", to_json(nodes)}});
    components.push_back(json::object{{"name", component}, {"versions", std::move(versions)}});
  }
  return {{"components", std::move(components)}};
}

std::string inventory_table(const Inventory& inventory, bool wide) {
  std::vector<Row> rows;
  for (const auto& [component, groups] : groups_of(inventory)) {
    for (const auto& [version, nodes] : groups) {
      const bool is_usual = groups.size() == 1 || nodes.size() > groups[1].second.size();
      rows.push_back({component, wide ? version : shorten(version, 60), std::to_string(nodes.size()),
                      is_usual ? "" : some_of(nodes, wide ? SIZE_MAX : 4)});
    }
  }
  return render_table({"COMPONENT", "VERSION", "NODES", "ODD ONES"}, rows);
}

std::string inventory_csv(const Inventory& inventory) {
  Row header{"node"};
  for (const auto& item : groups_of(inventory)) header.push_back(item.first);
  std::string text = render_csv_row(header);
  for (const auto& [node, versions] : inventory) {
    Row row{node};
    for (const auto& component : std::span(header).subspan(1))
      row.emplace_back(model::value_of(versions, component));
    text += render_csv_row(row);
  }
  return text;
}

}  // namespace

Result<> run_inventory(Context& context) {
  const auto selector = TRY(about("--selector", model::Selector::parse(context.given().value("selector"))));
  const auto view = TRY(open_view(context));
  const engine::Manager& manager = view->look();
  Inventory inventory;
  for (const auto& [name, node] : manager.cluster.nodes) {
    if (selector.matches(node->labels)) inventory[name] = components_of(manager, *node);
  }
  if (context.format() == Format::Csv) {
    context.draw(inventory_csv(inventory));
    if (inventory.empty()) context.warn(model::matches_no_node(selector));
  } else if (context.present(inventory_json(inventory), inventory.empty(),
                             model::matches_no_node(selector))) {
    context.write(inventory_table(inventory, context.format() == Format::Wide));
  }
  return {};
}

}  // namespace refit::cli
