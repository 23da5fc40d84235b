#include "fixtures.hpp"
#include "history/history.hpp"

namespace refit::simulation {
namespace {

sim::NodeOptions some_node_options(Random& random) {
  sim::NodeOptions options;
  options.labels.emplace(zone_label, random.one_of({"east", "west"}));
  options.labels.emplace(pool_label, random.chance(80) ? "blue" : "green");
  return options;
}

void add_sick_node(Scene& scene) {
  using enum Sickness;
  scene.sickness = scene.random.one_of({Dead, Ignored, Tainted, Malformed});
  auto options = some_node_options(scene.random);
  if (scene.sickness == Ignored) options.labels.emplace(ignore_label, "true");
  if (scene.sickness == Tainted) options.taints.push_back(yaml("{key: broken, effect: NoSchedule}"));
  sim::add_node(scene.world, sick_node, options);
  if (scene.sickness != Dead) return;
  scene.world.kubelets().power_off(sick_node);
  scene.world.run_for(45s);
}

// Offers an act on some node.
void offer_on_node(Scene& scene, std::string name, int weight, std::function<bool(const std::string&)> act) {
  scene.offer(std::move(name), weight, [&scene, act = std::move(act)] {
    const std::string node = scene.some_node();
    return !node.empty() && act(node) ? node : "";
  });
}

void offer_admin_acts(Scene& scene) {
  offer_on_node(scene, "admin cordons a node", 3, [&](const std::string& node) {
    scene.world.cordon(node);
    return true;
  });
  offer_on_node(scene, "admin uncordons a node", 4, [&](const std::string& node) {
    if (!scene.world.node(node).cordoned()) return false;
    scene.world.uncordon(node);
    return true;
  });
  offer_on_node(scene, "admin relabels a node", 3, [&](const std::string& node) {
    const auto key = scene.random.one_of({zone_label, pool_label, pool_label});
    const std::string value = scene.world.node(node).label(key);
    scene.label(
        node, key,
        key == zone_label ? (value == "east" ? "west" : "east") : (value == "blue" ? "green" : "blue"));
    return true;
  });
  offer_on_node(scene, "admin has a node ignored", 2, [&](const std::string& node) {
    scene.label(node, ignore_label, "true");
    scene.mend_later([&scene, node] { scene.label(node, ignore_label, nullptr); });
    return true;
  });
}

void offer_node_faults(Scene& scene) {
  auto& kubelets = scene.world.kubelets();
  scene.offer("node joins", 1, [&] {
    auto name = fmt::format("new{}", scene.past.keys(kube::nodes).size());
    sim::add_node(scene.world, name, some_node_options(scene.random));
    return name;
  });
  offer_on_node(scene, "node dies", 2, [&](const std::string& node) {
    kubelets.power_off(node);
    scene.mend_later([&kubelets, node] { kubelets.power_on(node); }, 8min);
    return true;
  });
  offer_on_node(scene, "node reboots by itself", 2, [&](const std::string& node) {
    const bool was_up = kubelets.is_up(node);
    kubelets.reboot(node);
    return was_up;
  });
  offer_on_node(scene, "node is not Ready", 2, [&](const std::string& node) {
    kubelets.set_ready(node, false);
    scene.mend_later([&kubelets, node] { kubelets.set_ready(node, true); });
    return kubelets.is_up(node);
  });
  offer_on_node(scene, "node loses its network", 2, [&](const std::string& node) {
    const auto report = [&scene, node](std::string_view status) {
      scene.world.api().edit(kube::nodes, node, {"status"}, "network", [&](json::object& content) {
        sim::set_condition(content, "NetworkUnavailable", status, format_time(scene.world.now()));
      });
    };
    report("True");
    scene.mend_later([report] { report("False"); });
    return true;
  });
  offer_on_node(scene, "another tool quarantines a node", 2, [&](const std::string& node) {
    const auto mark = [&scene, node](const json::value& value) {
      json::object changes;
      object_at(changes, {"metadata", "annotations"})[quarantine_annotation] = value;
      scene.patch(kube::nodes, node, changes);
    };
    mark("[]");
    scene.mend_later([mark] { mark(nullptr); });
    return true;
  });
  offer_on_node(scene, "node is deleted and comes back", 2, [&](const std::string& node) {
    StringMap labels = scene.world.node(node).labels();
    std::erase_if(labels, [](const auto& item) {
      return item.first.contains('/') && item.first != control_plane_label;
    });
    scene.remove(kube::nodes, node);
    scene.mend_later([&scene, node, labels] { sim::add_node(scene.world, node, {.labels = labels}); }, 90s);
    return true;
  });
}

}  // namespace

void add_fleet(Scene& scene) {
  // Most faults need only two nodes to meet, and a small fleet is quick.
  const int nodes =
      scene.random.chance(2) ? scene.random.between(5, 9) : scene.random.one_of({2, 2, 3, 3, 3, 4});
  const int control_plane = scene.random.one_of({0, 0, 0, 1, 2, 3});
  for (int index = 0; index < nodes; ++index) {
    auto options = some_node_options(scene.random);
    if (nodes - index <= control_plane) options.labels.emplace(control_plane_label, "");
    if (index < 2) options.labels.emplace("disk", "local");
    sim::add_node(scene.world, fmt::format("n{}", index), options);
  }
  scene.count("node stays sick", 0);
  if (scene.random.chance(20)) {
    add_sick_node(scene);
    scene.count("node stays sick");
  }
  offer_admin_acts(scene);
  offer_node_faults(scene);
}

void heal_sick_node(Scene& scene) {
  json::object changes;
  if (scene.sickness == Sickness::Tainted) object_at(changes, {"spec"})["taints"] = nullptr;
  object_at(changes, {"metadata", "labels"})[ignore_label] = nullptr;
  scene.patch(kube::nodes, sick_node, changes);
  scene.world.kubelets().power_on(sick_node);
  scene.sickness = Sickness::None;
}

}  // namespace refit::simulation
