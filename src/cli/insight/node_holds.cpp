#include "cli/insight/affair.hpp"

namespace refit::cli {
namespace {

Affair affair_of_hold(const engine::Fleet& fleet, const model::NodeHold& hold) {
  const model::Node* node = fleet.cluster.nodes.get(hold.node);
  if (node == nullptr) {
    return {Outlook::Blocked, "NodeNotFound", fmt::format(R"(there is no node "{}")", hold.node),
            "Delete the NodeHold."};
  }
  if (const JsonView told = hold.ready_condition(); told["reason"].text() == packages::write_refused_reason)
    return refused_write(told["message"].string());
  const auto answer = fleet.hold_answers.find(hold.name);
  if (answer != fleet.hold_answers.end() && answer->second.wait)
    return affair_at_gate(*answer->second.wait, *node);
  if (!hold.granted()) return {Outlook::Working, "Starting", "the operator has yet to hand the node over"};
  return {Outlook::Done, "Held", hold.reason.empty() ? "no reason was given" : hold.reason,
          hold.name == hold.node
              ? fmt::format("When the job is done: kubectl refit node release {}", hold.node)
              : fmt::format("When the job is done: kubectl delete nodehold {}", hold.name)};
}

}  // namespace

std::vector<Undertaking> survey_node_holds(const engine::Fleet& fleet, Instant /*now*/, const Scope& scope) {
  std::vector<Undertaking> all;
  for (const auto& [name, hold] : fleet.cluster.node_holds) {
    if (hold->deleting || !scope.takes_object(name) || !scope.takes_node(hold->node)) continue;
    Affair affair = affair_of_hold(fleet, *hold);
    affair.work = hold->holder_id();
    affair.node = hold->node;
    if (!affair.since)
      affair.since = parse_time(hold->ready_condition()["lastTransitionTime"].text()).value_or(hold->created);
    all.push_back({hold->holder_id(), hold->granted(), "", {std::move(affair)}});
  }
  return all;
}

}  // namespace refit::cli
