#include "work/skyhook_admin.hpp"

#include <array>

#include "work/package_hosts.hpp"

namespace refit::simulation {
namespace {

using kube::jobs;
using sim::deployment_policies;
using sim::nodewrights;
using sim::skyhooks;

constexpr std::array skyhook_names{"alpha", "beta", "gamma"};
constexpr std::string_view group_key = "refit.dev/interrupt-group";
constexpr std::string_view takeovers = "takeovers of a Skyhook that holds a node";
constexpr std::string_view idle_takeovers = "takeovers of a finished Skyhook";

bool is_superseded(const Object& skyhook) { return !skyhook.annotation("refit.dev/superseded").empty(); }

std::string state_key(std::string_view group, std::string_view skyhook) {
  return fmt::format("{}/nodeState_{}", group, skyhook);
}

json::object some_package(Random& random, std::string_view name) {
  json::object package =
      yaml("{image: example.com/package, version: 1.0.0, configMap: {setting: '0'}}").as_object();
  package["uninstall"] =
      json::object{{"enabled", always_disrupts(name) && random.chance(40)}, {"apply", false}};
  if (!always_disrupts(name)) return package;
  package["interrupt"] = yaml(name == "boot" ? "type: reboot" : "{type: service, services: [cron]}");
  object_at(package, {"configInterrupts"})["setting"] = json::value(package["interrupt"]);
  return package;
}

json::value some_deployment_policy(Random& random) {
  const auto compartment = [&] {
    const int count = random.between(1, 3);
    const auto* growth = random.one_of({"fixed", "linear", "exponential"});
    const auto* limits = random.one_of({"", ", batchThreshold: 50", ", failureThreshold: 1"});
    return fmt::format("budget: {{count: {}}}, strategy: {{{}: {{initialBatch: {}{}}}}}", count, growth,
                       random.between(1, 2), limits);
  };
  const std::string east = compartment();
  return yaml(fmt::format(
      "{{default: {{{}}}, compartments: [{{name: east, selector: {{matchLabels: {{zone: east}}}}, {}}}]}}",
      compartment(), east));
}

}  // namespace

SkyhookAdmin::SkyhookAdmin(Scene& scene) : scene_(scene) {
  for (const auto deed : {takeovers, idle_takeovers}) scene.witness(deed, 0);
  scene.settings.jobs.retries = scene.random.between(0, 3);
  scene.settings.jobs.stage_timeout = scene.random.one_of<Duration>({0s, 3min, 1h});
  migrates_at_end_ = scene.random.chance(25);
  scene.create(deployment_policies, {{"name", "waves"}}, some_deployment_policy(scene.random));
  makes_groups_ = scene.random.chance(25);
  create(skyhook_names[0]);
  if (makes_groups_ || scene.random.chance(35)) create(skyhook_names[1]);
  if (makes_groups_ && scene.random.chance(40)) create(skyhook_names[2]);
  if (scene.sickness == Sickness::Malformed) set_sick_state("{not json");
  if (scene.sickness != Sickness::None && scene.random.chance(30)) {
    scene.create(skyhooks, {{"name", invalid_skyhook}},
                 yaml("{priority: 1, packages: {plain: {image: x, version: latest}}}"));
  }
  offer_edits();
  offer_version_changes();
  offer_additions_and_removals();
  offer_controls();
}

std::int64_t SkyhookAdmin::reboots_asked(const std::string& skyhook) const {
  const auto found = requests_.find(skyhook);
  return found == requests_.end() ? 0 : found->second;
}

std::optional<Version> SkyhookAdmin::replaced_at(const std::string& uid) const {
  const auto found = replaced_.find(uid);
  return found == replaced_.end() ? std::nullopt : std::optional(found->second);
}

std::map<std::string, Object> SkyhookAdmin::live() const {
  std::map<std::string, Object> objects;
  for (const auto* resource : {&nodewrights, &skyhooks}) {
    for (const auto& [name, object] : scene_.all(*resource)) {
      if (!is_superseded(object)) objects.emplace(name, object);
    }
  }
  return objects;
}

void SkyhookAdmin::clear_faults() {
  if (scene_.sickness == Sickness::None) {
    scene_.remove(skyhooks, invalid_skyhook);
    if (malformed_) set_sick_state(nullptr);
  }
  // A failed Job waits for its admin by design.
  for (const Object& job : scene_.world.list(jobs)) {
    if (job.condition("Failed") && job["spec"]["ttlSecondsAfterFinished"]) scene_.remove(jobs, job.key());
  }
}

void SkyhookAdmin::restart_halted_batches() {
  for (const auto& [key, skyhook] : live()) {
    for (const auto& [name, status] : skyhook["status"]["compartmentStatuses"].members()) {
      if (status["batchState"]["shouldStop"].boolean()) reset_batches(skyhook);
    }
  }
}

bool SkyhookAdmin::take_over(const Object& skyhook) {
  if (resource_of(skyhook) != skyhooks || skyhook.terminating()) return false;
  scene_.create(nodewrights, some_metadata(skyhook.name()), skyhook["spec"].value());
  return true;
}

void SkyhookAdmin::migrate_finished() {
  for (const auto& [name, skyhook] : live()) {
    if (!take_over(skyhook)) continue;
    at_rest_.insert(name);
    scene_.witness(idle_takeovers);
  }
}

json::object SkyhookAdmin::some_metadata(std::string_view name) {
  json::object metadata{{"name", name}};
  if (makes_groups_ && scene_.random.chance(85)) object_at(metadata, {"annotations"})[group_key] = "one";
  return metadata;
}

std::string SkyhookAdmin::create(const std::string& name) {
  if (scene_.world.get(skyhooks, name) || scene_.world.get(nodewrights, name)) return "";
  auto& random = scene_.random;
  json::object spec{{"priority", random.between(1, 3)}, {"serial", random.chance(10)}};
  if (random.chance(30)) object_at(spec, {"nodeSelectors", "matchLabels"})[pool_label] = "blue";
  if (random.chance(20) && scene_.sickness == Sickness::None) spec["sequencing"] = "all";
  if (random.chance(30)) {
    spec["deploymentPolicy"] = "waves";
  } else if (random.chance(60)) {
    object_at(spec, {"interruptionBudget"})["count"] = random.between(1, 2);
  }
  if (random.chance(30)) object_at(spec, {"podNonInterruptLabels", "matchLabels"})[protected_label] = "true";
  if (random.chance(10)) object_at(spec, {"drainConfig"})["disableEviction"] = true;
  if (random.chance(15)) object_at(spec, {"drainConfig"})["timeout"] = "2m";

  auto& packages = object_at(spec, {"packages"});
  if (random.chance(name == skyhook_names[0] ? 90 : makes_groups_ ? 70 : 40))
    packages["boot"] = some_package(random, "boot");
  if (random.chance(15)) packages["plain"] = some_package(random, "plain");
  if (random.chance(15) || packages.empty()) packages["service"] = some_package(random, "service");
  if (packages.contains("boot") && packages.contains("plain") && random.chance(50))
    object_at(packages, {"boot", "dependsOn"})["plain"] = "1.0.0";
  const auto& resource = random.chance(25) ? nodewrights : skyhooks;
  scene_.create(resource, some_metadata(name), std::move(spec));
  ++requests_[name];
  return name;
}

void SkyhookAdmin::offer(std::string act, int weight, std::function<bool(const Object&)> perform) {
  scene_.offer(std::move(act), weight, [this, perform = std::move(perform)] {
    const auto objects = live();
    if (objects.empty()) return std::string();
    const Object skyhook = std::next(objects.begin(), scene_.random.below(objects.size()))->second;
    return skyhook.key() != invalid_skyhook && perform(skyhook) ? skyhook.key() : "";
  });
}

// A null removes the package.
void SkyhookAdmin::change_package(const Object& skyhook, std::string_view name, json::value edited,
                                  bool asks_for_reboot) {
  json::object changes;
  object_at(changes, {"spec", "packages"})[name] = std::move(edited);
  scene_.patch(resource_of(skyhook), skyhook.key(), changes);
  if (asks_for_reboot && name == "boot") ++requests_[skyhook.key()];
}

// `edit` gives the changes to some package, or none.
void SkyhookAdmin::offer_edit(std::string act, bool asks_for_reboot,
                              std::function<json::object(std::string_view, JsonView)> edit) {
  offer(std::move(act), 2, [this, asks_for_reboot, edit = std::move(edit)](const Object& skyhook) {
    const auto packages = skyhook["spec"]["packages"].members();
    const auto& [name, package] = packages[scene_.random.below(packages.size())];
    if (skyhook.terminating()) return false;
    auto edited = edit(name, package);
    if (edited.empty()) return false;
    change_package(skyhook, name, std::move(edited), asks_for_reboot);
    return true;
  });
}

// Most often just as a node begins `version`, since that is when it can do harm.
void SkyhookAdmin::change_package_later(const std::string& skyhook, const std::string& name,
                                        const std::string& version, const json::value& edited) {
  const auto change = [=, this, done = std::make_shared<bool>(false)] {
    const Object present = live()[skyhook];
    if (!std::exchange(*done, true) && present && !present.terminating() && present["spec"]["packages"][name])
      change_package(present, name, edited, true);
  };
  if (scene_.random.chance(70)) ambushes_.emplace(version, change);
  scene_.mend_later(change);
}

void SkyhookAdmin::spring_ambush(const std::string& version) {
  if (auto ambush = ambushes_.extract(version); ambush && scene_.stormy)
    scene_.world.clock().schedule(scene_.random.between(0s, 3s), std::move(ambush.mapped()));
}

// Not of "plain", whose version a dependent names.
void SkyhookAdmin::offer_version_changes() {
  for (const int major : {1, 0}) {
    offer_edit(fmt::format("admin {} a package's version", major > 0 ? "raises" : "lowers"), true,
               [this, major](std::string_view name, JsonView) {
                 return always_disrupts(name) ? json::object{{"version", new_version(major)}}
                                              : json::object();
               });
  }
  offer("admin changes a package's version, and later reverts it", 5, [this](const Object& skyhook) {
    const std::string name = scene_.random.one_of({"boot", "boot", "service"});
    const JsonView package = skyhook["spec"]["packages"][name];
    if (!package || skyhook.terminating()) return false;
    json::object back{{"version", package["version"].text()}};
    const std::string version = new_version(scene_.random.one_of({0, 1, 1}));
    change_package(skyhook, name, json::object{{"version", version}}, true);
    if (package["uninstall"]["enabled"].boolean() && scene_.random.chance(50)) {
      change_package_later(skyhook.key(), name, version, yaml("uninstall: {enabled: true, apply: true}"));
      object_at(back, {"uninstall"})["apply"] = false;
    }
    change_package_later(skyhook.key(), name, version, back);
    return true;
  });
}

std::string SkyhookAdmin::new_version(int major) { return fmt::format("{}.{}.0", major, ++edits_); }

void SkyhookAdmin::offer_additions_and_removals() {
  offer("admin adds a package", 3, [this](const Object& skyhook) {
    const std::string name = scene_.random.one_of({"boot", "plain", "service"});
    if (skyhook["spec"]["packages"][name] || skyhook.terminating()) return false;
    change_package(skyhook, name, some_package(scene_.random, name), true);
    return true;
  });
  offer("admin removes a package", 3, [this](const Object& skyhook) {
    const JsonView packages = skyhook["spec"]["packages"];
    const std::string name = scene_.random.one_of({"boot", "plain", "service"});
    if (!packages[name] || packages.object().size() == 1 || packages["boot"]["dependsOn"][name] ||
        skyhook.terminating())
      return false;
    change_package(skyhook, name, nullptr, false);
    return true;
  });
}

void SkyhookAdmin::offer_edits() {
  offer_edit("admin edits a package's config", true, [this](std::string_view, JsonView) {
    return yaml(fmt::format("configMap: {{setting: '{}'}}", ++edits_)).as_object();
  });
  offer_edit("admin edits a package's env", false, [this](std::string_view, JsonView) {
    return yaml(fmt::format("env: [{{name: EDIT, value: '{}'}}]", ++edits_)).as_object();
  });
  offer_edit("admin adds an interrupt", false, [](std::string_view, JsonView package) {
    return package["interrupt"] ? json::object() : yaml("interrupt: {type: restartAllServices}").as_object();
  });
  offer_edit("admin asks for or cancels an uninstall", true, [](std::string_view, JsonView package) {
    if (!package["uninstall"]["enabled"].boolean()) return json::object();
    return yaml(fmt::format("uninstall: {{apply: {}}}", !package["uninstall"]["apply"].boolean()))
        .as_object();
  });
  scene_.offer("admin edits a DeploymentPolicy", 1, [this] {
    const Object policy = scene_.world.get(deployment_policies, "waves");
    json::object changes;
    changes["spec"] =
        make_merge_patch(policy["spec"].object(), some_deployment_policy(scene_.random).as_object());
    scene_.patch(deployment_policies, "waves", changes);
    return "waves";
  });
}

void SkyhookAdmin::offer_controls() {
  scene_.offer("admin makes a Skyhook", 3,
               [this] { return create(skyhook_names.at(scene_.random.below(2))); });
  offer("admin makes a NodeWright of a Skyhook's name", 5, [this](const Object& skyhook) {
    const auto is_held = [&](const auto& item) { return Record(item.second).lists(skyhook.uid()); };
    if (!take_over(skyhook)) return false;
    if (std::ranges::any_of(scene_.all(kube::nodes), is_held)) scene_.witness(takeovers);
    return true;
  });
  offer("admin replaces a Skyhook with a NodeWright at once", 3, [this](const Object& skyhook) {
    if (!take_over(skyhook)) return false;
    const auto asks_to_uninstall = [](const Object& each) {
      return std::ranges::any_of(each["spec"]["packages"].members(), [](const auto& item) {
        return item.second["uninstall"]["apply"].boolean();
      });
    };
    if (!ever(scene_.past.since(skyhooks, skyhook.key(), 0), asks_to_uninstall))
      replaced_.emplace(skyhook.uid(), scene_.world.api().store().version());
    scene_.remove(skyhooks, skyhook.key());
    return true;
  });
  scene_.offer("admin deletes a superseded Skyhook", 3, [this] {
    const Object skyhook = scene_.some(skyhooks);
    if (!is_superseded(skyhook)) return std::string();
    scene_.remove(skyhooks, skyhook.key());
    return skyhook.key();
  });
  scene_.offer("admin deletes a Job", 1, [this] {
    const Object job = scene_.some(jobs);
    if (!job) return std::string();
    scene_.remove(jobs, job.key());
    return job.key();
  });
  offer("admin moves a Skyhook into or out of an interrupt group", 2, [this](const Object& skyhook) {
    json::object changes;
    object_at(changes, {"metadata", "annotations"})[group_key] =
        skyhook.annotation(group_key).empty() ? json::value("one") : json::value();
    scene_.patch(resource_of(skyhook), skyhook.key(), changes);
    return true;
  });
  offer("admin pauses a Skyhook", 3, [this](const Object& skyhook) { return annotate(skyhook, "pause"); });
  offer("admin disables a Skyhook", 2,
        [this](const Object& skyhook) { return annotate(skyhook, "disable"); });
  offer("admin deletes a Skyhook", 2, [this](const Object& skyhook) {
    scene_.remove(resource_of(skyhook), skyhook.key());
    ++requests_[skyhook.key()];
    return true;
  });
  offer("admin resets a Skyhook", 2, [this](const Object& skyhook) {
    json::object changes;
    for (const auto group : package_groups)
      object_at(changes, {"metadata", "annotations"})[state_key(group, skyhook.name())] = nullptr;
    const bool whole = scene_.random.chance(50);
    const std::string only = scene_.some_node();
    for (const Object& node : scene_.world.list(kube::nodes)) {
      if (node.key() == only || (whole && node.key() != sick_node))
        scene_.patch(kube::nodes, node.key(), changes);
    }
    if (whole) {
      scene_.patch(resource_of(skyhook), skyhook.key(),
                   yaml("status: {nodeOrderOffset: 0, nodePriority: null}"), sim::Part::Status);
      reset_batches(skyhook);
    }
    ++requests_[skyhook.key()];
    return true;
  });
}

// For a while.
bool SkyhookAdmin::annotate(const Object& skyhook, std::string_view key) {
  const auto set = [this, resource = resource_of(skyhook), name = skyhook.key(),
                    key](const json::value& value) {
    json::object changes;
    object_at(changes, {"metadata", "annotations"})[fmt::format("{}/{}", resource.group, key)] = value;
    scene_.patch(resource, name, changes);
  };
  set("true");
  scene_.mend_later([set] { set(nullptr); });
  return true;
}

void SkyhookAdmin::reset_batches(const Object& skyhook) {
  json::object changes;
  for (const auto& item : skyhook["status"]["compartmentStatuses"].members()) {
    object_at(changes, {"status", "compartmentStatuses", item.first})["batchState"] = yaml(
        "{currentBatch: 1, consecutiveFailures: 0, completedNodes: 0, failedNodes: 0, lastBatchSize: 0, "
        "shouldStop: false, lastBatchFailed: false}");
  }
  scene_.patch(resource_of(skyhook), skyhook.key(), changes, sim::Part::Status);
}

void SkyhookAdmin::set_sick_state(const json::value& value) {
  json::object changes;
  for (const auto* name : skyhook_names) {
    object_at(changes, {"metadata", "annotations"})[state_key(skyhooks.group, name)] = value;
    object_at(changes, {"metadata", "annotations"})[state_key(nodewrights.group, name)] = nullptr;
  }
  scene_.patch(kube::nodes, sick_node, changes);
  malformed_ = !value.is_null();
}

}  // namespace refit::simulation
