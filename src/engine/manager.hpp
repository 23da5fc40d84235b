#pragma once

#include "engine/dialer.hpp"
#include "engine/gate_state.hpp"
#include "engine/node_reconciler.hpp"
#include "engine/object_reconciler.hpp"

namespace refit::engine {

// The controllers, and all that they share. It does nothing until it is started, and then only keeps its
// caches and fills its queue: an Engine or an Inspector works that off.
class Manager {
 public:
  Manager(kube::Transport& its_transport, kube::Clock& its_clock, model::Settings settings, Kinds kinds,
          Dialer its_dial = {});
  void start();

  kube::Transport& transport;
  Dialer dial;
  kube::Clock& clock;
  planner::Cluster cluster;
  WorkQueue queue;
  GateState gate{*this};
  Informers informers;
  Executor executor;
  NodeReconciler nodes{*this};
  std::vector<ObjectReconciler*> reconcilers;
  std::vector<std::unique_ptr<Controller>> controllers;
  Controller& policies;  // The last of them, which is the gate's own.

  // The keys that are next, or null.
  [[nodiscard]] Keys* next();
  // Has every node report again before anything more is decided.
  void refresh_all();
  void requeue_all();
  // Pods may now fit where they did not.
  void room_changed();

  [[nodiscard]] gate::ReconcileInput input(const planner::ByName<gate::Wait>* undrainable = nullptr) const;
  [[nodiscard]] std::vector<Explanation> explain(const Scope& scope = {}) const;
  // Of the node's kernel and kubelet, and of what that work, or with null any, has put there. Returns whether
  // all of that is finished.
  bool add_versions(const model::Node& node, const model::HolderId* only, StringMap& versions) const;
  [[nodiscard]] NodeDetails describe(const model::Node& node) const;

 private:
  Controller& make_controllers(Kinds kinds);
};

// cluster_events.cpp: Kubernetes' own objects, and what their changes queue.
void watch_cluster(Manager& manager);
// policy_controller.cpp: MaintenancePolicies, and the gate's metrics.
[[nodiscard]] std::unique_ptr<Controller> make_policy_controller(Manager& manager);

}  // namespace refit::engine
