#include "engine/health_monitor.hpp"
#include "engine/manager.hpp"

namespace refit::engine {
namespace {

class PolicyController final : public Controller {
 public:
  explicit PolicyController(Manager& manager)
      : manager_(manager), objects_(manager, *this, Priority::Status) {
    auto& store = manager.cluster.maintenance_policies;
    manager.informers.watch(model::MaintenancePolicy::kind, {resource_of<model::MaintenancePolicy>},
                            manager.cluster, store);
    manager.informers.on_change(store, [this](const auto& change) {
      if (!change.keeps_spec()) manager_.gate.recount();
      health_.follow_policies();
      objects_.add(change.object().name);
    });
  }

  void start() override { health_.follow_policies(); }

  void requeue() override {
    for (const auto& item : manager_.cluster.maintenance_policies) objects_.add(item.first);
  }

  std::optional<ObjectPlan> reconcile(const std::string& key, const gate::ReconcileInput& input) override {
    const auto* policy = input.cluster.maintenance_policies.get(key);
    if (policy == nullptr) return std::nullopt;
    if (input.now < input.status_due) return ObjectPlan{.wake_at = input.status_due};
    const auto [status, changes] =
        gate::render_policy_status(input.ledger, *policy, manager_.gate.queues(), input.now);
    ObjectPlan plan{.wake_at = changes};
    plan.set_status(*policy, status, input.now + 1s);
    return plan;
  }

  void add_metrics(model::Metrics& metrics) const override {
    const auto& state = manager_.gate;
    std::ranges::move(gate::gauges(manager_.cluster, state.ledger, state.queues()),
                      std::back_inserter(metrics.gauges));
    if (manager_.nodes.all_have_reported())
      metrics.gauges.push_back(work_gauge(manager_.explain({.only_counts = true})));
    metrics.histograms = state.timings.histograms();
  }

  [[nodiscard]] std::int64_t load() const override { return std::ssize(manager_.gate.ledger.held()); }

 private:
  Manager& manager_;
  ObjectReconciler objects_;
  HealthMonitor health_{manager_};
};

}  // namespace

std::unique_ptr<Controller> make_policy_controller(Manager& manager) {
  return make<PolicyController>(manager);
}

}  // namespace refit::engine
