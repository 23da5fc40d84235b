#include <array>
#include <set>

#include "work.hpp"
#include "work/package_hosts.hpp"

namespace refit::simulation {
namespace {

using kube::jobs;
using sim::deployment_policies;
using sim::nodewrights;
using sim::skyhooks;

constexpr std::array skyhook_names{"alpha", "beta"};
constexpr std::string_view takeovers = "takeovers of a Skyhook that holds a node";
constexpr std::string_view idle_takeovers = "takeovers of a finished Skyhook";

// "Skyhook" here means either kind, unless the other is named beside it.
const kube::Resource& resource_of(std::string_view kind) {
  return kind == "NodeWright" ? nodewrights : skyhooks;
}
const kube::Resource& resource_of(const Object& skyhook) { return resource_of(skyhook["kind"].text()); }
bool is_superseded(const Object& skyhook) { return !skyhook.annotation("refit.dev/superseded").empty(); }

std::string state_key(std::string_view group, std::string_view skyhook) {
  return fmt::format("{}/nodeState_{}", group, skyhook);
}

JsonView entry_of(JsonView entries, std::string_view name, JsonView package) {
  return entries[fmt::format("{}|{}", name, package["version"].text())];
}

bool is_installed(JsonView entry, std::string_view name) {
  const auto stage = entry["stage"].text();
  return entry["state"].text() == "complete" &&
         (stage == "post-interrupt" || (stage == "config" && !always_disrupts(name)));
}

bool is_done_on(const Object& skyhook, const Object& node) {
  if (!selects(skyhook["spec"]["nodeSelectors"], node)) return true;
  const json::value entries = entries_on(node, skyhook.name());
  return std::ranges::all_of(skyhook["spec"]["packages"].members(), [&](const auto& item) {
    const JsonView uninstall = item.second["uninstall"];
    const JsonView entry = entry_of(entries, item.first, item.second);
    const bool is_gone = std::ranges::none_of(JsonView(entries).members(), [&](const auto& each) {
      return each.second["name"].text() == item.first;
    });
    if (skyhook.terminating()) return is_gone || !uninstall["enabled"].boolean();
    return uninstall["apply"].boolean() ? is_gone : is_installed(entry, item.first);
  });
}

std::string_view node_of_job(const Object& job) { return job["spec"]["template"]["spec"]["nodeName"].text(); }

bool has_ended(const Object& pod) {
  const auto& statuses = pod["status"]["initContainerStatuses"].array();
  return pod.finished() ||
         (!statuses.empty() && JsonView(statuses.back())["state"]["terminated"]["exitCode"].integer(1) == 0);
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

class Skyhooks final : public Work {
 public:
  explicit Skyhooks(Scene& scene) : scene_(scene), contents_(scene) {
    for (const auto deed : {reboots, takeovers, idle_takeovers}) scene.witness(deed, 0);
    scene.settings.jobs.retries = scene.random.between(0, 3);
    scene.settings.jobs.stage_timeout = scene.random.one_of<Duration>({0s, 3min, 1h});
    migrates_at_end_ = scene.random.chance(25);
    scene.create(deployment_policies, {{"name", "waves"}}, some_deployment_policy(scene.random));
    create(skyhook_names[0]);
    if (scene.random.chance(35)) create(skyhook_names[1]);
    if (scene.sickness == Sickness::Malformed) set_sick_state("{not json");
    if (scene.sickness != Sickness::None && scene.random.chance(30)) {
      scene.create(skyhooks, {{"name", invalid}},
                   yaml("{priority: 1, packages: {plain: {image: x, version: latest}}}"));
    }
    offer_edits();
    offer_version_changes();
    offer_additions_and_removals();
    offer_controls();
  }

  [[nodiscard]] Terms terms(const Holder& holder) const override {
    const JsonView spec = scene_.past.birth(resource_of(holder.kind), holder.name, holder.uid).object["spec"];
    return {.deletes_pods = spec["drainConfig"]["disableEviction"].boolean(),
            .protects_pods = static_cast<bool>(spec["podNonInterruptLabels"]["matchLabels"])};
  }

  [[nodiscard]] std::optional<Use> use_begun_by(const sim::Change& change) const override {
    const bool is_job = change.kind->is(jobs);
    const bool resumes = is_job && change.after && change.before["spec"]["suspend"].boolean() &&
                         !change.after["spec"]["suspend"].boolean();
    if (!(is_job || change.kind->is(kube::pods)) || (change.before && !resumes)) return std::nullopt;
    const PackageStep step(change.after);
    if (!step.disruptive()) return std::nullopt;
    return Use{.node = std::string(is_job ? node_of_job(change.after) : change.after.node_name()),
               .holder_uid = change.after.controller()["uid"].string(),
               .restarts = step.interrupts()};
  }

  void check_grant(const Holder& holder, const Object& node) override {
    const auto is_full = [&](const Object& skyhook) {
      const JsonView spec = skyhook["spec"];
      if (const auto count = spec["interruptionBudget"]["count"])
        return held_beside(node, spec, false) >= count.integer();
      // A tenth of so few nodes is one.
      if (!spec["deploymentPolicy"]) return no_policy_limits() && held_beside(node, spec, false) >= 1;
      return always(scene_.believable(deployment_policies, "waves"), [&](const Object& policy) {
        const bool east = node.label(zone_label) == "east";
        const JsonView compartment =
            east ? JsonView(policy["spec"]["compartments"].array().front()) : policy["spec"]["default"];
        return held_beside(node, spec, true) >= compartment["budget"]["count"].integer();
      });
    };
    if (always(scene_.believable(resource_of(holder.kind), holder.name), is_full))
      scene_.violate(1, "a hold exceeded its Skyhook's ceiling",
                     fmt::format("{} for {}", node.key(), holder.name));
  }

  [[nodiscard]] std::string reason_to_stay(const Holder& holder, const Object& node,
                                           bool has_used_hold) const override {
    if (!has_used_hold) return "";
    if (could_run_a_step(holder, node)) return "a disruptive step could still run";
    const json::value entries = entries_on(node, holder.name);
    const auto is_part_way = [&](const Object& skyhook) {
      return skyhook.uid() == holder.uid && !skyhook.terminating() &&
             selects(skyhook["spec"]["nodeSelectors"], node) &&
             std::ranges::any_of(skyhook["spec"]["packages"].members(), [&](const auto& item) {
               const JsonView entry = entry_of(entries, item.first, item.second);
               return entry && always_disrupts(item.first) && !is_installed(entry, item.first);
             });
    };
    const auto is_heir = [&](const Object& each) { return each.uid() != holder.uid; };
    if (ever(scene_.believable(nodewrights, holder.name), is_heir)) return "";
    return always(scene_.believable(resource_of(holder.kind), holder.name), is_part_way)
               ? "a package was part-way"
               : "";
  }

  void check_launch(const sim::Launch& launch, const sim::Fate& fate) override {
    if (launch.pod.ns() != operator_namespace || !fate.pull_error.empty()) return;
    contents_.note(launch, fate);
    spring_ambush(PackageStep(launch.pod).version);
    const std::string skyhook = PackageStep(launch.pod).skyhook;
    if (at_rest_.contains(skyhook))
      scene_.violate(5, "the heir of a finished Skyhook ran a step",
                     fmt::format("{} on {}", launch.name(), launch.node()));
    if (const auto replaced = replaced_.find(launch.pod.controller()["uid"].string());
        replaced != replaced_.end() && launch.name().ends_with("-uninstall") &&
        always(scene_.past.since(nodewrights, skyhook, replaced->second), [](const Object&) { return true; }))
      scene_.violate(5, "a Skyhook uninstalled though it has an heir",
                     fmt::format("{} on {}", skyhook, launch.node()));
    Host& host = hosts_[{std::string(scene_.world.node(launch.node()).uid()), skyhook}];
    if (launch.name() == "boot-config" || launch.name() == "boot-uninstall") host.changed = true;
    if (fate.reboot_key.empty() || !fate.duration || fate.exit_code != 0) return;
    if (!host.flags.insert(fate.reboot_key).second) return;
    scene_.witness(reboots);
    const auto detail = fmt::format("{} for {}", launch.node(), skyhook);
    if (scene_.is_inherited(launch.pod))
      scene_.violate(5, "a new machine under a deleted node's name was rebooted unasked", detail);
    if (!std::exchange(host.changed, false))
      scene_.violate(5, "a node rebooted again with no step in between", detail);
    if (std::ssize(host.flags) > requests_[skyhook])
      scene_.violate(5, "a node rebooted more often than was asked", detail);
  }

  void check_reasons() override {
    for (const auto& [name, skyhook] : live()) {
      if (name == invalid) {
        if (!skyhook.condition("Invalid")) scene_.violate(7, "an invalid Skyhook does not say so", name);
      } else if (annotation_of(skyhook, "pause").empty() && annotation_of(skyhook, "disable").empty()) {
        check_reasons_of(skyhook);
      }
    }
  }

  void tend() override {
    if (scene_.sickness == Sickness::None) {
      scene_.remove(skyhooks, invalid);
      if (malformed_) set_sick_state(nullptr);
    }
    // A failed Job, and a rollout that has met its failure limit, wait for their admin by design.
    for (const Object& job : scene_.world.list(jobs)) {
      if (job.condition("Failed") && job["spec"]["ttlSecondsAfterFinished"]) scene_.remove(jobs, job.key());
    }
    if (migrates_at_end_ && scene_.sickness == Sickness::None && unfinished().empty()) migrate_finished();
    for (const auto& [key, skyhook] : live()) {
      for (const auto& [name, status] : skyhook["status"]["compartmentStatuses"].members()) {
        if (status["batchState"]["shouldStop"].boolean()) reset_batches(skyhook);
      }
    }
  }

  [[nodiscard]] std::string unfinished() const override {
    const bool spare_sick = scene_.sickness != Sickness::None;
    const auto all = live();
    // A malformed state blocks a deletion by design, and the Skyhooks behind it.
    if (spare_sick && malformed_ &&
        std::ranges::any_of(all, [](const auto& item) { return item.second.terminating(); }))
      return "";
    for (const auto& [name, skyhook] : all) {
      if (name == invalid) continue;
      for (const auto& [key, node] : scene_.all(kube::nodes)) {
        if (spare_sick && key == sick_node) continue;
        if (!is_done_on(skyhook, node)) return fmt::format("a Skyhook is unfinished: {} on {}", name, key);
        if (const auto fault = contents_.mismatch(skyhook, node); !fault.empty())
          return "a host is not as its Skyhook asks: " + fault;
      }
      if (spare_sick) continue;
      if (skyhook.terminating()) return "a deleted Skyhook is still there: " + name;
      if (skyhook["status"]["status"].text() != "complete" ||
          skyhook["status"]["observedGeneration"].integer() != skyhook.metadata()["generation"].integer()) {
        return "a finished Skyhook does not say so: " + name;
      }
    }
    return "";
  }

 private:
  static constexpr std::string_view invalid = "invalid";

  // What one Skyhook has done to one machine.
  struct Host {
    std::set<std::string> flags;  // One for each reboot.
    bool changed = true;          // Since the last reboot.
  };

  [[nodiscard]] std::map<std::string, Object> live() const {
    std::map<std::string, Object> objects;
    for (const auto* resource : {&nodewrights, &skyhooks}) {
      for (const auto& [name, object] : scene_.all(*resource)) {
        if (!is_superseded(object)) objects.emplace(name, object);
      }
    }
    return objects;
  }

  [[nodiscard]] bool could_run_a_step(const Holder& holder, const Object& node) const {
    const auto is_its = [&](const Object& made) {
      const JsonView owner = made.controller();
      const Holder maker{owner["kind"].string(), owner["name"].string(), owner["uid"].string()};
      return (maker.uid == holder.uid || holder.succeeds(maker)) && PackageStep(made).disruptive();
    };
    const auto pods = scene_.world.pods_on(node.key());
    const auto runs = [&](const Object& pod) {
      const auto is_live = [&](const Object& each) { return each.uid() == pod.uid() && !has_ended(each); };
      return pod.ns() == operator_namespace && is_its(scene_.origin_of(pod).object) &&
             always(scene_.believable(kube::pods, pod.key()), is_live);
    };
    // Between two attempts it has no pod.
    const auto will_run = [&](const Object& job) {
      const auto is_live = [&](const Object& each) {
        return each.uid() == job.uid() && !is_over(each) && !each.terminating() &&
               !each["spec"]["suspend"].boolean();
      };
      const auto is_its_last = [&](const Object& pod) {
        return pod.controller()["uid"].text() == job.uid() && has_ended(pod) && pod.phase() != "Failed";
      };
      return node_of_job(job) == node.key() && is_its(job) && std::ranges::none_of(pods, is_its_last) &&
             always(scene_.believable(jobs, job.key()), is_live);
    };
    return std::ranges::any_of(pods, runs) || std::ranges::any_of(scene_.world.list(jobs), will_run);
  }

  bool take_over(const Object& skyhook) {
    if (resource_of(skyhook) != skyhooks || skyhook.terminating()) return false;
    scene_.create(nodewrights, {{"name", skyhook.name()}}, skyhook["spec"].value());
    return true;
  }

  void migrate_finished() {
    for (const auto& [name, skyhook] : live()) {
      if (!take_over(skyhook)) continue;
      at_rest_.insert(name);
      scene_.witness(idle_takeovers);
    }
  }

  // How many other nodes of the compartment Skyhooks hold, as far as the operator must know.
  [[nodiscard]] bool no_policy_limits() const {
    const auto limits = [](const Object& policy) {
      return static_cast<bool>(policy["spec"]["maxUnavailable"]);
    };
    return std::ranges::none_of(scene_.past.keys(maintenance_policies), [&](const auto& name) {
      return ever(scene_.believable(maintenance_policies, name), limits);
    });
  }

  [[nodiscard]] std::int64_t held_beside(const Object& node, JsonView spec, bool by_zone) const {
    const auto is_held = [](const Object& other) {
      return std::ranges::count(Record(other).holders, "Skyhook", &Holder::work) > 0;
    };
    const auto is_alike = [&](const Object& other) {
      return selects(spec["nodeSelectors"], other) &&
             (!by_zone || other.label(zone_label) == node.label(zone_label));
    };
    return std::ranges::count_if(scene_.all(kube::nodes), [&](const auto& item) {
      const auto states = scene_.believable(kube::nodes, item.first);
      return item.first != node.key() && always(states, is_alike) && always(states, is_held);
    });
  }

  void check_reasons_of(const Object& skyhook) {
    static const std::set<std::string_view> reasons{
        "WaitingForGate",     "DrainBlocked",    "Blocked",      "PackageFailed",
        "ImagePullFailed",    "BatchesHalted",   "NodesIgnored", "TaintNotTolerable",
        "NodeStateMalformed", "DeletionBlocked", "WriteRefused"};
    std::string told;
    for (const JsonView condition : skyhook["status"]["conditions"].array()) {
      if (condition["status"].text() == "True" && reasons.contains(condition["type"].text()))
        told += condition["message"].string() + "\n";
    }
    bool at_work = false;
    std::string waiting;
    for (const auto& [name, node] : scene_.all(kube::nodes)) {
      const bool runs_step = std::ranges::any_of(scene_.world.pods_on(name), is_live_step);
      at_work = at_work || runs_step;
      if (runs_step || is_done_on(skyhook, node)) continue;
      if (Record(node).lists(skyhook.uid()) && !told.contains(name) && !skyhook.condition("BatchesHalted"))
        scene_.violate(7, "a Skyhook does not say why its held node waits",
                       fmt::format("{} on {}", skyhook.name(), name));
      waiting = name;
    }
    const bool behind_another = std::ranges::any_of(live(), [&](const auto& item) {
      return item.first != skyhook.key() && item.second["status"]["status"].text() != "complete";
    });
    if (!waiting.empty() && told.empty() && !at_work && !behind_another)
      scene_.violate(7, "a Skyhook waits without a reason", fmt::format("{} on {}", skyhook.name(), waiting));
  }

  std::string create(const std::string& name) {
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
    if (random.chance(30))
      object_at(spec, {"podNonInterruptLabels", "matchLabels"})[protected_label] = "true";
    if (random.chance(10)) object_at(spec, {"drainConfig"})["disableEviction"] = true;
    if (random.chance(15)) object_at(spec, {"drainConfig"})["timeout"] = "2m";

    auto& packages = object_at(spec, {"packages"});
    if (random.chance(name == skyhook_names[0] ? 90 : 40)) packages["boot"] = some_package(random, "boot");
    if (random.chance(15)) packages["plain"] = some_package(random, "plain");
    if (random.chance(15) || packages.empty()) packages["service"] = some_package(random, "service");
    if (packages.contains("boot") && packages.contains("plain") && random.chance(50))
      object_at(packages, {"boot", "dependsOn"})["plain"] = "1.0.0";
    scene_.create(random.chance(25) ? nodewrights : skyhooks, {{"name", name}}, std::move(spec));
    ++requests_[name];
    return name;
  }

  void offer(std::string act, int weight, std::function<bool(const Object&)> perform) {
    scene_.offer(std::move(act), weight, [this, perform = std::move(perform)] {
      const auto objects = live();
      if (objects.empty()) return std::string();
      const Object skyhook = std::next(objects.begin(), scene_.random.below(objects.size()))->second;
      return skyhook.key() != invalid && perform(skyhook) ? skyhook.key() : "";
    });
  }

  // A null removes the package.
  void change_package(const Object& skyhook, std::string_view name, json::value edited,
                      bool asks_for_reboot) {
    json::object changes;
    object_at(changes, {"spec", "packages"})[name] = std::move(edited);
    scene_.patch(resource_of(skyhook), skyhook.key(), changes);
    if (asks_for_reboot && name == "boot") ++requests_[skyhook.key()];
  }

  // `edit` gives the changes to some package, or none.
  void offer_edit(std::string act, bool asks_for_reboot,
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
  void change_package_later(const std::string& skyhook, const std::string& name, const std::string& version,
                            const json::value& edited) {
    const auto change = [=, this, done = std::make_shared<bool>(false)] {
      const Object present = live()[skyhook];
      if (!std::exchange(*done, true) && present && !present.terminating() &&
          present["spec"]["packages"][name])
        change_package(present, name, edited, true);
    };
    if (scene_.random.chance(70)) ambushes_.emplace(version, change);
    scene_.mend_later(change);
  }

  void spring_ambush(const std::string& version) {
    if (auto ambush = ambushes_.extract(version); ambush && scene_.stormy)
      scene_.world.clock().schedule(scene_.random.between(0s, 3s), std::move(ambush.mapped()));
  }

  // Not of "plain", whose version a dependent names.
  void offer_version_changes() {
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

  std::string new_version(int major) { return fmt::format("{}.{}.0", major, ++edits_); }

  void offer_additions_and_removals() {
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

  void offer_edits() {
    offer_edit("admin edits a package's config", true, [this](std::string_view, JsonView) {
      return yaml(fmt::format("configMap: {{setting: '{}'}}", ++edits_)).as_object();
    });
    offer_edit("admin edits a package's env", false, [this](std::string_view, JsonView) {
      return yaml(fmt::format("env: [{{name: EDIT, value: '{}'}}]", ++edits_)).as_object();
    });
    offer_edit("admin adds an interrupt", false, [](std::string_view, JsonView package) {
      return package["interrupt"] ? json::object()
                                  : yaml("interrupt: {type: restartAllServices}").as_object();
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

  void offer_controls() {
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
    offer("admin pauses a Skyhook", 3, [this](const Object& skyhook) { return annotate(skyhook, "pause"); });
    offer("admin disables a Skyhook", 2,
          [this](const Object& skyhook) { return annotate(skyhook, "disable"); });
    offer("admin deletes a Skyhook", 2, [this](const Object& skyhook) {
      // A Skyhook that has yet to be superseded would carry on, with a spec from before the last edits.
      const Object older = scene_.world.get(skyhooks, skyhook.key());
      if (older && older.uid() != skyhook.uid() && !is_superseded(older) &&
          older["spec"].value() != skyhook["spec"].value())
        return false;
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
  bool annotate(const Object& skyhook, std::string_view key) {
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

  void reset_batches(const Object& skyhook) {
    json::object changes;
    for (const auto& item : skyhook["status"]["compartmentStatuses"].members()) {
      object_at(changes, {"status", "compartmentStatuses", item.first})["batchState"] = yaml(
          "{currentBatch: 1, consecutiveFailures: 0, completedNodes: 0, failedNodes: 0, lastBatchSize: 0, "
          "shouldStop: false, lastBatchFailed: false}");
    }
    scene_.patch(resource_of(skyhook), skyhook.key(), changes, sim::Part::Status);
  }

  void set_sick_state(const json::value& value) {
    json::object changes;
    for (const auto* name : skyhook_names) {
      object_at(changes, {"metadata", "annotations"})[state_key(skyhooks.group, name)] = value;
      object_at(changes, {"metadata", "annotations"})[state_key(nodewrights.group, name)] = nullptr;
    }
    scene_.patch(kube::nodes, sick_node, changes);
    malformed_ = !value.is_null();
  }

  Scene& scene_;
  PackageHosts contents_;
  std::multimap<std::string, Scene::Task> ambushes_;           // By the version whose step sets each off.
  std::map<std::string, std::int64_t> requests_;               // Acts that can ask for a reboot, by Skyhook.
  std::map<std::pair<std::string, std::string>, Host> hosts_;  // By node UID and Skyhook.
  std::set<std::string> at_rest_;                              // Taken over when they had finished.
  std::map<std::string, Version> replaced_;  // When each was deleted beside its heir, by UID.
  bool migrates_at_end_ = false;
  int edits_ = 0;
  bool malformed_ = false;
};

[[maybe_unused]] const bool skyhooks_added = add_work<Skyhooks>("Skyhook");

}  // namespace
}  // namespace refit::simulation
