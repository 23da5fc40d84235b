#include <algorithm>

#include "sim/controllers.hpp"
#include "sim/taints.hpp"

namespace refit::sim {
namespace {

// How long the pods of a node that does not exist are left, in case it is about to.
constexpr Duration orphan_quarantine = 40s;

// When the node's NoExecute taints end the pod's stay, if they ever do.
std::optional<Instant> end_of_stay(const Object& node, const Object& pod) {
  std::optional<Instant> end;
  for (const JsonView taint : node["spec"]["taints"].array()) {
    if (taint["effect"].text() != "NoExecute") continue;
    const json::array& tolerations = pod["spec"]["tolerations"].array();
    const auto* toleration =
        std::ranges::find_if(tolerations, [&](JsonView each) { return tolerates(each, taint); });
    if (toleration == tolerations.end()) return Instant();
    if (const auto seconds = JsonView(*toleration)["tolerationSeconds"].optional_integer()) {
      const Instant since =
          std::max(parse_time(taint["timeAdded"].text()).value_or(Instant()),
                   parse_time(pod.metadata()["creationTimestamp"].text()).value_or(Instant()));
      keep_earliest(end, since + *seconds * 1s);
    }
  }
  return end;
}

class NodeController : public Controller {
 public:
  NodeController(ApiServer& api, const Timing& timing) : Controller(api, timing) {
    watch(kube::nodes, [this](const Change& change) {
      if (!change.before || !change.before.has_same("spec", change.after) ||
          change.before.condition("Ready").value() != change.after.condition("Ready").value()) {
        mark(change.object().key());
      }
    });
    watch(kube::pods, [this](const Change& change) {
      const auto node = change.after.node_name();
      if (!node.empty() && change.before.node_name().empty()) mark(std::string(node));
    });
  }

 private:
  static constexpr std::string_view writer = "node-controller";

  void sync(const std::string& name) override {
    const Object node = store().get(kube::nodes, name);
    if (!node) return clear_orphans(name);
    missing_since_.erase(name);
    set_taints(node);
    if (node.condition("Ready")["status"].text() == "Unknown") mark_pods_unready(name);
    evict_intolerant_pods(store().get(kube::nodes, name));
  }

  void set_taints(const Object& node) {
    const auto ready = node.condition("Ready")["status"].text();
    json::array taints = node["spec"]["taints"].array();
    const auto set = [&](std::string_view key, std::string_view effect, bool wanted) {
      auto* found = std::ranges::find_if(taints, [&](JsonView taint) {
        return taint["key"].text() == key && taint["effect"].text() == effect;
      });
      if (!wanted && found != taints.end()) {
        taints.erase(found);
      } else if (wanted && found == taints.end()) {
        taints.push_back(
            json::object{{"key", key}, {"effect", effect}, {"timeAdded", format_time(api().clock().now())}});
      }
    };
    set(unschedulable_taint, "NoSchedule", node.cordoned());
    for (const char* effect : {"NoSchedule", "NoExecute"}) {
      set(not_ready_taint, effect, ready == "False");
      set(unreachable_taint, effect, ready == "Unknown");
    }
    if (taints == node["spec"]["taints"].array()) return;
    api().edit(kube::nodes, node.key(), {"spec"}, writer,
               [&](json::object& content) { object_at(content, {"spec"})["taints"] = std::move(taints); });
  }

  void mark_pods_unready(const std::string& node) {
    for (const auto& [key, pod] : Store::Objects(store().pods_on(node))) {
      if (!pod.ready()) continue;
      api().edit(kube::pods, key, {"status"}, writer, [&](json::object& content) {
        set_condition(content, "Ready", "False", format_time(api().clock().now()));
      });
    }
  }

  void evict_intolerant_pods(const Object& node) {
    const Instant now = api().clock().now();
    std::optional<Instant> next;
    std::vector<Object> overdue;
    for (const auto& [key, pod] : store().pods_on(node.name())) {
      const std::optional<Instant> end = pod.terminating() ? std::nullopt : end_of_stay(node, pod);
      if (end && *end <= now) {
        overdue.push_back(pod);
      } else {
        keep_earliest(next, end);
      }
    }
    for (const Object& pod : overdue) delete_pod(pod, writer);
    if (next) mark_after(node.key(), *next - now);
  }

  void clear_orphans(const std::string& node) {
    const Duration now = api().clock().elapsed();
    const Duration due = missing_since_.try_emplace(node, now).first->second + orphan_quarantine;
    if (now < due) return mark_after(node, due - now);
    missing_since_.erase(node);
    for (const auto& [key, pod] : Store::Objects(store().pods_on(node))) delete_pod(pod, writer, 0);
  }

  std::map<std::string, Duration> missing_since_;
};

}  // namespace

std::unique_ptr<Controller> make_node_controller(ApiServer& api, const Timing& timing) {
  return std::make_unique<NodeController>(api, timing);
}

}  // namespace refit::sim
