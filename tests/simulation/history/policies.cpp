#include "history/history.hpp"

namespace refit::simulation {
namespace {

// The world starts at midnight. Whatever closes here opens again by itself.
void add_schedule(Scene& scene, json::object& spec) {
  auto& random = scene.random;
  if (random.chance(20)) {
    const int opens = random.between(0, 2);
    const int closes = opens + random.between(1, 4);
    spec["windows"] = yaml(
        fmt::format("[{{start: '00:0{}', end: '00:0{}'}}, {{start: '00:20', end: '23:00'}}]", opens, closes));
  }
  if (random.chance(15)) {
    const Instant from = scene.world.now() + random.between(0s, 3min);
    const Instant until = from + random.between(5s, 10min);
    spec["blackouts"].emplace_array().push_back(
        json::object{{"from", format_time(from)}, {"until", format_time(until)}});
  }
}

json::object some_policy_spec(Scene& scene) {
  auto& random = scene.random;
  json::object spec;
  if (random.chance(85)) spec["maxUnavailable"] = yaml(random.one_of({"1", "1", "1", "2", "2", "50%"}));
  if (random.chance(20)) object_at(spec, {"nodeSelector", "matchLabels"})[pool_label] = "blue";
  if (random.chance(25)) object_at(spec, {"topology"})["key"] = zone_label;
  if (spec.contains("topology") && scene.sickness == Sickness::None && random.chance(50)) {
    object_at(spec, {"topology"})["together"] = true;
    if (random.chance(70)) spec["maxUnavailable"] = 3;
  }
  if (random.chance(60)) spec["pullImagesFirst"] = false;
  add_schedule(scene, spec);
  if (random.chance(30)) object_at(spec, {"drain", "waitForPods", "matchLabels"})[protected_label] = "true";
  if (random.chance(30)) {
    object_at(spec, {"drain"})["timeout"] = "3m";
    object_at(spec, {"drain"})["onTimeout"] = random.one_of({"Wait", "GiveUp", "GiveUp", "Evict"});
  }
  if (random.chance(30)) object_at(spec, {"drain"})["reserve"] = yaml(random.one_of({"1", "1", "2", "100%"}));
  if (random.chance(20)) object_at(spec, {"drain"})["preferFinished"] = true;
  if (scene.is_busy) {
    object_at(spec, {"drain", "waitForPods", "matchLabels"})[protected_label] = "true";
    if (random.chance(40)) object_at(spec, {"drain"})["reserve"] = 1;
    if (random.chance(25)) {
      object_at(spec, {"drain"})["timeout"] = "40s";
      object_at(spec, {"drain"})["onTimeout"] = "Evict";
    }
  }
  if (random.chance(25)) object_at(spec, {"drain"})["force"] = true;
  if (random.chance(25)) object_at(spec, {"hold", "labels"})[held_label] = "true";
  if (random.chance(20)) object_at(spec, {"release"})["soak"] = "30s";
  if (random.chance(20)) object_at(spec, {"release"})["waitForWorkloads"] = true;
  if (random.chance(15))
    object_at(spec, {"release"})["commands"] = yaml("[{exec: {command: [burn-in]}, timeoutSeconds: 60}]");
  if (random.chance(50) && scene.world.get(kube::daemon_sets, "default/network")) {
    object_at(spec, {"release"})["waitForDaemonSets"] = yaml("[default/network]");
  }
  return spec;
}

std::string apply_policy(Scene& scene, const std::string& name) {
  json::object policy = yaml("{apiVersion: refit.dev/v1alpha1, kind: MaintenancePolicy}").as_object();
  object_at(policy, {"metadata"})["name"] = name;
  policy["spec"] = some_policy_spec(scene);
  scene.world.apply(to_text(policy));
  return name;
}

void set_max_unavailable(Scene& scene, const std::string& name, int count) {
  scene.patch(maintenance_policies, name, yaml(fmt::format("spec: {{maxUnavailable: {}}}", count)));
}

}  // namespace

void add_policies(Scene& scene) {
  if (scene.is_busy || scene.random.chance(70)) apply_policy(scene, "fleet");
  if (scene.random.chance(10)) apply_policy(scene, "extra");

  scene.offer("admin applies a MaintenancePolicy", 2,
              [&] { return apply_policy(scene, scene.random.one_of({"fleet", "fleet", "extra"})); });
  scene.offer("admin deletes a MaintenancePolicy", 1, [&] {
    const std::string name = scene.some(maintenance_policies).key();
    scene.remove(maintenance_policies, name);
    return name;
  });
  scene.offer("admin pauses all work", 2, [&] {
    scene.world.apply(
        "{apiVersion: refit.dev/v1alpha1, kind: MaintenancePolicy, metadata: {name: pause}, spec: {paused: "
        "true}}");
    scene.mend_later([&scene] { scene.remove(maintenance_policies, "pause"); });
    return std::string("pause");
  });
  scene.offer("admin has step pods refused", 2, [&] {
    const auto enforce = [&scene](std::string_view level) {
      scene.world.apply(fmt::format(R"({{apiVersion: v1, kind: Namespace,
          metadata: {{name: {}, labels: {{pod-security.kubernetes.io/enforce: {}}}}}}})",
                                    operator_namespace, level));
    };
    enforce("baseline");
    scene.mend_later([enforce] { enforce("privileged"); });
    return std::string(operator_namespace);
  });
  scene.offer("admin sets maxUnavailable to 0", 1, [&] {
    const std::string name = scene.some(maintenance_policies).key();
    set_max_unavailable(scene, name, 0);
    scene.mend_later([&scene, name] { set_max_unavailable(scene, name, 1); });
    return name;
  });
}

void part_domains_that_cannot_go_together(Scene& scene) {
  const bool holds_whole_service = std::ranges::any_of(scene.all(kube::nodes), [](const auto& item) {
    return item.second.annotation("refit.dev/hold").contains("PodDisruptionBudget");
  });
  for (const auto& kind :
       {sim::skyhooks, sim::nodewrights, sim::operations, sim::daemon_set_rollouts, sim::triggers}) {
    for (const Object& work : scene.world.list(kind)) {
      if (!holds_whole_service && !to_text(work["status"].value()).contains("nodes of domain")) continue;
      for (const Object& policy : scene.world.list(maintenance_policies)) {
        if (policy["spec"]["topology"])
          scene.patch(maintenance_policies, policy.key(), yaml("spec: {topology: {together: null}}"));
      }
    }
  }
}

void leave_room_for_sick_node(Scene& scene) {
  for (const Object& policy : scene.world.list(maintenance_policies))
    set_max_unavailable(scene, policy.key(), 2);
}

}  // namespace refit::simulation
