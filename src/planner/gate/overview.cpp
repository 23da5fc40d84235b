#include "planner/gate/overview.hpp"

#include <algorithm>

#include "model/sparse.hpp"

namespace refit::gate {
namespace {

constexpr std::size_t most_waiting_nodes = 20;

model::Condition policy_readiness(const model::MaintenancePolicy& policy, const PolicyUsage& usage) {
  if (!policy.problem.empty()) return {"Ready", false, "InvalidSpec", "It grants nothing: " + policy.problem};
  if (auto zones = policy.schedule.unknown_zones(); !zones.empty())
    return {"Ready", false, "UnknownTimeZone", zones};
  if (usage.matching == 0)
    return {"Ready", true, "NoNodeSelected", "It governs nothing: " + matches_no_node(policy.node_selector)};
  if (policy.paused) return {"Ready", true, "Paused", "The policy is paused, so nothing starts on its nodes"};
  return {"Ready", true, "InForce", "The policy is in force"};
}

model::Histogram histogram_of_seconds(std::string name, std::string help) {
  model::Histogram histogram{std::move(name), std::move(help)};
  for (const double bound : {1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600, 14400})
    histogram.buckets.emplace_back(bound, 0);
  return histogram;
}

std::string_view state_of(const model::Node& node, const Standing& standing) {
  if (standing.held) return "held";
  if (!node.ready()) return "not_ready";
  return node.unschedulable ? "cordoned" : "in_service";
}

}  // namespace

PolicyStatus render_policy_status(const Ledger& ledger, const model::MaintenancePolicy& policy,
                                  const std::vector<WaitingNodes>& queues, Instant now) {
  const auto& usages = ledger.usages();
  const auto usage =
      std::ranges::find(usages, policy.name, [](const PolicyUsage& each) { return each.policy->name; });
  const auto index = static_cast<std::size_t>(usage - usages.begin());
  std::size_t waiting = 0;
  planner::ByName<const Wait*> named;
  for (const auto& queue : queues) {
    if (std::ranges::count(queue.standing.policies, index, &PolicyMatch::policy) == 0) continue;
    waiting += queue.nodes;
    for (const auto& node : queue.first_nodes) waiting -= named.emplace(node, &queue.wait).second ? 0 : 1;
  }
  json::array waiting_nodes;
  for (const auto& [node, wait] : named) {
    if (waiting_nodes.size() == most_waiting_nodes) break;
    waiting_nodes.push_back(
        json::object{{"name", node}, {"reason", model::name_of(wait->reason)}, {"message", wait->cause}});
  }

  const bool may_open = policy.problem.empty() && !policy.paused;
  const auto opening = may_open ? policy.schedule.at(now) : model::Opening{.open = false};
  json::object status{{"observedGeneration", policy.generation},
                      {"selected", usage->selected},
                      {"unavailable", std::ssize(usage->unavailable)},
                      {"held", usage->held},
                      {"waiting", static_cast<std::int64_t>(waiting)},
                      {"windowOpen", opening.open},
                      {"conditions", model::conditions_to_json({policy_readiness(policy, *usage)},
                                                               JsonView(policy.status)["conditions"],
                                                               policy.generation, now)}};
  model::put_time(status, "nextChange", opening.changes);
  json::array checks;
  for (const auto& check : policy.health_checks) {
    const auto [state, message] = ledger.health_of(policy, check);
    auto& told = checks.emplace_back(json::object{{"name", check.name}, {"state", model::name_of(state)}});
    model::put(told.get_object(), "message", json::string(message));
  }
  model::put(status, "healthChecks", std::move(checks));
  model::put(status, "waitingNodes", std::move(waiting_nodes));
  return {std::move(status), opening.changes};
}

std::vector<model::Gauge> gauges(const planner::Cluster& cluster, const Ledger& ledger,
                                 const std::vector<WaitingNodes>& queues) {
  std::map<std::string_view, std::int64_t> states{
      {"held", 0}, {"not_ready", 0}, {"cordoned", 0}, {"in_service", 0}};
  for (const auto& [name, node] : cluster.nodes) ++states[state_of(*node, ledger.standing(name))];
  model::Gauge nodes{"refit_nodes",
                     "Nodes that are held by the gate, not Ready, cordoned by others, or in service."};
  for (const auto& [state, count] : states) nodes.samples.push_back({{{"state", std::string(state)}}, count});

  std::map<Reason, std::int64_t> reasons;
  for (const auto& queue : queues) reasons[queue.wait.reason] += static_cast<std::int64_t>(queue.nodes);
  model::Gauge waiting{"refit_gate_waiting_nodes", "Nodes that wait at the gate, by what they wait for."};
  for (const auto reason : model::all_of_enum<Reason>()) {
    waiting.samples.push_back({{{"reason", std::string(model::name_of(reason))}}, reasons[reason]});
  }
  return {std::move(nodes), std::move(waiting)};
}

Timings::Timings()
    : drain_(histogram_of_seconds("refit_drain_duration_seconds",
                                  "From the first eviction until the node was clear.")),
      out_of_service_(
          histogram_of_seconds("refit_out_of_service_seconds", "From the cordon until it was lifted.")) {}

void Timings::note(const model::Node& before, const model::Node& after, Instant now) {
  if (model::value_of(before.annotations, model::own::hold) ==
      model::value_of(after.annotations, model::own::hold))
    return;
  const auto old = model::Hold::readable(before.annotations);
  const auto next = model::Hold::readable(after.annotations);
  if (!old || !old->cordons() || old->holders.empty()) return;
  const auto seconds_since = [&](Instant start) {
    return std::chrono::duration<double>(now - start).count();
  };
  if (!next || !next->cordons() || next->holders.empty()) {
    out_of_service_.observe(seconds_since(old->since));
  } else if (const auto began = old->holders.front().evicting_since;
             began && !next->holders.front().done &&
             (!next->waiting || next->waits_for(Reason::VolumesInUse) ||
              next->waits_for(Reason::ControlPlane))) {
    drain_.observe(seconds_since(*began));
  }
}

}  // namespace refit::gate
