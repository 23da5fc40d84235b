#include <algorithm>

#include "model/names.hpp"
#include "sim/controllers.hpp"
#include "sim/taints.hpp"

namespace refit::sim {
namespace {

bool tolerates_cordon(const Object& pod) {
  static const json::value cordon = json::object{{"key", unschedulable_taint}, {"effect", "NoSchedule"}};
  return std::ranges::any_of(pod["spec"]["tolerations"].array(),
                             [](JsonView each) { return tolerates(each, cordon); });
}

class Scheduler : public Controller {
 public:
  Scheduler(ApiServer& api, const Timing& timing, const Placement& placement)
      : Controller(api, timing), placement_(placement), pause_(timing.reschedule) {
    watch(kube::pods, [this](const Change& change) {
      if (!change.after) retry();
      if (!change.before && change.after.node_name().empty()) mark(change.after.key());
    });
    watch(kube::nodes, [this](const Change& change) {
      const auto& [before, after] = std::tie(change.before, change.after);
      if (unplaced_.empty()) return;
      if (!before.has_same("spec", after) || before.ready() != after.ready() ||
          before.metadata()["labels"].value() != after.metadata()["labels"].value() ||
          before.annotation(model::own::hold).empty() != after.annotation(model::own::hold).empty() ||
          before["status"]["allocatable"].value() != after["status"]["allocatable"].value()) {
        retry();
      }
    });
  }

 private:
  void retry() {
    for (const std::string& key : std::exchange(unplaced_, {}))
      pause_ > 0s ? mark_after(key, pause_) : mark(key);
  }

  void sync(const std::string& key) override {
    const Object pod = store().get(kube::pods, key);
    if (!pod || !pod.node_name().empty() || pod.terminating() || pod.finished()) return;
    if (!pod["spec"]["schedulingGates"].array().empty()) return;
    const std::optional<std::string> node = placement_(store(), pod);
    if (!node) unplaced_.insert(key);
    api().edit(kube::pods, key, {"spec", "status"}, "scheduler", [&](json::object& content) {
      if (node) object_at(content, {"spec"})["nodeName"] = *node;
      set_condition(content, "PodScheduled", node ? "True" : "False", format_time(api().clock().now()),
                    node ? "" : "Unschedulable");
    });
  }

  const Placement& placement_;
  Duration pause_;
  std::set<std::string> unplaced_;
};

}  // namespace

std::optional<std::string> place_on_emptiest_node(const Store& store, const Object& pod) {
  std::optional<std::string> best;
  std::size_t fewest = SIZE_MAX;
  for (const auto& [name, node] : store.all(kube::nodes)) {
    const std::size_t pods = store.pods_on(name).size();
    if (pods < fewest && node.ready() && (!node.cordoned() || tolerates_cordon(pod)) &&
        admits(node, pod["spec"])) {
      best = name;
      fewest = pods;
    }
  }
  return best;
}

std::unique_ptr<Controller> make_scheduler(ApiServer& api, const Timing& timing, const Placement& placement) {
  return std::make_unique<Scheduler>(api, timing, placement);
}

}  // namespace refit::sim
