#include <algorithm>

#include "sim/controllers.hpp"
#include "sim/route.hpp"

namespace refit::sim {
namespace {

// A count, or a percentage of `total` rounded up.
std::int64_t scaled(JsonView amount, std::int64_t total) {
  if (const auto count = amount.optional_integer()) return *count;
  return (static_cast<std::int64_t>(to_number(amount.text())) * total + 99) / 100;
}

class BudgetController : public Controller {
 public:
  BudgetController(ApiServer& api, const Timing& timing) : Controller(api, timing) {
    watch(kube::disruption_budgets, [this](const Change& change) { on_budget(change); });
    watch(kube::pods, [this](const Change& change) { on_pod(change); });
  }

 private:
  static constexpr std::string_view writer = "disruption-controller";

  // Running counts of a budget's pods.
  struct Members {
    std::optional<model::Selector> selector;
    std::int64_t total = 0;
    std::int64_t healthy = 0;
    std::map<std::pair<std::string, std::string>, std::int64_t> by_owner;  // Its name and UID.

    // Adds or takes away one version of a pod, and says whether that is a member.
    bool count(const Object& pod, int step) {
      if (!pod || !selector || !selector->matches(pod.labels())) return false;
      total += step;
      if (pod.ready() && !pod.terminating()) healthy += step;
      if (const JsonView owner = pod.controller()) {
        const std::pair id(owner["name"].string(), owner["uid"].string());
        by_owner[id] += step;
        if (by_owner[id] == 0) by_owner.erase(id);
      }
      return true;
    }
  };

  void on_budget(const Change& change) {
    const Object& budget = change.object();
    auto& budgets = by_namespace_[std::string(budget.ns())];
    if (!change.after) {
      budgets.erase(budget.key());
      return;
    }
    if (!change.before || change.before["spec"].value() != budget["spec"].value()) {
      Members& members = budgets[budget.key()] = {.selector = selector_of_budget(budget)};
      for (const Object& pod : store().list(kube::pods, budget.ns())) members.count(pod, 1);
    }
    if (change.writer != writer) mark(budget.key());
  }

  void on_pod(const Change& change) {
    const auto budgets = by_namespace_.find(change.object().ns());
    if (budgets == by_namespace_.end()) return;
    for (auto& [key, members] : budgets->second) {
      const bool was_member = members.count(change.before, -1);
      if (members.count(change.after, 1) || was_member) mark(key);
    }
  }

  // What the pods' ReplicaSets and StatefulSets want. A pod of any other controller stands for itself.
  [[nodiscard]] std::int64_t wanted_pods(std::string_view ns, const Members& members) const {
    std::int64_t total = 0;
    for (const auto& [owner, pods] : members.by_owner) {
      Object set = store().get(replica_sets, object_key(ns, owner.first));
      if (set.uid() != owner.second) set = store().get(stateful_sets, object_key(ns, owner.first));
      total += set.uid() == owner.second ? set["spec"]["replicas"].integer(1) : pods;
    }
    return total;
  }

  void sync(const std::string& key) override {
    const Object budget = store().get(kube::disruption_budgets, key);
    if (!budget) return;
    const Members& members = by_namespace_.find(budget.ns())->second.at(key);
    const JsonView minimum = budget["spec"]["minAvailable"];
    const JsonView maximum = budget["spec"]["maxUnavailable"];
    const std::int64_t expected =
        minimum.optional_integer() ? members.total : wanted_pods(budget.ns(), members);
    const std::int64_t desired =
        maximum ? std::max<std::int64_t>(0, expected - scaled(maximum, expected)) : scaled(minimum, expected);
    const std::int64_t healthy = members.healthy;
    api().edit(kube::disruption_budgets, key, writer, [&](json::object& content) {
      content["status"] = json::object{
          {"observedGeneration", budget.metadata()["generation"].integer()},
          {"expectedPods", expected},
          {"desiredHealthy", desired},
          {"currentHealthy", healthy},
          {"disruptionsAllowed", expected > 0 ? std::max<std::int64_t>(0, healthy - desired) : 0}};
    });
  }

  std::map<std::string, std::map<std::string, Members>, std::less<>> by_namespace_;
};

}  // namespace

std::optional<model::Selector> selector_of_budget(const Object& budget) {
  const JsonView given = budget["spec"]["selector"];
  auto selector = model::Selector::from_json(given);
  if (!given || !selector) return std::nullopt;
  return std::move(*selector);
}

std::unique_ptr<Controller> make_budget_controller(ApiServer& api, const Timing& timing) {
  return std::make_unique<BudgetController>(api, timing);
}

}  // namespace refit::sim
