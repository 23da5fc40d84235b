#include "fixtures.hpp"
#include "history/history.hpp"

namespace refit::simulation {
namespace {

void add_replicas(Scene& scene, const char* name, int replicas, bool has_budget, std::string_view spec) {
  sim::add_workload(scene.world, {.name = name,
                                  .replicas = replicas,
                                  .min_available = has_budget ? std::optional(replicas - 1) : std::nullopt,
                                  .pod_spec = yaml(spec).as_object()});
}

std::string start_protected_pod(Scene& scene, std::string_view node = {}) {
  const auto name = fmt::format("job-{}", scene.world.api().store().version());
  json::object metadata{
      {"name", name}, {"namespace", "default"}, {"labels", json::object{{protected_label, "true"}}}};
  if (scene.random.chance(50))
    metadata["ownerReferences"] = yaml(fmt::format(
        "[{{apiVersion: example.com/v1, kind: Run, name: {0}, uid: {0}, controller: true}}]", name));
  auto spec = yaml("containers: [{name: job, image: example.com/job}]");
  if (!node.empty()) spec.as_object()["nodeName"] = node;
  scene.create(kube::pods, std::move(metadata), std::move(spec));
  scene.mend_later([&scene, name] { scene.remove(kube::pods, "default/" + name); });
  return name;
}

// One with no controller, or a Job's that may not fail.
std::string start_irreplaceable_pod(Scene& scene) {
  const auto name = fmt::format("once-{}", scene.world.api().store().version());
  const auto spec = yaml("{restartPolicy: Never, containers: [{name: job, image: example.com/job}]}");
  const auto resource = scene.random.one_of({kube::pods, kube::jobs});
  json::object job = yaml("{backoffLimit: 0, template: {metadata: {labels: {app: training}}}}").as_object();
  object_at(job, {"template"})["spec"] = spec;
  scene.create(resource, {{"name", name}, {"namespace", "default"}}, resource == kube::pods ? spec : job);
  scene.mend_later([&scene, resource, name] { scene.remove(resource, "default/" + name); });
  return name;
}

std::string guard_stayer(Scene& scene) {
  static constexpr std::string_view key = "default/stayer";
  if (!scene.world.get(kube::replica_sets, key) || scene.world.get(kube::disruption_budgets, key)) return "";
  scene.create(kube::disruption_budgets, {{"name", "stayer"}, {"namespace", "default"}},
               yaml("{minAvailable: 1, selector: {matchLabels: {app: stayer}}}"));
  scene.mend_later([&scene] { scene.remove(kube::disruption_budgets, key); }, 10min);
  return std::string(key);
}

std::string close_budget(Scene& scene) {
  const std::string key = scene.some(kube::disruption_budgets).key();
  const auto require = [&scene, key](std::int64_t spare) {
    json::object changes;
    object_at(changes, {"spec"})["minAvailable"] =
        scene.world.get(kube::replica_sets, key)["spec"]["replicas"].integer() - spare;
    scene.patch(kube::disruption_budgets, key, changes);
  };
  require(0);
  scene.mend_later([require] { require(1); }, 10min);
  return key;
}

class ContainerFaults {
 public:
  explicit ContainerFaults(Scene& scene)
      : scene_(scene),
        step_percent_(scene.random.one_of({0, 0, 2, 6})),
        pod_percent_(scene.random.one_of({0, 20, 50})) {
    for (const auto name : {fails, keeps_failing, hangs, cannot_pull, stops_slowly, starts_slowly,
                            command_fails, command_hangs, agent_dies})
      scene.count(name, 0);
  }

  void operator()(const sim::Launch& launch, sim::Fate& fate) {
    if (launch.image().contains("missing")) fate.pull_error = "not found";
    if (launch.pod.ns() == operator_namespace) {
      if (launch.name().starts_with("command")) return spoil_command(launch, fate);
      if (!launch.init && !sim::is_visit(launch.pod)) return;
      // Copying a package and checking a step are quick. A reboot can come before the kubelet's next report.
      const bool quick = launch.name().ends_with("init") || launch.name().ends_with("check");
      fate.duration = quick ? 50ms : scene_.random.between(100ms, 1200ms);
      spoil_step(launch, fate);
    } else if (scene_.stormy && scene_.random.chance(pod_percent_)) {
      const bool stopping = scene_.random.chance(70);
      (stopping ? fate.stops_after : fate.ready_after) = scene_.random.between(5s, 150s);
      scene_.count(stopping ? stops_slowly : starts_slowly);
    }
  }

 private:
  static constexpr std::string_view fails = "step fails once";
  static constexpr std::string_view keeps_failing = "step keeps failing";
  static constexpr std::string_view hangs = "step hangs";
  static constexpr std::string_view cannot_pull = "step's image cannot be pulled";
  static constexpr std::string_view stops_slowly = "pod is slow to stop";
  static constexpr std::string_view starts_slowly = "pod is slow to start";
  static constexpr std::string_view command_fails = "command fails";
  static constexpr std::string_view command_hangs = "command hangs";
  static constexpr std::string_view agent_dies = "agent is killed during a command";

  void spoil_command(const sim::Launch& launch, sim::Fate& fate) {
    fate.duration = scene_.random.one_of<Duration>({100ms, 900ms, 20s});
    if (!scene_.stormy || !scene_.random.chance(5 + 4 * step_percent_)) return;
    const auto fault = scene_.random.one_of({command_fails, command_hangs, agent_dies});
    scene_.count(fault);
    scene_.tell(fmt::format("** {}: {}", fault, launch.pod.name()));
    if (fault == command_hangs) {
      fate.duration.reset();
    } else {
      fate.exit_code = fault == agent_dies ? 137 : 1;
    }
  }

  void spoil_step(const sim::Launch& launch, sim::Fate& fate) {
    const auto step = fmt::format("{} on {}", launch.name(), launch.node());
    if (scene_.stormy && !broken_->contains(step) && scene_.random.chance(step_percent_)) {
      const auto fault = scene_.random.one_of({fails, fails, keeps_failing, hangs, cannot_pull});
      scene_.count(fault);
      scene_.tell(fmt::format("** {}: {}", fault, step));
      if (fault == fails) {
        fate.exit_code = 1;
      } else if (fault == hangs) {
        hang(launch.pod, fate);
      } else {
        broken_->emplace(step, fault);
        scene_.mend_later([broken = broken_, step] { broken->erase(step); });
      }
    }
    const auto found = broken_->find(step);
    if (found == broken_->end()) return;
    fate.exit_code = 1;
    if (found->second == cannot_pull) fate.pull_error = "not found";
  }

  // Until the admin deletes its pod.
  void hang(const Object& pod, sim::Fate& fate) {
    fate.duration.reset();
    fate.stops_after = 20s;
    scene_.mend_later([&scene = scene_, pod] {
      if (scene.world.get(kube::pods, pod.key()).uid() == pod.uid()) scene.remove(kube::pods, pod.key());
    });
  }

  Scene& scene_;
  int step_percent_;
  int pod_percent_;
  // The fault by step. Shared, as a Behaviour is copied.
  std::shared_ptr<std::map<std::string, std::string_view>> broken_ =
      std::make_shared<std::map<std::string, std::string_view>>();
};

}  // namespace

void add_workloads(Scene& scene) {
  auto& random = scene.random;
  const int replicas = random.between(2, 4);
  add_replicas(scene, "web", replicas, random.chance(60), "terminationGracePeriodSeconds: 120");
  // It fits on two nodes only, so their drains can block each other.
  if (random.chance(20)) add_replicas(scene, "db", random.between(2, 4), true, "nodeSelector: {disk: local}");
  if (random.chance(25)) {
    add_replicas(scene, "stayer", 1, false,
                 "tolerations: [{key: node.kubernetes.io/unschedulable, operator: Exists}]");
  }
  if (random.chance(15)) add_replicas(scene, "wildcard", 1, false, "tolerations: [{operator: Exists}]");
  if (random.chance(30)) sim::add_daemon_set(scene.world, {.name = "network"});
  if (random.chance(30))
    sim::add_workload(
        scene.world,
        {.name = "gang", .replicas = random.between(2, 3), .labels = {{std::string(gang_label), "gang"}}});
  if (random.chance(15)) start_protected_pod(scene);
  for (const Object& node : scene.world.list(kube::nodes)) {
    if (scene.is_busy && node.key() != sick_node && random.chance(90)) start_protected_pod(scene, node.key());
  }

  scene.offer("tenant starts a protected pod", 2, [&] { return start_protected_pod(scene); });
  scene.offer("tenant starts a pod that will not come back", 2,
              [&] { return start_irreplaceable_pod(scene); });
  scene.offer("tenant guards a pod that no drain moves", 3, [&] { return guard_stayer(scene); });
  scene.offer("tenant allows no disruption", 2, [&] { return close_budget(scene); });
  scene.offer("tenant deletes a pod", 2, [&] {
    const Object pod = scene.some(kube::pods);
    if (pod.ns() != "default") return std::string();
    scene.remove(kube::pods, pod.key());
    return pod.key();
  });
}

sim::Behaviour container_faults(Scene& scene) { return ContainerFaults(scene); }

}  // namespace refit::simulation
