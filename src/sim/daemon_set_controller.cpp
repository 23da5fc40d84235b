#include <algorithm>

#include "model/daemon_set.hpp"
#include "sim/controllers.hpp"
#include "sim/taints.hpp"

namespace refit::sim {
namespace {

// Its keys are those of DaemonSets. It keeps running counts, so that a change costs only the nodes it
// touches.
class DaemonSetController : public Controller {
 public:
  DaemonSetController(ApiServer& api, const Timing& timing, bool only_chosen)
      : Controller(api, timing), only_chosen_(only_chosen) {
    watch(kube::daemon_sets, [this](const Change& change) { on_set(change); });
    watch(kube::nodes, [this](const Change& change) {
      for (const auto& item : sets_) mark_node(item.first, change.object().name());
    });
    watch(kube::pods, [this](const Change& change) {
      const Object& pod = change.object();
      if (pod.controller()["kind"].text() == "DaemonSet")
        mark_node(object_key(pod.ns(), pod.controller()["name"].text()), pod.node_name());
    });
  }

 private:
  static constexpr std::string_view writer = "daemonset-controller";
  using Nodes = std::set<std::string, std::less<>>;

  struct State {
    std::string hash;  // Empty until the present template has its revision.
    json::object pod_template;
    model::NodeAffinity affinity;
    Nodes queued;
    Nodes desired;
    Nodes outdated;  // Those with an old pod. These three are among the desired.
    Nodes updated;
    Nodes available;
  };

  void on_set(const Change& change) {
    if (change.writer == writer) return;
    const Object& set = change.object();
    sets_.erase(set.key());
    if (!change.after || set.terminating() || (only_chosen_ && set.annotation(chosen_annotation).empty()))
      return;
    sets_.try_emplace(set.key());
    mark(set.key());
  }

  void mark_node(const std::string& key, std::string_view node) {
    const auto state = sets_.find(key);
    if (state == sets_.end()) return;
    state->second.queued.emplace(node);
    mark(key);
  }

  // A template that has been seen before gets its old hash back, under a new number.
  std::string keep_revision(const Object& set) {
    std::string digest = model::template_digest_of(set["spec"]["template"]);
    model::ControllerRevision same;
    std::int64_t highest = 0;
    for (const auto& [kind, object] : store().dependents(set.uid())) {
      if (!kind->is(kube::revisions)) continue;
      const auto revision = model::ControllerRevision::from_json(object.view());
      highest = std::max(highest, revision.revision);
      if (revision.template_digest == digest && revision.revision > same.revision) same = revision;
    }
    if (same.hash.empty()) {
      json::object revision{{"revision", highest + 1}};
      give_to(set, revision);
      object_at(revision, {"metadata"})["generateName"] = fmt::format("{}-", set.name());
      object_at(revision, {"metadata", "labels"})[model::revision_hash_label] = digest;
      object_at(revision, {"data", "spec"})["template"] = set["spec"]["template"].value();
      std::ignore = api().create(store().kind(kube::revisions), std::move(revision), writer);
      return digest;
    }
    if (same.revision < highest)
      api().edit(kube::revisions, same.key(), writer,
                 [&](json::object& content) { content["revision"] = highest + 1; });
    return same.hash;
  }

  void take_up(const Object& set, State& state) {
    state.hash = keep_revision(set);
    state.affinity = model::NodeAffinity::required_by(set["spec"]["template"]["spec"]);
    state.pod_template = set["spec"]["template"].object();
    object_at(state.pod_template, {"metadata", "labels"})[model::revision_hash_label] = state.hash;
    json::object& spec = object_at(state.pod_template, {"spec"});
    const auto tolerate = [&](std::string_view key, std::string_view effect) {
      array_at(spec, "tolerations")
          .push_back(json::object{{"key", key}, {"operator", "Exists"}, {"effect", effect}});
    };
    tolerate(not_ready_taint, "NoExecute");
    tolerate(unreachable_taint, "NoExecute");
    tolerate(unschedulable_taint, "NoSchedule");
    for (json::value& volume : array_at(spec, "volumes")) {
      // A copy of a cluster lacks most ConfigMaps.
      if (only_chosen_ && volume.is_object()) volume.get_object().erase("configMap");
    }
    for (const auto& item : store().all(kube::nodes)) state.queued.insert(item.first);
  }

  [[nodiscard]] Object pod_on(const Object& set, std::string_view node) const {
    for (const auto& [key, pod] : store().pods_on(node)) {
      if (pod.controller()["uid"].text() == set.uid()) return pod;
    }
    return {};
  }

  void tend(const Object& set, State& state, const std::string& name) {
    for (Nodes* nodes : {&state.desired, &state.outdated, &state.updated, &state.available})
      nodes->erase(name);
    const Object node = store().get(kube::nodes, name);
    if (!node) return;
    const Object pod = pod_on(set, name);
    const JsonView spec = state.pod_template.at("spec");
    const bool selected = std::ranges::includes(node.labels(), spec["nodeSelector"].string_map()) &&
                          state.affinity.matches(name, node.labels());
    if (pod && !pod.terminating() && (pod.finished() || !selected)) delete_pod(pod, writer);
    if (!selected || !admits(node, spec)) return;
    state.desired.insert(name);
    if (pod) {
      (pod.label(model::revision_hash_label) == state.hash ? state.updated : state.outdated).insert(name);
      if (pod.ready() && !pod.terminating()) state.available.insert(name);
      return;
    }
    json::object made = state.pod_template;
    object_at(made, {"spec"})["nodeName"] = name;
    create_pod(set, std::move(made), writer);
  }

  void roll(const Object& set, const State& state) {
    const auto is_down = [&](const std::string& node) { return !state.available.contains(node); };
    auto next = std::ranges::find_if(state.outdated, is_down);
    if (state.available.size() == state.desired.size()) next = state.outdated.begin();
    if (next == state.outdated.end()) return;
    if (const Object pod = pod_on(set, *next); pod && !pod.terminating()) delete_pod(pod, writer);
  }

  void sync(const std::string& key) override {
    const auto found = sets_.find(key);
    if (found == sets_.end()) return;
    State& state = found->second;
    const Object set = store().get(kube::daemon_sets, key);
    if (state.hash.empty()) take_up(set, state);
    for (const std::string& node : std::exchange(state.queued, {})) tend(set, state, node);
    if (set["spec"]["updateStrategy"]["type"].text() != "OnDelete") roll(set, state);
    api().set_status(kube::daemon_sets, key,
                     {{"observedGeneration", set.metadata()["generation"].integer()},
                      {"desiredNumberScheduled", std::ssize(state.desired)},
                      {"updatedNumberScheduled", std::ssize(state.updated)},
                      {"numberAvailable", std::ssize(state.available)}},
                     writer);
  }

  bool only_chosen_;
  std::map<std::string, State> sets_;
};

}  // namespace

std::unique_ptr<Controller> make_daemon_set_controller(ApiServer& api, const Timing& timing) {
  return std::make_unique<DaemonSetController>(api, timing, false);
}

std::unique_ptr<Controller> make_chosen_daemon_set_controller(ApiServer& api, const Timing& timing) {
  return std::make_unique<DaemonSetController>(api, timing, true);
}

}  // namespace refit::sim
