#include <algorithm>

#include "cli/commands.hpp"
#include "cli/commands/skyhooks/summary.hpp"
#include "cli/commands/skyhooks/targets.hpp"

namespace refit::cli {

Result<> run_node_list(Context& context) {
  const std::string skyhook = context.given().value("skyhook");
  const auto nodes = TRY(read_nodes(context));
  const auto summaries = summarise(context, nodes, skyhook);

  json::array items;
  std::vector<Row> rows;
  for (const Summary& each : summaries) {
    const std::string status(model::name_of(each.status));
    items.push_back(json::object{{"nodeName", each.node},
                                 {"status", status},
                                 {"packagesComplete", each.complete()},
                                 {"packagesTotal", each.packages.size()},
                                 {"restarts", each.restarts()}});
    const bool shout = each.status == model::Status::Erroring && context.format() == Format::Table;
    rows.push_back(
        {each.node, shout ? "ERRORING" : status, each.fraction(), std::to_string(each.restarts())});
  }
  if (!context.present(json::object{{"skyhookName", skyhook}, {"nodes", items}}, rows.empty(),
                       fmt::format(R"(No nodes found for Skyhook "{}")", skyhook))) {
    return {};
  }

  const auto complete = std::ranges::count(summaries, model::Status::Complete, &Summary::status);
  const auto erroring = std::ranges::count(summaries, model::Status::Erroring, &Summary::status);
  const auto running = std::ranges::count(summaries, model::Status::InProgress, &Summary::status);
  const auto malformed = std::ranges::count(summaries, true, &Summary::malformed);
  const auto unstarted = std::ssize(rows) - complete - erroring - running - malformed;
  const auto if_any = [](auto count, std::string_view what) {
    return count > 0 ? fmt::format(", {} {}", count, what) : "";
  };
  context.say("Skyhook: {}\n\nSummary: {} nodes ({} complete, {} erroring, {} in progress{}{})\n", skyhook,
              rows.size(), complete, erroring, running, if_any(unstarted, "not started"),
              if_any(malformed, "malformed"));
  Row header{"NODE", "STATUS", "PACKAGES"};
  if (context.format() == Format::Wide) header.emplace_back("RESTARTS");
  context.write(render_table(header, rows));
  return {};
}

}  // namespace refit::cli
