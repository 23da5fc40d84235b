#include "cli/insight/fleet_status.hpp"

#include "cli/insight/findings.hpp"
#include "model/sparse.hpp"

namespace refit::cli {
namespace {

// Most drains meet a PodDisruptionBudget for a while.
constexpr Duration budget_patience = 10min;
constexpr Duration week = std::chrono::weeks(1);
constexpr auto usual_domain_keys =
    model::spelled("nvidia.com/gpu.clique", "topology.kubernetes.io/rack", "rack",
                   "topology.kubernetes.io/zone", "topology.kubernetes.io/region");

bool calls_for_person(const Finding& finding, Instant now) {
  return finding.needs_person() && (finding.reason != model::name_of(gate::Reason::PodDisruptionBudget) ||
                                    now >= finding.since.value_or(now) + budget_patience);
}

json::object group_json(const FindingGroup& group) {
  auto object = group.first().to_json();
  object.erase("cause");
  object["causes"] = to_json(group.causes(3));
  object["nodes"] = to_json(group.nodes());
  return object;
}

json::object invalid_json(const model::HolderId& id, const std::string& problem) {
  const Finding finding{Outlook::Failed, "InvalidSpec", problem, "Correct or delete it.", {}, {}, id};
  auto object = group_json({{&finding}});
  object["nodes"].emplace_array();
  return object;
}

json::object work_json(const Explanation& work) {
  std::array<std::int64_t, model::spellings<Outlook>.size()> counts{};
  for (const Finding& each : work.findings) ++counts.at(std::to_underlying(each.outlook));
  json::object object{
      {"kind", work.id.kind}, {"name", work.id.name}, {"over", work.over()}, {"nodes", work.findings.size()}};
  for (const auto outlook : model::all_of_enum<Outlook>())
    object_at(object, {"counts"})[model::name_of(outlook)] = counts.at(std::to_underlying(outlook));
  model::put(object, "warning", json::string(work.unmatched));
  auto& open = object["open"].emplace_array();
  for (const FindingGroup& group : group_findings(work.findings)) open.push_back(group_json(group));
  return object;
}

json::object policy_json(const gate::PolicyUsage& usage, Instant now) {
  const auto& policy = *usage.policy;
  const auto today = std::chrono::floor<std::chrono::days>(now);
  auto object = policy_limits(usage, today - week, today + week);
  const auto opening = policy.schedule.at(now);
  object.insert({{"nodes", usage.selected},
                 {"unavailable", usage.unavailable.size()},
                 {"held", usage.held},
                 {"paused", policy.paused},
                 {"windowOpen", opening.open && policy.problem.empty()}});
  model::put_time(object, "nextChange", opening.changes);
  return object;
}

std::string_view service_of(const model::Node& node, const std::optional<model::Hold>& hold) {
  if (hold && hold->takes_share()) return "held";
  if (!node.ready()) return "notReady";
  if (hold && hold->reserves()) return "reserved";
  return node.unschedulable ? "cordoned" : "inService";
}

json::object node_row(const model::Node& node, const std::optional<model::Hold>& hold,
                      const Finding* most_pressing, const planner::Names& domain_keys) {
  json::object row{{"name", node.name}, {"service", service_of(node, hold)}};
  row["state"] = model::name_of(most_pressing != nullptr ? most_pressing->outlook : Outlook::Done);
  if (most_pressing != nullptr)
    row.insert({{"work", most_pressing->work.text()}, {"reason", most_pressing->reason}});
  for (const auto& key : domain_keys) {
    if (const auto label = node.labels.find(key); label != node.labels.end())
      object_at(row, {"domains"})[key] = label->second;
  }
  if (!hold || !hold->takes_share()) return row;
  row["heldSince"] = format_time(hold->since);
  auto& holders = row["holders"].emplace_array();
  for (const auto& holder : hold->holders) holders.emplace_back(holder.id.text());
  return row;
}

}  // namespace

json::object policy_limits(const gate::PolicyUsage& usage, Instant from, Instant until) {
  constexpr std::size_t most_spans = 500;
  const auto& policy = *usage.policy;
  json::object object{{"name", policy.name}};
  if (policy.max_unavailable) object["budget"] = policy.max_unavailable->ceiling(usage.selected);
  auto& closed = object["closed"].emplace_array();
  for (Instant time = from; time < until && closed.size() < most_spans;) {
    const auto opening = policy.schedule.at(time);
    const auto end = std::min(opening.changes.value_or(until), until);
    if (!opening.open)
      closed.push_back(json::object{{"from", format_time(time)}, {"until", format_time(end)}});
    time = end;
  }
  return object;
}

json::object fleet_status(const engine::Manager& manager) {
  const Instant now = manager.clock.now();
  const auto all = manager.explain();
  json::array attention;
  json::array work;
  std::vector<Finding> stuck;
  std::unordered_map<std::string_view, const Finding*> most_pressing;
  for (const Explanation& each : all) {
    work.push_back(work_json(each));
    if (!each.problem.empty()) attention.push_back(invalid_json(each.id, each.problem));
    for (const Finding& finding : each.findings) {
      if (each.problem.empty() && calls_for_person(finding, now)) stuck.push_back(finding);
      if (finding.over()) continue;
      auto& known = most_pressing[finding.node];
      if (known == nullptr || finding.outlook > known->outlook) known = &finding;
    }
  }
  json::array policies;
  planner::Names domain_keys(usual_domain_keys.begin(), usual_domain_keys.end());
  for (const auto& usage : manager.gate.ledger.usages()) {
    const auto& policy = *usage.policy;
    policies.push_back(policy_json(usage, now));
    if (!policy.topology_key.empty()) domain_keys.insert(policy.topology_key);
    if (!policy.problem.empty())
      attention.push_back(invalid_json({std::string(policy.kind), policy.name}, policy.problem));
  }
  for (const FindingGroup& group : group_findings(stuck)) attention.push_back(group_json(group));

  json::array nodes;
  std::map<std::string_view, std::int64_t> services;
  for (const auto& [name, node] : manager.cluster.nodes) {
    const auto hold = model::Hold::readable(node->annotations);
    ++services[service_of(*node, hold)];
    nodes.push_back(node_row(*node, hold, most_pressing[name], domain_keys));
  }
  json::object status{{"time", format_time(now)}};
  for (const char* service : {"inService", "held", "reserved", "cordoned", "notReady"})
    object_at(status, {"service"})[service] = services[service];
  status["attention"] = std::move(attention);
  status["work"] = std::move(work);
  status["policies"] = std::move(policies);
  status["nodes"] = std::move(nodes);
  return status;
}

}  // namespace refit::cli
