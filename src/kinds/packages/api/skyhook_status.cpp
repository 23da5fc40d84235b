#include "kinds/packages/api/skyhook_status.hpp"

#include <algorithm>

#include "model/meta.hpp"
#include "model/sparse.hpp"

namespace refit::packages {

BatchState BatchState::from_json(JsonView state) {
  return {std::max<std::int64_t>(1, state["currentBatch"].integer()),
          state["consecutiveFailures"].integer(),
          state["completedNodes"].integer(),
          state["failedNodes"].integer(),
          state["lastBatchSize"].integer(),
          state["shouldStop"].boolean(),
          state["lastBatchFailed"].boolean()};
}

json::object BatchState::to_json() const {
  json::object state;
  model::put(state, "currentBatch", current_batch);
  model::put(state, "consecutiveFailures", consecutive_failures);
  model::put(state, "completedNodes", completed_nodes);
  model::put(state, "failedNodes", failed_nodes);
  model::put(state, "lastBatchSize", last_batch_size);
  model::put(state, "shouldStop", should_stop);
  model::put(state, "lastBatchFailed", last_batch_failed);
  return state;
}

SkyhookStatus SkyhookStatus::from_json(JsonView status) {
  SkyhookStatus result{.stored = status.object()};
  auto& [members, offset, states] = result.batches;
  offset = status["nodeOrderOffset"].integer();

  std::vector<std::pair<Instant, std::string_view>> in_order;
  for (const auto& [node, time] : status["nodePriority"].members())
    in_order.emplace_back(model::time_of(time), node);
  std::ranges::sort(in_order);
  for (auto order = offset; const auto& [time, node] : in_order) members.emplace(node, Pick{time, order++});

  for (const auto& [name, compartment] : status["compartmentStatuses"].members()) {
    if (compartment["batchState"]) states.emplace(name, BatchState::from_json(compartment["batchState"]));
  }
  for (const auto& [package, list] : status["configUpdates"].members()) {
    const auto keys = list.strings();
    result.config_updates[std::string(package)] = {keys.begin(), keys.end()};
  }
  return result;
}

}  // namespace refit::packages
