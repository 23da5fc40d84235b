#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/commands/skyhooks/summary.hpp"
#include "cli/commands/skyhooks/targets.hpp"
#include "model/sparse.hpp"

namespace refit::cli {
namespace {

std::string stage_text(const PackageSummary& package) {
  return std::string(package.started ? model::name_of(package.entry.stage) : "");
}

json::object node_status_json(const Summary& summary) {
  json::array packages;
  for (const PackageSummary& package : summary.packages) {
    const packages::Entry& entry = package.entry;
    json::object object{{"name", entry.name},
                        {"version", entry.version},
                        {"stage", stage_text(package)},
                        {"state", model::name_of(entry.state)},
                        {"restarts", entry.restarts}};
    model::put(object, "image", json::string(entry.image));
    package.versions.add_to(object);
    packages.push_back(std::move(object));
  }
  json::object object{{"nodeName", summary.node},
                      {"skyhookName", summary.skyhook},
                      {"status", model::name_of(summary.status)},
                      {"packagesComplete", summary.complete()},
                      {"packagesTotal", summary.packages.size()},
                      {"cordoned", summary.cordoned},
                      {"runtimeRequiredCordon", summary.runtime_required_cordon}};
  model::put(object, "packages", std::move(packages));
  model::put(object, "message", json::string(summary.message));
  return object;
}

std::string table_by_skyhook(const std::vector<Summary>& summaries) {
  std::vector<Row> rows;
  rows.reserve(summaries.size());
  for (const Summary& each : summaries) {
    rows.push_back({each.node, each.skyhook, std::string(model::name_of(each.status)), each.fraction(),
                    fmt::format("{}", each.cordoned), fmt::format("{}", each.runtime_required_cordon)});
  }
  return render_table({"NODE", "SKYHOOK", "STATUS", "PACKAGES", "CORDONED", "RUNTIME-REQUIRED-CORDON"}, rows);
}

std::string table_by_package(const std::vector<Summary>& summaries) {
  std::vector<Row> rows;
  for (const Summary& each : summaries) {
    for (const PackageSummary& package : each.packages) {
      const packages::Entry& entry = package.entry;
      rows.push_back({each.node, each.skyhook, entry.name, package.versions.installed,
                      package.versions.wanted, stage_text(package), std::string(model::name_of(entry.state)),
                      std::to_string(entry.restarts), entry.image});
    }
  }
  return render_table(
      {"NODE", "SKYHOOK", "PACKAGE", "INSTALLED", "WANTED", "STAGE", "STATE", "RESTARTS", "IMAGE"}, rows);
}

}  // namespace

Result<> run_node_status(Context& context) {
  const auto& patterns = context.given().arguments;
  const auto nodes = TRY(read_nodes(context, patterns));
  const auto summaries = summarise(context, nodes, context.given().value("skyhook"),
                                   patterns.empty() ? Leavers::Mention : Leavers::Show);

  json::array result;
  for (const Summary& summary : summaries) result.push_back(node_status_json(summary));
  const bool unmatched = nodes.empty() && !patterns.empty();
  if (!context.present(result, summaries.empty(),
                       unmatched ? no_nodes_matched : "No Skyhook activity found on specified nodes")) {
    return {};
  }
  context.write(context.format() == Format::Wide ? table_by_package(summaries) : table_by_skyhook(summaries));
  // Indented, so that no line of a step's output can pass for a row.
  for (const Summary& each : summaries) {
    if (each.message.empty()) continue;
    context.say("\nSkyhook {} on {}:\n  {}", each.skyhook, each.node,
                join(split(each.message, '\n'), "\n  "));
  }
  return {};
}

}  // namespace refit::cli
