#include "cli/unmatched.hpp"

#include "engine/kind.hpp"

namespace refit::cli {

void warn_unless_a_node_matches(Context& context, std::string_view kind, std::string_view name,
                                const model::Selector& selector) {
  const auto cluster = context.cluster();
  if (!cluster || selector.empty()) return;
  const auto page =
      (*cluster)->call(kube::get(kube::Query{kube::nodes, "", selector.text()}.path("limit=1")));
  // A page may be empty and yet not be the last.
  if (page && JsonView(*page)["items"].array().empty() &&
      JsonView(*page)["metadata"]["continue"].text().empty())
    context.warn(fmt::format("{}/{}: {}", kind, name, model::matches_no_node(selector)));
}

Result<std::vector<model::MaintenancePolicy>> read_policies(Cluster& cluster) {
  const auto objects = TRY(
      about("listing MaintenancePolicies", cluster.list({engine::resource_of<model::MaintenancePolicy>})));
  std::vector<model::MaintenancePolicy> policies;
  policies.reserve(objects.size());
  for (const JsonView object : objects) policies.push_back(model::MaintenancePolicy::from_json(object));
  return policies;
}

bool is_stop(const model::MaintenancePolicy& policy) {
  return policy.paused || (policy.max_unavailable && policy.max_unavailable->ceiling(1) == 0);
}

void warn_of_idle_stops(Context& context) {
  const auto cluster = context.cluster();
  if (!cluster) return;
  const auto policies = read_policies(**cluster);
  if (!policies) return;
  for (const auto& policy : *policies) {
    if (is_stop(policy))
      warn_unless_a_node_matches(context, model::MaintenancePolicy::kind, policy.name, policy.node_selector);
  }
}

}  // namespace refit::cli
