#pragma once

#include <cstdint>
#include <memory>

#include "engine/dialer.hpp"
#include "engine/kind.hpp"
#include "kube/transport.hpp"
#include "model/metric.hpp"
#include "model/settings.hpp"

namespace refit::engine {

// Watches the cluster, feeds the planner and carries out its plans, from construction to destruction.
// It lists afresh before it decides anything, so it is made only by a leader, once it leads.
class Engine {
 public:
  Engine(kube::Transport& transport, kube::Clock& clock, model::Settings settings, Kinds kinds,
         Dialer dial = {});
  ~Engine();

  // Every cache has synced.
  [[nodiscard]] bool synced() const;
  // How much is going on: one for each node in a batch, and one for each that is held.
  [[nodiscard]] std::int64_t load() const;
  [[nodiscard]] model::Metrics metrics() const;
  [[nodiscard]] const Manager& manager() const { return *manager_; }

 private:
  void take_turn();

  std::unique_ptr<Manager> manager_;
  std::unique_ptr<kube::Call> turn_;
};

}  // namespace refit::engine
