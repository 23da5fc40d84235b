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

  struct Members {
    std::optional<model::Selector> selector;
    Store::Objects pods;

    // Whether the pod is, or was until now, a member.
    bool update(const std::string& key, const Object& pod) {
      if (!pod || !selector || !selector->matches(pod.labels())) return pods.erase(key) > 0;
      pods[key] = pod;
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
      for (const Object& pod : store().list(kube::pods, budget.ns())) members.update(pod.key(), pod);
    }
    if (change.writer != writer) mark(budget.key());
  }

  void on_pod(const Change& change) {
    const auto budgets = by_namespace_.find(change.object().ns());
    if (budgets == by_namespace_.end()) return;
    for (auto& [key, members] : budgets->second) {
      if (members.update(change.object().key(), change.after)) mark(key);
    }
  }

  // What the pods' ReplicaSets want. A pod of any other controller stands for itself.
  [[nodiscard]] std::int64_t wanted_pods(const Store::Objects& pods) const {
    std::map<std::string_view, std::int64_t> by_owner;
    for (const auto& [key, pod] : pods) {
      const JsonView owner = pod.controller();
      if (!owner) continue;
      const Object set = store().get(replica_sets, object_key(pod.ns(), owner["name"].text()));
      std::int64_t& wanted = by_owner[owner["uid"].text()];
      wanted = set.uid() == owner["uid"].text() ? set["spec"]["replicas"].integer(1) : wanted + 1;
    }
    std::int64_t total = 0;
    for (const auto& [owner, wanted] : by_owner) total += wanted;
    return total;
  }

  void sync(const std::string& key) override {
    const Object budget = store().get(kube::disruption_budgets, key);
    if (!budget) return;
    const Store::Objects& pods = by_namespace_.find(budget.ns())->second.at(key).pods;
    const JsonView minimum = budget["spec"]["minAvailable"];
    const JsonView maximum = budget["spec"]["maxUnavailable"];
    const std::int64_t expected = minimum.optional_integer() ? std::ssize(pods) : wanted_pods(pods);
    const std::int64_t desired =
        maximum ? std::max<std::int64_t>(0, expected - scaled(maximum, expected)) : scaled(minimum, expected);
    const std::int64_t healthy = std::ranges::count_if(
        pods, [](const auto& each) { return each.second.ready() && !each.second.terminating(); });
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
