// verify: asks the operator to verify a Skyhook's nodes, and lists what it finds.

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/commands/skyhooks/targets.hpp"
#include "cli/insight/live_view.hpp"

namespace refit::cli {
namespace {

constexpr Duration usual_verify_timeout = 30min;
constexpr int drift_exit_code = 2;

struct Results {
  json::object nodes;
  std::size_t pending = 0;
};

Results results_for(const engine::Manager& manager, const packages::Skyhook& skyhook,
                    const std::string& request) {
  Results results;
  for (const auto& [name, node] : manager.cluster.nodes) {
    if (!skyhook.spec.node_selector.matches(node->labels)) continue;
    const json::value details = manager.describe(*node).members;
    const auto found = JsonView(details)["verified"][skyhook.name];
    auto& result = results.nodes[name].emplace_object();
    if (found["request"].text() == request) {
      result = {{"drift", found["drift"].array()}, {"unknown", found["unknown"].array()}};
    } else if (found["obstacle"] && found["requested"].text() == request) {
      result["skipped"] = found["obstacle"].text();
    } else {
      result["unknown"].emplace_array().emplace_back("it has not answered; is the operator running?");
      ++results.pending;
    }
  }
  return results;
}

Result<> set_request(Cluster& cluster, const packages::Skyhook& skyhook, json::value request) {
  json::object patch;
  object_at(patch, {"metadata", "annotations"})[model::own::verify] = std::move(request);
  TRY(about(
      fmt::format(R"(cannot annotate {} "{}")", skyhook.api->kind, skyhook.name),
      cluster.call(kube::merge_patch(packages::objects_of(*skyhook.api).path("", skyhook.name), patch))));
  return {};
}

Result<> present_results(Context& context, const packages::Skyhook& skyhook, const json::object& nodes) {
  const bool prints = context.present(json::object{{"name", skyhook.name}, {"nodes", nodes}}, false, "");
  std::size_t drifted = 0;
  std::size_t unknown = 0;
  std::size_t skipped = 0;
  for (const auto& [node, value] : nodes) {
    const JsonView result(value);
    const auto tell = [&, &node = node](std::string_view lead, const std::vector<std::string>& lines) {
      for (const auto& line : prints ? lines : std::vector<std::string>())
        context.write(render_paragraph(fmt::format("{}: {}", std::string_view(node), lead), line, SIZE_MAX));
      return lines.empty() ? 0U : 1U;
    };
    drifted += tell("", result["drift"].strings());
    unknown += tell("not verified: ", result["unknown"].strings());
    if (result["skipped"]) skipped += tell("skipped: ", {result["skipped"].string()});
  }
  if (prints) {
    context.say("{} of {} verified {} drifted.", drifted, nodes.size() - skipped,
                drifted == 1 ? "has" : "have");
    if (drifted > 0)
      context.say("To mend one: kubectl refit package rerun PACKAGE --skyhook {} --node NODE", skyhook.name);
  }
  if (drifted > 0) context.exit_code = drift_exit_code;
  if (drifted > 0 || (unknown == 0 && skipped < nodes.size())) return {};
  return invalid("{} could not be verified", counted(unknown + skipped, "node"));
}

}  // namespace

Result<> run_verify(Context& context) {
  const auto skyhook = TRY(read_skyhook(context, context.argument(0)));
  const auto limit = TRY(context.duration("timeout")).value_or(usual_verify_timeout);
  if (!skyhook.problem.empty())
    return invalid("{} is invalid: {}", skyhook.holder_id().text(), skyhook.problem);
  const auto view = TRY(LiveView::open(context));
  if (const auto unmatched = engine::unmatched_in(view->look().cluster, skyhook.spec.node_selector);
      !unmatched.empty())
    return invalid("{}: {}", skyhook.holder_id().text(), unmatched);
  if (context.dry_run()) {
    context.say("[dry-run] Would verify {}", skyhook.holder_id().text());
    context.end_dry_run();
    return {};
  }
  Cluster* cluster = TRY(context.cluster());
  const Instant start = cluster->clock().now();
  if (skyhook.is_asked_to_verify)
    context.warn("this replaces a request that is under way, or was left behind");
  const auto request = fmt::format("{}/{:03}", format_time(start), start.time_since_epoch().count() % 1000);
  bool interrupted = false;
  const auto interrupt = context.backend().on_interrupt([&] { interrupted = true; });
  TRY(set_request(*cluster, skyhook, json::value(request)));
  Results results;
  do {
    cluster->sleep(250ms);
    results = results_for(view->look(), skyhook, request);
    context.show_progress(
        fmt::format("Verifying: {} of {} to go", results.pending, counted(results.nodes.size(), "node")));
  } while (results.pending > 0 && !interrupted && cluster->clock().now() < start + limit);
  // Left there, it would have each node verified after each change.
  if (const auto now = read_skyhook(context, skyhook.name);
      now && model::value_of(now->annotations, model::own::verify) == request)
    TRY(set_request(*cluster, skyhook, nullptr));
  if (!interrupted) return present_results(context, skyhook, results.nodes);
  context.exit_code = stopped_exit_code;
  return {};
}

}  // namespace refit::cli
