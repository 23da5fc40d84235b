#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sim/api_server.hpp"
#include "sim/timing.hpp"

namespace refit::sim {

// A part of the control plane. Changes queue keys, and each is looked at a moment later.
class Controller {
 public:
  Controller(ApiServer& api, const Timing& timing) : api_(api), delay_(timing.controller) {}
  virtual ~Controller() = default;

 protected:
  virtual void sync(const std::string& key) = 0;

  void watch(const kube::Resource& resource, Observer observer);
  void watch_everything(Observer observer);
  void mark(std::string key);
  // Replaces any earlier alarm for the key.
  void mark_after(const std::string& key, Duration delay);

  [[nodiscard]] ApiServer& api() const { return api_; }
  [[nodiscard]] const Store& store() const { return api_.store(); }
  // A pod that the server refuses is not made, as with a real controller.
  void create_pod(const Object& owner, json::object pod_template, std::string_view writer);
  void delete_pod(const Object& pod, std::string_view writer, std::optional<std::int64_t> grace_seconds = {});

 private:
  ApiServer& api_;
  Duration delay_;
  std::set<std::string> marked_;
  std::unique_ptr<kube::Call> next_pass_;
  std::map<std::string, std::unique_ptr<kube::Call>> alarms_;
  std::vector<Subscription> subscriptions_;
};

// Makes `object` one that `owner` controls, in its namespace.
void give_to(const Object& owner, json::object& object);

// The name of the node for a pod, or nothing to leave it Pending until a node changes or a pod goes.
using Placement = std::function<std::optional<std::string>(const Store& store, const Object& pod)>;

// Of the Ready, schedulable nodes that the pod tolerates and its nodeSelector matches, the first with the
// fewest pods. Resources and affinities are not looked at.
[[nodiscard]] std::optional<std::string> place_on_emptiest_node(const Store& store, const Object& pod);

// Uses whatever `placement` holds at the time.
[[nodiscard]] std::unique_ptr<Controller> make_scheduler(ApiServer& api, const Timing& timing,
                                                         const Placement& placement);
// Taints cordoned and sick nodes, evicts for NoExecute taints, and clears away the pods of deleted nodes.
[[nodiscard]] std::unique_ptr<Controller> make_node_controller(ApiServer& api, const Timing& timing);
[[nodiscard]] std::unique_ptr<Controller> make_replica_set_controller(ApiServer& api, const Timing& timing);
// For Jobs of one pod: attempts, deadlines, suspension, expiry and deletion in the foreground.
[[nodiscard]] std::unique_ptr<Controller> make_job_controller(ApiServer& api, const Timing& timing);
// Keeps revisions, a status and a pod on each node. A rolling update replaces one pod at a time.
[[nodiscard]] std::unique_ptr<Controller> make_daemon_set_controller(ApiServer& api, const Timing& timing);
// The same, for only the DaemonSets that have the annotation below. No successors are made for their pods.
[[nodiscard]] std::unique_ptr<Controller> make_chosen_daemon_set_controller(ApiServer& api,
                                                                            const Timing& timing);
inline constexpr std::string_view chosen_annotation = "sim.refit.dev/from-template";
// Stands in for the controllers of every kind: a pod that is deleted is followed by a copy of itself, which
// keeps what webhooks and LimitRanges added to it. The copy has the annotation below, with the pod's UID.
[[nodiscard]] std::unique_ptr<Controller> make_successor_controller(ApiServer& api, const Timing& timing);
inline constexpr std::string_view predecessor_annotation = "sim.refit.dev/predecessor";
[[nodiscard]] std::unique_ptr<Controller> make_budget_controller(ApiServer& api, const Timing& timing);
// Deletes an object once all its owners have been deleted. An owner that never existed here keeps it, so
// that part of a cluster can be copied in.
[[nodiscard]] std::unique_ptr<Controller> make_garbage_collector(ApiServer& api, const Timing& timing);

}  // namespace refit::sim
