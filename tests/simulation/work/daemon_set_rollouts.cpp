#include <set>

#include "fixtures.hpp"
#include "model/meta.hpp"
#include "work.hpp"

namespace refit::simulation {
namespace {

using kube::daemon_sets;
using sim::daemon_set_rollouts;

constexpr std::string_view stack_namespace = "accel";
constexpr std::string_view state_prefix = "rollout.refit.dev/";
constexpr std::string_view request_prefix = "request.refit.dev/";
constexpr std::string_view skip_label = "refit.dev/rollout-skip";
constexpr std::string_view plugin_label = "example.com/plugin";
constexpr std::string_view safe_load_annotation = "example.com/safe-load";
constexpr std::string_view drivers_restarted = "driver pods deleted";
constexpr std::string_view plugins_paused = "components paused";
constexpr std::string_view upgrades_failed = "node upgrades that failed";

bool uses_device(const Object& pod) { return pod.label("app") == "trainer" && !pod.finished(); }
bool is_live_user(const Object& pod) { return uses_device(pod) && !pod.terminating(); }
bool is_driver(const Object& pod) { return pod.ns() == stack_namespace && pod.label("app") == "driver"; }

std::string_view image_in(JsonView pod_spec) {
  return JsonView(pod_spec["containers"].array().front())["image"].text();
}

// A driver, a plugin that must be off while it restarts, and a validator. At most one rollout exists at a
// time, and a name is never used twice.
class DaemonSetRollouts final : public Work {
 public:
  explicit DaemonSetRollouts(Scene& scene) : scene_(scene), present_(scene.random.chance(40)) {
    for (const auto name : {drivers_restarted, plugins_paused, upgrades_failed}) scene.witness(name, 0);
    scene.witness("DaemonSetRollouts made", 0);
    if (present_) set_up();
    const int weight = present_ ? 1 : 0;
    scene.offer("admin changes a DaemonSet", 4 * weight,
                [this] { return publish(scene_.random.one_of({"driver", "driver", "plugin"})); });
    scene.offer("admin publishes a bad driver", 3 * weight, [this] { return publish_bad_driver(); });
    scene.offer("admin asks for a restart", 3 * weight,
                [this] { return annotate(std::string(request_prefix) + name_); });
    scene.offer("driver asks for a safe load", 2 * weight, [this] { return annotate(safe_load_annotation); });
    scene.offer("admin has a node skipped", 3 * weight, [this] { return skip(); });
    scene.offer("admin pauses a DaemonSetRollout", 2 * weight, [this] { return pause(); });
    scene.offer("admin deletes a DaemonSetRollout", 2 * weight, [this] { return replace(); });
  }

  [[nodiscard]] Terms terms(const Holder& holder) const override {
    const JsonView jobs = spec_of(holder.name)["waitForCompletion"];
    return {.protects_pods = jobs && (!jobs["timeoutSeconds"] || jobs["onTimeout"].text() == "Fail"),
            .forces = true};
  }

  [[nodiscard]] std::optional<Use> use_begun_by(const sim::Change& change) const override {
    const Object& pod = change.before;
    if (!change.kind->is(kube::pods) || pod.ns() != stack_namespace) return std::nullopt;
    const bool is_validator = pod.label("app") == "validator";
    const std::string rollout = rollout_believed_on(pod.node_name());
    if (rollout.empty()) return Use{.node = std::string(pod.node_name())};
    const JsonView spec = spec_of(rollout);
    // A dead pod is replaced under users that cannot finish without it, but never under one that lives.
    const auto is_stuck_user = [&](const Object& other) {
      return other.terminating() &&
             model::time_of(other.metadata()["deletionTimestamp"]) < scene_.world.now();
    };
    const bool is_rescue =
        !pod.ready() && std::ranges::any_of(scene_.world.pods_on(pod.node_name()), is_stuck_user);
    return Use{.node = std::string(pod.node_name()),
               .holder_uid = std::string(made_.at(rollout).uid()),
               .needs_drain = !is_validator && !is_rescue &&
                              (!spec["podDeletion"] || spec["drain"]["when"].text() == "Always"),
               .restarts = !is_validator,
               .harms = is_validator ? nullptr : (is_rescue ? is_live_user : uses_device)};
  }

  void check_grant(const Holder& holder, const Object& node) override {
    const auto most = spec_of(holder.name)["maxParallelUpgrades"].integer();
    const auto is_under_way = [key = std::string(state_prefix) + holder.name](const Object& other) {
      const auto state = other.label(key);
      return state.ends_with("-required") && state != "upgrade-required";
    };
    std::int64_t others = 0;
    for (const auto& [name, other] : scene_.all(kube::nodes)) {
      // What an operator has itself granted, it knows without a watch.
      const auto& [client, version] = grants_[name];
      const Version known =
          std::max(scene_.arriving->heard(kube::nodes), client == scene_.arriving->client ? version : 0);
      if (name != node.key() && always(scene_.past.since(kube::nodes, name, known), is_under_way)) ++others;
    }
    grants_[node.key()] = {scene_.arriving->client, scene_.world.api().store().version()};
    if (most > 0 && others >= most) scene_.violate(1, "a hold exceeded maxParallelUpgrades", node.key());
  }

  [[nodiscard]] std::string reason_to_stay(const Holder& /*holder*/, const Object& node,
                                           bool has_used_hold) const override {
    return has_used_hold && driverless_.contains(node.uid()) ? "its driver had not come back" : "";
  }

  [[nodiscard]] bool hands_over(const Holder& holder, const Object& node) const override {
    const Object rollout = scene_.world.get(daemon_set_rollouts, holder.name);
    return !rollout || rollout.terminating() || node.label(skip_label) == "true";
  }

  void check_reasons() override {
    for (const auto& [name, rollout] : scene_.all(daemon_set_rollouts)) {
      const std::string told = to_text(rollout["status"].value());
      if (rollout.condition("Ready")["message"].text().empty())
        scene_.violate(7, "a DaemonSetRollout does not say where it stands", name);
      for (const auto& [node_name, node] : scene_.all(kube::nodes)) {
        if (Record(node).lists(rollout.uid()) && !told.contains(fmt::format("node {}:", node_name)))
          scene_.violate(7, "a DaemonSetRollout does not name a node that it holds", node_name);
      }
    }
  }

  void tend() override {}

  [[nodiscard]] std::string unfinished() const override {
    if (!present_) return "";
    for (const auto& [name, node] : scene_.all(kube::nodes)) {
      if (auto left = name == sick_node && scene_.sickness != Sickness::None ? "" : left_on(node);
          !left.empty())
        return fmt::format("{}: {}", left, name);
    }
    const Object rollout = scene_.world.get(daemon_set_rollouts, name_);
    if (scene_.all(daemon_set_rollouts).size() != 1)
      return "a deleted DaemonSetRollout is left: before " + name_;
    return rollout.ready() || scene_.sickness != Sickness::None ? ""
                                                                : "a DaemonSetRollout is not Ready: " + name_;
  }

 private:
  void set_up() {
    auto& world = scene_.world;
    for (const Object& node : world.list(kube::nodes)) scene_.label(node.key(), plugin_label, "yes");
    const std::string ns(stack_namespace);
    sim::add_daemon_set(world, {.name = "driver", .ns = ns, .on_delete = true});
    sim::add_daemon_set(
        world, {.name = "plugin",
                .ns = ns,
                .on_delete = true,
                .pod_spec = yaml(fmt::format("nodeSelector: {{{}: 'yes'}}", plugin_label)).as_object()});
    if (has_validator_) sim::add_daemon_set(world, {.name = "validator", .ns = ns});
    sim::add_workload(
        world, {.name = "trainer",
                .replicas = 2,
                .min_available = scene_.random.chance(50) ? std::optional(1) : std::nullopt,
                .pod_spec =
                    yaml("containers: [{name: app, image: app, resources: {requests: {example.com/gpu: 1}}}]")
                        .as_object()});
    world.observe([this](const sim::Change& change) { on_change(change); });
    make();
    world.clock().schedule(scene_.random.between(1s, 40s), [this] { publish("driver"); });
  }

  void make() {
    auto& random = scene_.random;
    json::object spec =
        yaml(
            "components: [{name: driver, namespace: accel, daemonSet: driver, timeoutSeconds: 120}, "
            "{name: plugin, namespace: accel, daemonSet: plugin, restart: WithEarlier}]")
            .as_object();
    if (random.chance(60)) spec["components"].at(1).as_object()["pauseLabel"] = plugin_label;
    spec["maxParallelUpgrades"] = random.one_of({1, 1, 2, 0});
    spec["maxFailures"] = random.one_of({1, 1, 2});
    spec["safeLoadAnnotation"] = safe_load_annotation;
    if (random.chance(75)) {
      spec["podDeletion"] = yaml("{resources: [example.com/gpu*], timeoutSeconds: 180}");
      object_at(spec, {"drain"})["when"] = random.one_of({"Never", "Never", "EvictionFailed", "Always"});
    }
    object_at(spec, {"drain"})["force"] = true;
    if (random.chance(30)) {
      spec["waitForCompletion"] =
          yaml(random.one_of({"{}", "{timeoutSeconds: 60}", "{timeoutSeconds: 60, onTimeout: Fail}"}));
      object_at(spec, {"waitForCompletion", "podSelector", "matchLabels"})[protected_label] = "true";
    }
    if (has_validator_)
      spec["validation"] = yaml("{podSelector: {matchLabels: {app: validator}}, timeoutSeconds: 120}");
    name_ = fmt::format("accel{}", made_.size() + 1);
    scene_.create(daemon_set_rollouts, {{"name", name_}}, std::move(spec));
    made_[name_] = scene_.world.get(daemon_set_rollouts, name_);
    scene_.witness("DaemonSetRollouts made");
  }

  std::string replace() {
    const Object rollout = scene_.world.get(daemon_set_rollouts, name_);
    if (!rollout || rollout.terminating()) return "";
    scene_.remove(daemon_set_rollouts, name_);
    scene_.mend_later([this] { make(); }, 2min);
    return name_;
  }

  void set_image(std::string_view set, std::string_view image) {
    if (set == "driver") ++drivers_published_;
    scene_.patch(
        daemon_sets, sim::object_key(stack_namespace, set),
        yaml(fmt::format("spec: {{template: {{spec: {{containers: [{{name: app, image: {}}}]}}}}}}", image)));
  }

  // Of so few versions, many are rollbacks.
  std::string publish(std::string_view set) {
    const auto image = fmt::format("example.com/v{}", scene_.random.between(1, 3));
    set_image(set, image);
    return fmt::format("{} {}", set, image);
  }

  std::string publish_bad_driver() {
    set_image("driver", "example.com/missing");
    scene_.mend_later([this] { publish("driver"); }, 8min);
    return "driver";
  }

  std::string annotate(std::string_view key) {
    std::string node = scene_.some_node();
    if (node.empty() || !scene_.world.get(daemon_set_rollouts, name_)) return "";
    ++requests_[std::string(scene_.world.node(node).uid())];
    json::object changes;
    object_at(changes, {"metadata", "annotations"})[key] = "true";
    scene_.patch(kube::nodes, node, changes);
    return node;
  }

  std::string skip() {
    std::string node = scene_.some_node();
    scene_.label(node, skip_label, "true");
    scene_.mend_later([this, node] { scene_.label(node, skip_label, nullptr); });
    return node;
  }

  std::string pause() {
    scene_.patch(daemon_set_rollouts, name_, yaml("spec: {paused: true}"));
    scene_.mend_later(
        [this, name = name_] { scene_.patch(daemon_set_rollouts, name, yaml("spec: {paused: false}")); });
    return name_;
  }

  void on_change(const sim::Change& change) {
    if (change.kind->is(kube::nodes) && by_operator(change)) note_node(change);
    if (!change.kind->is(kube::pods) || !is_driver(change.object())) return;
    const std::string node(scene_.world.node(change.object().node_name()).uid());
    if (change.after.ready() && !change.after.terminating()) driverless_.erase(node);
    if (!by_operator(change) || change.before.terminating()) return;
    scene_.witness(drivers_restarted);
    driverless_.insert(node);
    if (++restarts_[node] > drivers_published_ + requests_[node])
      scene_.violate(5, "a driver was restarted more often than asked", change.before.key());
  }

  void note_node(const sim::Change& change) {
    const auto key = std::string(state_prefix) + name_;
    if (change.before.label(plugin_label) == "yes" && change.after.label(plugin_label) != "yes")
      scene_.witness(plugins_paused);
    if (change.before.label(key) != change.after.label(key) && change.after.label(key) == "upgrade-failed")
      scene_.witness(upgrades_failed);
  }

  // The last that had the turn there, as far as the sender of the arriving write could know.
  [[nodiscard]] std::string rollout_believed_on(std::string_view node) const {
    std::string name;
    for (const auto& state : scene_.believable(kube::nodes, node)) {
      const Record record(state.object);
      if (state.version <= scene_.arriving->version && !record.holders.empty() &&
          made_.contains(record.holders.front().name))
        name = record.holders.front().name;
    }
    return name;
  }

  [[nodiscard]] std::string left_on(const Object& node) const {
    if (node.labels().contains(plugin_label) && node.label(plugin_label) != "yes")
      return "a component is still paused";
    for (const auto& [key, value] : node.metadata()["annotations"].members()) {
      if (key.starts_with(state_prefix) || key == safe_load_annotation ||
          key == std::string(request_prefix) + name_)
        return "an upgrade's annotation is left";
    }
    for (const auto& [key, value] : node.labels()) {
      if (key.starts_with(state_prefix) && (!key.ends_with(name_) || value != "upgrade-done"))
        return "a node is not upgrade-done";
    }
    for (const Object& pod : scene_.world.pods_on(node.key())) {
      const Object set = scene_.world.get(daemon_sets, sim::object_key(stack_namespace, pod.label("app")));
      if (set && image_in(pod["spec"]) != image_in(set["spec"]["template"]["spec"]))
        return "a DaemonSet's pod is outdated";
    }
    return "";
  }

  [[nodiscard]] JsonView spec_of(const std::string& rollout) const { return made_.at(rollout)["spec"]; }

  Scene& scene_;
  bool present_;
  bool has_validator_ = scene_.random.chance(40);
  std::string name_;  // Of the latest.
  std::map<std::string, Object> made_;
  std::map<std::string, std::pair<std::string, Version>>
      grants_;                                     // By node: the last one's sender and version.
  std::set<std::string, std::less<>> driverless_;  // Node UIDs.
  std::map<std::string, int> restarts_;            // By node UID.
  std::map<std::string, int> requests_;            // By node UID.
  int drivers_published_ = 0;
};

[[maybe_unused]] const bool daemon_set_rollouts_added = add_work<DaemonSetRollouts>("DaemonSetRollout");

}  // namespace
}  // namespace refit::simulation
