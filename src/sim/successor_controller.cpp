#include "sim/controllers.hpp"

namespace refit::sim {
namespace {

// Its keys are the UIDs of the pods to be succeeded.
class SuccessorController : public Controller {
 public:
  SuccessorController(ApiServer& api, const Timing& timing) : Controller(api, timing) {
    watch(kube::pods, [this](const Change& change) {
      if (!is_due(change)) return;
      leavers_.emplace(change.before.uid(), change.before);
      mark(std::string(change.before.uid()));
    });
  }

 private:
  // These wait until the pod is gone. All others replace it as soon as it begins to stop.
  static bool keeps_identity(const Object& pod) {
    const auto kind = pod.controller()["kind"].text();
    return kind == "StatefulSet" || kind == "DaemonSet";
  }

  [[nodiscard]] bool is_due(const Change& change) const {
    const Object& pod = change.before;
    const JsonView owner = pod.controller();
    // A mirror pod belongs to its Node, and the owner of a step pod acts for itself.
    const Kind* kind = store().find_kind(owner["apiVersion"].text(), owner["kind"].text());
    if (!owner || (kind != nullptr && (kind->custom || kind->is(kube::nodes)))) return false;
    if (kind != nullptr && kind->is(kube::jobs) && owner_of(pod) && !owner_of(pod)["spec"]["managedBy"])
      return false;
    if (!owner_of(pod).annotation(chosen_annotation).empty()) return false;
    if (keeps_identity(pod)) return !change.after;
    return !pod.terminating() && !pod.finished() && (!change.after || change.after.terminating());
  }

  [[nodiscard]] Object owner_of(const Object& pod) const {
    const JsonView owner = pod.controller();
    const Kind* kind = store().find_kind(owner["apiVersion"].text(), owner["kind"].text());
    return kind != nullptr ? store().get(kind->resource(), object_key(pod.ns(), owner["name"].text()))
                           : Object();
  }

  [[nodiscard]] bool bypasses_scheduler(const Object& pod) const {
    return pod.controller()["kind"].text() == "DaemonSet" ||
           owner_of(pod)["spec"]["template"]["spec"]["nodeName"];
  }

  void sync(const std::string& uid) override {
    const Object pod = leavers_.extract(uid).mapped();
    json::object successor;
    json::object& metadata = object_at(successor, {"metadata"});
    for (const char* member : {"namespace", "labels", "annotations", "ownerReferences"}) {
      metadata[member] = pod.metadata()[member].value();
    }
    if (keeps_identity(pod)) {
      metadata["name"] = pod.name();
    } else {
      metadata["generateName"] = fmt::format("{}-", pod.controller()["name"].text());
    }
    object_at(metadata, {"annotations"})[predecessor_annotation] = uid;
    successor["spec"] = pod["spec"].object();
    if (!bypasses_scheduler(pod)) object_at(successor, {"spec"}).erase("nodeName");
    std::ignore = api().create(store().kind(kube::pods), std::move(successor), "successor-controller");
  }

  std::map<std::string, Object> leavers_;
};

}  // namespace

std::unique_ptr<Controller> make_successor_controller(ApiServer& api, const Timing& timing) {
  return std::make_unique<SuccessorController>(api, timing);
}

}  // namespace refit::sim
