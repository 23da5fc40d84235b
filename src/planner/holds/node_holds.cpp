#include "planner/holds/node_holds.hpp"

#include <algorithm>

namespace refit::holds {
namespace {

std::vector<const model::NodeHold*> requests_for(const planner::NodePass& pass) {
  std::vector<const model::NodeHold*> all;
  for (const auto& [name, hold] : pass.cluster.node_holds) {
    if (hold->node == pass.stored.name && !hold->deleting) all.push_back(hold.get());
  }
  std::ranges::stable_sort(all, {}, &model::NodeHold::created);
  return all;
}

model::Condition readiness(const planner::Cluster& cluster, const model::NodeHold& hold,
                           const gate::Answer* answer) {
  if (cluster.nodes.get(hold.node) == nullptr) {
    return {"Ready", false, "NodeNotFound", fmt::format("spec.nodeName: there is no node \"{}\"", hold.node)};
  }
  if (answer != nullptr && answer->cleared) {
    const bool drained = hold.mode != model::HoldMode::Cordon;
    return {"Ready", true, drained ? "Drained" : "Cordoned",
            fmt::format("The node is {} until this NodeHold is deleted",
                        drained ? "cordoned and empty" : "cordoned")};
  }
  if (answer == nullptr || !answer->wait) return {"Ready", false, "Pending", "The node is being cleared"};
  const auto& [reason, cause, until] = *answer->wait;
  return {"Ready", false, std::string(model::name_of(reason)),
          fmt::format("{}. {}", cause, model::remedy(reason))};
}

json::object status_with(const model::NodeHold& hold, const model::Condition& ready, Instant now) {
  return {{"observedGeneration", hold.generation},
          {"conditions",
           model::conditions_to_json({ready}, JsonView(hold.status)["conditions"], hold.generation, now)}};
}

}  // namespace

void request(const planner::NodePass& pass, std::vector<gate::HoldRequest>& requests) {
  for (const auto* hold : requests_for(pass)) {
    requests.push_back(
        {.id = hold->holder_id(), .mode = hold->mode, .by_hand = true, .urgent = hold->urgent});
  }
}

Answers advance(planner::NodePass& pass, gate::NodeGate& gate) {
  Answers answers;
  for (const auto* hold : requests_for(pass)) {
    auto answer = gate.answer(hold->holder_id());
    if (answer.cleared) {
      gate.disturb(hold->holder_id());
      const bool was_ready =
          model::find_condition(JsonView(hold->status)["conditions"], "Ready")["status"].text() == "True";
      answer.cleared =
          pass.stored.unschedulable && (was_ready || pass.memory.read_since_cordon || pass.freshly_read());
    }
    answers.emplace(hold->name, std::move(answer));
  }
  return answers;
}

json::object render_status(const planner::Cluster& cluster, const model::NodeHold& hold,
                           const gate::Answer* answer, Instant now) {
  return status_with(hold, readiness(cluster, hold, answer), now);
}

json::object render_refusal(const model::NodeHold& hold, std::string_view error, Instant now) {
  return status_with(hold, {"Ready", false, "WriteRefused", std::string(error)}, now);
}

}  // namespace refit::holds
