// pause --all and resume --all: one MaintenancePolicy of the plugin's own, over every node.

#include "cli/commands.hpp"
#include "cli/unmatched.hpp"
#include "engine/kind.hpp"
#include "model/maintenance_policy.hpp"

namespace refit::cli {
namespace {

constexpr std::string_view pausing_policy = "refit-pause-all";

Result<std::vector<model::MaintenancePolicy>> listed_policies(Cluster& cluster) {
  auto policies = read_policies(cluster);
  if (!policies && policies.error().kind == ErrorKind::NotFound)
    return invalid("the cluster has no MaintenancePolicy kind; install Refit's chart");
  return policies;
}

}  // namespace

Result<> pause_all(Context& context) {
  Cluster* cluster = TRY(context.cluster());
  const auto policies = TRY(listed_policies(*cluster));
  if (context.dry_run()) context.say("[dry-run] Would pause all work, on every node");
  if (!TRY(context.go_ahead("This will pause all work, on every node."))) return {};

  json::object policy{{"apiVersion", model::own::api_version}, {"kind", model::MaintenancePolicy::kind}};
  object_at(policy, {"metadata"})["name"] = pausing_policy;
  object_at(policy, {"spec"})["paused"] = true;
  auto request = kube::create(engine::resource_of<model::MaintenancePolicy>.collection_path(), policy);
  if (std::ranges::count(policies, pausing_policy, &model::MaintenancePolicy::name) > 0) {
    object_at(policy, {"spec"})["nodeSelector"] = nullptr;
    request =
        kube::merge_patch(engine::resource_of<model::MaintenancePolicy>.path("", pausing_policy), policy);
  }
  const auto stored = TRY(about("cannot pause", cluster->call(std::move(request))));
  // A server drops a field that its definition lacks, and says nothing.
  if (!model::MaintenancePolicy::from_json(stored).paused) {
    return invalid(
        "nothing is paused: the cluster's MaintenancePolicy kind has no spec.paused. Upgrade Refit's chart, "
        R"(or set maxUnavailable: 0 in the policy "{}")",
        pausing_policy);
  }
  context.say(
      "All work is paused by MaintenancePolicy \"{}\". Nodes that are part-way through theirs finish it.\n"
      "To go on, run: kubectl refit resume --all",
      pausing_policy);
  return {};
}

Result<> resume_all(Context& context) {
  Cluster* cluster = TRY(context.cluster());
  const auto policies = TRY(listed_policies(*cluster));
  const auto own = std::ranges::find(policies, pausing_policy, &model::MaintenancePolicy::name);
  if (own == policies.end()) {
    context.say(R"(Nothing is paused by "pause --all")");
  } else {
    if (context.dry_run()) context.say(R"([dry-run] Would delete MaintenancePolicy "{}")", pausing_policy);
    if (!TRY(context.go_ahead(R"(This will resume the work that "pause --all" stopped.)"))) return {};
    TRY(about("cannot resume",
              cluster->call(kube::remove(
                  engine::resource_of<model::MaintenancePolicy>.path("", pausing_policy), own->uid))));
    context.say(R"(Resumed: MaintenancePolicy "{}" is deleted)", pausing_policy);
  }
  for (const auto& policy : policies) {
    if (policy.name == pausing_policy || !is_stop(policy)) continue;
    context.say(R"(MaintenancePolicy "{}" {})", policy.name,
                policy.paused ? "is still paused" : "still has maxUnavailable 0");
  }
  warn_of_idle_stops(context);
  return {};
}

}  // namespace refit::cli
