#pragma once

#include <map>

#include "engine/dialer.hpp"
#include "model/maintenance_policy.hpp"

namespace refit::engine {

class Manager;

// Runs the policies' health checks, and keeps the gate's ledger told. With no way to reach their servers, it
// passes on what the policies' statuses say.
class HealthMonitor {
 public:
  explicit HealthMonitor(Manager& manager) : manager_(manager) {}

  // For when a policy has changed.
  void follow_policies();

 private:
  using Key = std::pair<std::string, std::string>;  // The policy and the check.
  struct Probe {
    model::HealthCheck check;
    std::unique_ptr<kube::Transport> server;
    std::unique_ptr<kube::Call> call;  // The one thing that it waits for.
  };

  void begin(const Key& key, Probe& probe);
  void ask(const Key& key, Probe& probe, kube::Connection connection);
  void end(const Key& key, Probe& probe, model::HealthReport report);
  void tell(const Key& key, model::HealthReport report);

  Manager& manager_;
  std::map<Key, Probe> probes_;
};

}  // namespace refit::engine
