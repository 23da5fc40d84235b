#include <algorithm>

#include "sim/controllers.hpp"
#include "sim/taints.hpp"

namespace refit::sim {
namespace {

// A pod that the server refuses is not made, as with a real controller.
void create_owned_pod(ApiServer& api, const Object& owner, json::object spec, std::string_view writer) {
  json::object metadata = owner["spec"]["template"]["metadata"].object();
  metadata["generateName"] = fmt::format("{}-", owner.name());
  metadata["namespace"] = owner.ns();
  array_at(metadata, "ownerReferences")
      .push_back(json::object{{"apiVersion", owner["apiVersion"].text()},
                              {"kind", owner["kind"].text()},
                              {"name", owner.name()},
                              {"uid", owner.uid()},
                              {"controller", true},
                              {"blockOwnerDeletion", true}});
  json::object pod;
  pod["metadata"] = std::move(metadata);
  pod["spec"] = std::move(spec);
  std::ignore = api.create(api.store().kind(kube::pods), std::move(pod), writer);
}

// The key of the pod's controller, if that is of this kind.
std::optional<std::string> controller_key(const Object& pod, std::string_view kind) {
  const JsonView owner = pod.controller();
  if (owner["kind"].text() != kind) return std::nullopt;
  return object_key(pod.ns(), owner["name"].text());
}

bool is_active(const Object& pod) { return pod && !pod.terminating() && !pod.finished(); }

class ReplicaSetController : public Controller {
 public:
  ReplicaSetController(ApiServer& api, const Timing& timing) : Controller(api, timing) {
    watch(replica_sets, [this](const Change& change) {
      if (change.writer != writer) mark(change.object().key());
    });
    watch(kube::pods, [this](const Change& change) {
      count(change.before, -1);
      count(change.after, 1);
      if (auto key = controller_key(change.object(), "ReplicaSet")) mark(std::move(*key));
    });
  }

 private:
  static constexpr std::string_view writer = "replicaset-controller";

  struct Tally {
    std::int64_t active = 0;
    std::int64_t ready = 0;
  };

  void count(const Object& pod, int step) {
    if (pod.controller()["kind"].text() != "ReplicaSet" || !is_active(pod)) return;
    Tally& tally = tallies_[pod.controller()["uid"].string()];
    tally.active += step;
    if (pod.ready()) tally.ready += step;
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
    const Object set = store().get(replica_sets, key);
    if (!set || set.terminating()) return;
    const Tally tally = tallies_[std::string(set.uid())];
    const std::int64_t wanted = std::max<std::int64_t>(0, set["spec"]["replicas"].integer(1));
    if (tally.active > wanted) scale_down(set, static_cast<std::size_t>(wanted));
    for (std::int64_t made = tally.active; made < wanted; ++made) {
      create_owned_pod(api(), set, set["spec"]["template"]["spec"].object(), writer);
    }
    api().set_status(replica_sets, key,
                     {{"replicas", tally.active},
                      {"readyReplicas", tally.ready},
                      {"availableReplicas", tally.ready},
                      {"observedGeneration", set.metadata()["generation"].integer()}},
                     writer);
  }

  std::map<std::string, Tally> tallies_;  // By the set's UID.
};

// Its keys are node names.
class DaemonSetController : public Controller {
 public:
  DaemonSetController(ApiServer& api, const Timing& timing) : Controller(api, timing) {
    watch(daemon_sets, [this](const Change&) {
      for (const auto& [name, node] : store().all(kube::nodes)) mark(name);
    });
    watch(kube::nodes, [this](const Change& change) {
      if (change.after && !store().all(daemon_sets).empty()) mark(change.after.key());
    });
    watch(kube::pods, [this](const Change& change) {
      if (controller_key(change.object(), "DaemonSet") && !is_active(change.after)) {
        mark(std::string(change.object().node_name()));
      }
    });
  }

 private:
  static constexpr std::string_view writer = "daemonset-controller";

  static json::object pod_spec_for(const Object& set, const std::string& node) {
    json::object spec = set["spec"]["template"]["spec"].object();
    spec["nodeName"] = node;
    const auto tolerate = [&](std::string_view key, std::string_view effect) {
      array_at(spec, "tolerations")
          .push_back(json::object{{"key", key}, {"operator", "Exists"}, {"effect", effect}});
    };
    tolerate(not_ready_taint, "NoExecute");
    tolerate(unreachable_taint, "NoExecute");
    tolerate(unschedulable_taint, "NoSchedule");
    return spec;
  }

  void sync(const std::string& name) override {
    const Object node = store().get(kube::nodes, name);
    if (!node) return;
    for (const auto& [key, set] : store().all(daemon_sets)) {
      const Store::Objects& pods = store().pods_on(name);
      const auto own = std::ranges::find(
          pods, set.uid(), [](const auto& each) { return each.second.controller()["uid"].text(); });
      if (own != pods.end()) {
        if (own->second.finished() && !own->second.terminating()) delete_pod(Object(own->second), writer);
      } else if (json::value spec = pod_spec_for(set, name); !set.terminating() && admits(node, spec)) {
        create_owned_pod(api(), set, std::move(spec.get_object()), writer);
      }
    }
  }
};

}  // namespace

std::unique_ptr<Controller> make_replica_set_controller(ApiServer& api, const Timing& timing) {
  return std::make_unique<ReplicaSetController>(api, timing);
}

std::unique_ptr<Controller> make_daemon_set_controller(ApiServer& api, const Timing& timing) {
  return std::make_unique<DaemonSetController>(api, timing);
}

}  // namespace refit::sim
