#pragma once

#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "kube/resource.hpp"
#include "model/names.hpp"
#include "sim/api_server.hpp"
#include "sim/connection.hpp"
#include "sim/controllers.hpp"
#include "sim/kubelets.hpp"
#include "sim/storage.hpp"
#include "sim/virtual_clock.hpp"

namespace refit::sim {

inline constexpr kube::Resource skyhooks{model::skyhook_api.group, model::skyhook_api.version,
                                         model::skyhook_api.plural};
inline constexpr kube::Resource deployment_policies{skyhooks.group, skyhooks.version,
                                                    model::deployment_policy_plural};
inline constexpr kube::Resource nodewrights{model::nodewright_api.group, model::nodewright_api.version,
                                            model::nodewright_api.plural};
inline constexpr kube::Resource nodewright_policies{nodewrights.group, nodewrights.version,
                                                    model::deployment_policy_plural};
inline constexpr kube::Resource maintenance_policies{model::own::group, model::own::version,
                                                     "maintenancepolicies"};
inline constexpr kube::Resource node_holds{model::own::group, model::own::version, "nodeholds"};
inline constexpr kube::Resource operations{model::own::group, model::own::version, "operations"};
inline constexpr kube::Resource task_groups{model::own::group, model::own::version, "runtimetaskgroups"};
inline constexpr kube::Resource runtime_tasks{model::own::group, model::own::version, "runtimetasks"};
inline constexpr kube::Resource daemon_set_rollouts{model::own::group, model::own::version,
                                                    "daemonsetrollouts"};
inline constexpr kube::Resource triggers{model::own::group, model::own::version, "triggers"};
inline constexpr kube::Resource standby_volumes{model::own::group, model::own::version, "standbyvolumes"};

// Refit's own and upstream's, without schemas until their definitions are applied.
[[nodiscard]] std::vector<Kind> custom_kinds();

// Where the pods of workloads come from.
enum class NewPods {
  FromTemplates,  // ReplicaSets and DaemonSets make theirs.
  AsSuccessors,   // Only to follow a deleted one, whatever its controller. For a copy of a real cluster.
};

// A whole cluster in memory. Nothing happens between calls to the run functions, and the same calls give
// the same history. Whatever uses a connection or the clock must be destroyed before the World.
//
// The functions that change objects act at once, as the writer "admin". They are for setting a scene, so
// they end the process if the server refuses; api() has the same verbs with errors as values.
class World {
 public:
  explicit World(const Timing& timing = {}, NewPods new_pods = NewPods::FromTemplates);

  [[nodiscard]] VirtualClock& clock() { return clock_; }
  [[nodiscard]] Instant now() const { return clock_.now(); }
  [[nodiscard]] ApiServer& api() { return api_; }
  [[nodiscard]] Kubelets& kubelets() { return kubelets_; }
  [[nodiscard]] Connection& connect(std::string client);

  // Has the volumes of pods that come from now on attached.
  void add_storage(Driver driver = [](const Object&) { return DriverAnswer(); });

  // Like `kubectl apply`: creates each document, or else changes what differs from the last one applied.
  // A CustomResourceDefinition adds its kind, with the schema's defaults and pruning.
  void apply(std::string_view yaml);
  // A merge patch, written in YAML or JSON.
  void patch(const kube::Resource& resource, std::string_view key, std::string_view yaml,
             Part part = Part::Main);
  void remove(const kube::Resource& resource, std::string_view key);
  void cordon(std::string_view node);
  void uncordon(std::string_view node);

  // A key is "name" or "namespace/name". A missing object is false, and reads as empty.
  [[nodiscard]] Object get(const kube::Resource& resource, std::string_view key) const;
  [[nodiscard]] Object node(std::string_view name) const { return get(kube::nodes, name); }
  // In key order. An empty namespace means all.
  [[nodiscard]] std::vector<Object> list(const kube::Resource& resource, std::string_view ns = {}) const;
  [[nodiscard]] std::vector<Object> pods_on(std::string_view node) const;
  [[nodiscard]] int reboots(std::string_view node) const { return kubelets_.reboots(node); }
  // Every request that reached the server through a connection.
  [[nodiscard]] const std::vector<Served>& requests() const { return api_.requests(); }

  // Hears of every stored change as it happens. It may read the world, but not write to it.
  void observe(Observer observer);
  // Decides what containers do from now on; see Kubelets.
  void behave(Behaviour behaviour) { kubelets_.behave(std::move(behaviour)); }
  void place_pods(Placement placement) { placement_ = std::move(placement); }

  void run_for(Duration duration) { clock_.run_until(clock_.elapsed() + duration); }
  // Tests the condition after every event. False if it still does not hold at the limit.
  [[nodiscard]] bool run_until(const std::function<bool()>& condition, Duration limit = 6h);
  // Runs until nothing but a Lease has changed for `quiet`. The default outlasts a reboot, and lets a crash
  // loop count as quiet after five failures. False if the world is still busy at the limit.
  bool settle(Duration quiet = 2min, Duration limit = 24h);

 private:
  void apply_document(json::value document);

  Timing timing_;
  VirtualClock clock_;
  ApiServer api_;
  Placement placement_;
  Kubelets kubelets_;
  std::vector<std::unique_ptr<Controller>> controllers_;
  std::deque<Connection> connections_;
  std::vector<Subscription> subscriptions_;
  std::map<std::string, json::object> last_applied_;  // By UID.
  Duration last_change_{};
};

}  // namespace refit::sim
