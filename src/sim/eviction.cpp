#include "sim/api_server.hpp"

namespace refit::sim {
namespace {

std::unexpected<Refusal> budget_refuses(std::string_view cause, std::optional<int> retry_after = {}) {
  Refusal refusal{429, "TooManyRequests",
                  "Cannot evict pod as it would violate the pod's disruption budget."};
  array_at(refusal.details, "causes")
      .push_back(json::object{{"reason", "DisruptionBudget"}, {"message", cause}});
  if (retry_after) refusal.details["retryAfterSeconds"] = *retry_after;
  return std::unexpected(std::move(refusal));
}

// The budget that evicting the pod draws on. It is absent if the pod may go for nothing.
Answer<Object> budget_to_charge(const Store& store, const Object& pod) {
  if (pod.phase() == "Pending" || pod.finished() || pod.terminating()) return Object();

  const std::vector<std::string> budgets = store.budgets_of(pod);
  if (budgets.empty()) return Object();
  if (budgets.size() > 1) {
    return std::unexpected(Refusal{
        500, "",
        "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support."});
  }

  Object budget = store.get(kube::disruption_budgets, budgets.front());
  const JsonView status = budget["status"];
  const auto healthy = status["currentHealthy"].integer();
  const auto desired = status["desiredHealthy"].integer();
  if (!pod.ready() && (budget["spec"]["unhealthyPodEvictionPolicy"].text() == "AlwaysAllow" ||
                       (healthy >= desired && desired > 0))) {
    return Object();
  }
  if (status["observedGeneration"].integer() < budget.metadata()["generation"].integer()) {
    return budget_refuses(
        fmt::format("The disruption budget {} is still being processed by the server.", budget.name()), 10);
  }
  if (status["disruptionsAllowed"].integer() <= 0) {
    return budget_refuses(fmt::format("The disruption budget {} needs {} healthy pods and has {} currently",
                                      budget.name(), desired, healthy));
  }
  return budget;
}

}  // namespace

Answer<> ApiServer::evict(std::string_view pod_key, const DeleteOptions& options, std::string_view writer) {
  const Kind& pods = store_.kind(kube::pods);
  const Object pod = TRY(existing(pods, pod_key));
  // The real server, too, asks the budget before it looks at the preconditions.
  if (const Object budget = TRY(budget_to_charge(store_, pod))) {
    edit(kube::disruption_budgets, budget.key(), {"status"}, writer, [&](json::object& content) {
      object_at(content, {"status"})["disruptionsAllowed"] =
          budget["status"]["disruptionsAllowed"].integer() - 1;
    });
  }
  TRY(remove(pods, pod_key, options, writer));
  return {};
}

}  // namespace refit::sim
