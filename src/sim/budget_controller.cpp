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
  struct PodCounts {
    std::int64_t total = 0;
    std::int64_t healthy = 0;
    std::map<std::pair<std::string, std::string>, std::int64_t> by_owner;  // Its name and UID.
  };

  static bool is_healthy(const Object& pod) { return pod.ready() && !pod.terminating(); }

  // Adds or takes away one version of a pod.
  void count(const Object& pod, int step) {
    for (const std::string& key : store().budgets_of(pod)) {
      PodCounts& counts = counts_[std::string(pod.ns())][key];
      counts.total += step;
      if (is_healthy(pod)) counts.healthy += step;
      if (const JsonView owner = pod.controller()) {
        const std::pair id(owner["name"].string(), owner["uid"].string());
        counts.by_owner[id] += step;
        if (counts.by_owner[id] == 0) counts.by_owner.erase(id);
      }
      mark(key);
    }
  }

  void on_budget(const Change& change) {
    const Object& budget = change.object();
    if (change.before["spec"]["selector"].value() != change.after["spec"]["selector"].value()) {
      to_recount_.emplace(budget.ns());
    }
    if (change.writer != writer) mark(budget.key());
  }

  void on_pod(const Change& change) {
    const auto& [before, after] = std::tie(change.before, change.after);
    if (before.has_same("metadata", after) && is_healthy(before) == is_healthy(after)) return;
    count(before, -1);
    count(after, 1);
  }

  // Once for all the budgets that come together, as when a cluster is copied in.
  void recount() {
    for (const std::string& ns : std::exchange(to_recount_, {})) {
      counts_.erase(ns);
      for (const Object& pod : store().list(kube::pods, ns)) count(pod, 1);
    }
  }

  // What the pods' ReplicaSets and StatefulSets want. A pod of any other controller stands for itself.
  [[nodiscard]] std::int64_t wanted_pods(std::string_view ns, const PodCounts& members) const {
    std::int64_t total = 0;
    for (const auto& [owner, pods] : members.by_owner) {
      Object set = store().get(kube::replica_sets, object_key(ns, owner.first));
      if (set.uid() != owner.second) set = store().get(kube::stateful_sets, object_key(ns, owner.first));
      total += set.uid() == owner.second ? set["spec"]["replicas"].integer(1) : pods;
    }
    return total;
  }

  void sync(const std::string& key) override {
    recount();
    const Object budget = store().get(kube::disruption_budgets, key);
    if (!budget) return;
    const PodCounts& members = counts_[std::string(budget.ns())][key];
    const JsonView minimum = budget["spec"]["minAvailable"];
    const JsonView maximum = budget["spec"]["maxUnavailable"];
    const std::int64_t expected =
        minimum.optional_integer() ? members.total : wanted_pods(budget.ns(), members);
    const std::int64_t desired =
        maximum ? std::max<std::int64_t>(0, expected - scaled(maximum, expected)) : scaled(minimum, expected);
    const std::int64_t healthy = members.healthy;
    api().set_status(
        kube::disruption_budgets, key,
        {{"observedGeneration", budget.metadata()["generation"].integer()},
         {"expectedPods", expected},
         {"desiredHealthy", desired},
         {"currentHealthy", healthy},
         {"disruptionsAllowed", expected > 0 ? std::max<std::int64_t>(0, healthy - desired) : 0}},
        writer);
  }

  std::map<std::string, std::map<std::string, PodCounts>> counts_;  // By namespace and key.
  std::set<std::string> to_recount_;                                // Namespaces.
};

}  // namespace

std::unique_ptr<Controller> make_budget_controller(ApiServer& api, const Timing& timing) {
  return std::make_unique<BudgetController>(api, timing);
}

}  // namespace refit::sim
