#include <algorithm>

#include "sim/controllers.hpp"

namespace refit::sim {
namespace {

bool is_active(const Object& pod) { return pod && !pod.terminating() && !pod.finished(); }

class ReplicaSetController : public Controller {
 public:
  ReplicaSetController(ApiServer& api, const Timing& timing) : Controller(api, timing) {
    watch(kube::replica_sets, [this](const Change& change) {
      if (change.writer != writer) mark(change.object().key());
    });
    watch(kube::pods, [this](const Change& change) {
      count(change.before, -1);
      count(change.after, 1);
      const Object& pod = change.object();
      if (pod.controller()["kind"].text() == "ReplicaSet")
        mark(object_key(pod.ns(), pod.controller()["name"].text()));
    });
  }

 private:
  static constexpr std::string_view writer = "replicaset-controller";

  struct PodCounts {
    std::int64_t active = 0;
    std::int64_t ready = 0;
  };

  void count(const Object& pod, int step) {
    if (pod.controller()["kind"].text() != "ReplicaSet" || !is_active(pod)) return;
    PodCounts& counts = counts_[pod.controller()["uid"].string()];
    counts.active += step;
    if (pod.ready()) counts.ready += step;
  }

  // Those that are not ready go first.
  void scale_down(const Object& set, std::size_t wanted) {
    std::vector<Object> pods;
    for (const Dependent& each : store().dependents(set.uid())) {
      if (each.kind->is(kube::pods) && is_active(each.object)) pods.push_back(each.object);
    }
    std::ranges::stable_partition(pods, &Object::ready);
    for (std::size_t index = wanted; index < pods.size(); ++index) delete_pod(pods[index], writer);
  }

  void sync(const std::string& key) override {
    const Object set = store().get(kube::replica_sets, key);
    if (!set || set.terminating()) return;
    const PodCounts counts = counts_[std::string(set.uid())];
    const std::int64_t wanted = std::max<std::int64_t>(0, set["spec"]["replicas"].integer(1));
    if (counts.active > wanted) scale_down(set, static_cast<std::size_t>(wanted));
    for (std::int64_t made = counts.active; made < wanted; ++made) {
      create_pod(set, set["spec"]["template"].object(), writer);
    }
    api().set_status(kube::replica_sets, key,
                     {{"replicas", counts.active},
                      {"readyReplicas", counts.ready},
                      {"availableReplicas", counts.ready},
                      {"observedGeneration", set.metadata()["generation"].integer()}},
                     writer);
  }

  std::map<std::string, PodCounts> counts_;  // By the set's UID.
};

}  // namespace

std::unique_ptr<Controller> make_replica_set_controller(ApiServer& api, const Timing& timing) {
  return std::make_unique<ReplicaSetController>(api, timing);
}

}  // namespace refit::sim
