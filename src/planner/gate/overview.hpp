#pragma once

#include <optional>
#include <vector>

#include "model/metric.hpp"
#include "planner/gate/fleet_rules.hpp"

// The state of the gate, as policies and metrics show it.
namespace refit::gate {

struct PolicyStatus {
  json::object status;
  std::optional<Instant> changes;  // When it goes out of date by itself.
};

[[nodiscard]] PolicyStatus render_policy_status(const Ledger& ledger, const model::MaintenancePolicy& policy,
                                                const std::vector<WaitingNodes>& queues, Instant now);

[[nodiscard]] std::vector<model::Gauge> gauges(const planner::Cluster& cluster, const Ledger& ledger,
                                               const std::vector<WaitingNodes>& queues);

// How long drains and holds took, from the changes to nodes' records.
class Timings {
 public:
  Timings();

  void note(const model::Node& before, const model::Node& after, Instant now);
  [[nodiscard]] std::vector<model::Histogram> histograms() const { return {drain_, out_of_service_}; }

 private:
  model::Histogram drain_;
  model::Histogram out_of_service_;
};

}  // namespace refit::gate
