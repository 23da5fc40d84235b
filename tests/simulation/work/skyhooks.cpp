#include <set>

#include "work.hpp"
#include "work/package_hosts.hpp"
#include "work/skyhook_admin.hpp"

namespace refit::simulation {
namespace {

using kube::jobs;
using sim::deployment_policies;
using sim::nodewrights;

constexpr std::string_view parts_run = "parts of visits run";
constexpr std::string_view shared_reboots = "reboots shared by an interrupt group";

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

class Skyhooks final : public Work {
 public:
  explicit Skyhooks(Scene& scene) : scene_(scene), contents_(scene), admin_(scene) {
    scene.witness(reboots, 0);
    scene.witness(parts_run, 0);
    scene.witness(shared_reboots, 0);
    scene.world.observe([this](const sim::Change& change) {
      if (change.before || !by_operator(change) || change.writer == scene_.leader) return;
      if (change.kind->is(kube::pods)) note_late_pod(change.after);
      if (change.kind->is(kube::jobs)) note_late_pod(Object(change.after["spec"]["template"].object()));
    });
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
    if (!is_disruptive(change.after)) return std::nullopt;
    return Use{.node = std::string(is_job ? node_of_job(change.after) : change.after.node_name()),
               .holder_uid = change.after.controller()["uid"].string(),
               .restarts = std::ranges::any_of(PackageStep::all_of(change.after), &PackageStep::interrupts)};
  }

  void check_grant(const Holder& holder, const Object& node) override {
    // The node counts against the ceiling already.
    if (const Record record(node); record.takes_share && record.names_a_skyhook) return;
    const auto is_full = [&](const Object& skyhook) {
      const JsonView spec = skyhook["spec"];
      if (const auto count = spec["interruptionBudget"]["count"])
        return held_beside(node, spec, [](const Object&) { return true; }) >= count.integer();
      // A tenth of so few nodes is one.
      const auto is_unlimited = [this](const Object& each) { return no_policy_limits(each); };
      if (!spec["deploymentPolicy"]) return is_unlimited(node) && held_beside(node, spec, is_unlimited) >= 1;
      return always(scene_.believable(deployment_policies, "waves"), [&](const Object& policy) {
        const bool east = node.label(zone_label) == "east";
        const JsonView compartment =
            east ? JsonView(policy["spec"]["compartments"].array().front()) : policy["spec"]["default"];
        const auto in_its_zone = [&](const Object& each) {
          return each.label(zone_label) == node.label(zone_label);
        };
        return held_beside(node, spec, in_its_zone) >= compartment["budget"]["count"].integer();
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
    return always(scene_.believable(resource_of(holder.kind), holder.name), is_part_way)
               ? "a package was part-way"
               : "";
  }

  void check_launch(const sim::Launch& launch, const sim::Fate& fate) override {
    if (launch.pod.ns() != operator_namespace || !fate.pull_error.empty()) return;
    contents_.note(launch, fate);
    const auto step = PackageStep::of(launch);
    if (!step.container.empty()) scene_.witness(parts_run);
    admin_.spring_ambush(step.version);
    const std::string& skyhook = step.skyhook;
    if (admin_.migrated_when_finished(skyhook))
      scene_.violate(5, "the heir of a finished Skyhook ran a step",
                     fmt::format("{} on {}", launch.name(), launch.node()));
    if (const auto replaced = admin_.replaced_at(launch.pod.controller()["uid"].string());
        replaced && launch.name().ends_with("-uninstall") &&
        always(scene_.past.since(nodewrights, skyhook, *replaced), [](const Object&) { return true; }))
      scene_.violate(5, "a Skyhook uninstalled though it has an heir",
                     fmt::format("{} on {}", skyhook, launch.node()));
    Host& host = hosts_[{std::string(scene_.world.node(launch.node()).uid()), skyhook}];
    if (launch.name() == "boot-config" || launch.name() == "boot-uninstall") host.changed = true;
    if (fate.reboot_key.empty() || !fate.duration || fate.exit_code != 0) return;
    if (!host.flags.insert(fate.reboot_key).second) return;
    scene_.witness(reboots);
    if (scene_.world.node(launch.node()).annotation("refit.dev/packages_" + skyhook).contains(R"("share")"))
      scene_.witness(shared_reboots);
    const auto detail = fmt::format("{} for {}", launch.node(), skyhook);
    if (scene_.is_inherited(launch.pod))
      scene_.violate(5, "a new machine under a deleted node's name was rebooted unasked", detail);
    if (!std::exchange(host.changed, false))
      scene_.violate(5, "a node rebooted again with no step in between", detail);
    if (std::ssize(host.flags) > admin_.reboots_asked(skyhook) + host.late_pods)
      scene_.violate(5, "a node rebooted more often than was asked", detail);
  }

  void check_reasons() override {
    for (const auto& [name, skyhook] : admin_.live()) {
      if (name == invalid_skyhook) {
        if (!skyhook.condition("Invalid")) scene_.violate(7, "an invalid Skyhook does not say so", name);
        continue;
      }
      const bool is_stopped =
          !annotation_of(skyhook, "pause").empty() || !annotation_of(skyhook, "disable").empty();
      const auto reason = skyhook.condition("Ready")["reason"].text();
      if (is_stopped && (reason == "Paused" || reason == "Disabled" || skyhook.ready())) continue;
      // The clean-up of one that is deleted goes on all the same.
      if (is_stopped && !skyhook.terminating()) {
        scene_.violate(7, "a paused or disabled Skyhook does not say so", name);
      } else {
        check_reasons_of(skyhook);
      }
    }
  }

  void tend() override {
    admin_.clear_faults();
    if (admin_.migrates_at_end() && scene_.sickness == Sickness::None && unfinished().empty())
      admin_.migrate_finished();
    admin_.restart_halted_batches();
  }

  [[nodiscard]] std::string unfinished() const override {
    const bool spare_sick = scene_.sickness != Sickness::None;
    for (const auto& [name, skyhook] : admin_.live()) {
      if (name == invalid_skyhook) continue;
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
  // What one Skyhook has done to one machine.
  struct Host {
    std::set<std::string> flags;  // One for each reboot.
    bool changed = true;          // Since the last reboot.
    int late_pods = 0;            // Of another version than the spec's, from a deposed leader.
  };

  // Nobody can tell what such a pod has done, so the spec's version is installed again.
  void note_late_pod(const Object& pod) {
    const auto steps = PackageStep::all_of(pod);
    const auto node = scene_.world.get(kube::nodes, pod.node_name());
    if (steps.empty() || !node) return;
    const auto live = admin_.live();
    const auto skyhook = live.find(steps.front().skyhook);
    const auto is_outdated = [&](const PackageStep& step) {
      return skyhook->second["spec"]["packages"][step.package]["version"].text() != step.version;
    };
    if (skyhook != live.end() && std::ranges::any_of(steps, is_outdated))
      ++hosts_[{std::string(node.uid()), skyhook->first}].late_pods;
  }

  [[nodiscard]] bool could_run_a_step(const Holder& holder, const Object& node) const {
    const auto is_its = [&](const Object& made) {
      const JsonView owner = made.controller();
      const Holder maker{owner["kind"].string(), owner["name"].string(), owner["uid"].string()};
      return (maker.uid == holder.uid || holder.succeeds(maker)) && is_disruptive(made);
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

  [[nodiscard]] bool no_policy_limits(const Object& node) const {
    const auto limits = [&](const Object& policy) {
      return policy["spec"]["maxUnavailable"] && selects(policy["spec"]["nodeSelector"], node);
    };
    return std::ranges::none_of(scene_.past.keys(maintenance_policies), [&](const auto& name) {
      return ever(scene_.believable(maintenance_policies, name), limits);
    });
  }

  // How many other nodes of the compartment Skyhooks hold, as far as the operator must know.
  [[nodiscard]] std::int64_t held_beside(const Object& node, JsonView spec,
                                         const std::function<bool(const Object&)>& in_compartment) const {
    const auto is_held = [](const Object& other) {
      return std::ranges::count(Record(other).holders, "Skyhook", &Holder::work) > 0;
    };
    const auto is_alike = [&](const Object& other) {
      return selects(spec["nodeSelectors"], other) && in_compartment(other);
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
    const auto is_its_step = [&](const Object& pod) {
      return is_live_step(pod) &&
             std::ranges::count(PackageStep::all_of(pod), skyhook.name(), &PackageStep::skyhook) > 0;
    };
    bool batch_is_open = false;
    std::string waiting;
    for (const auto& [name, node] : scene_.all(kube::nodes)) {
      const bool runs_step = std::ranges::any_of(scene_.world.pods_on(name), is_its_step);
      batch_is_open = batch_is_open || runs_step;
      if (runs_step || is_done_on(skyhook, node)) continue;
      if (Record(node).lists(skyhook.uid()) && !told.contains(name) && !skyhook.condition("BatchesHalted"))
        scene_.violate(7, "a Skyhook does not say why its held node waits",
                       fmt::format("{} on {}", skyhook.name(), name));
      if (!is_behind_another(skyhook, node)) {
        waiting = name;
      } else if (skyhook["status"]["nodePriority"][name]) {
        batch_is_open = true;
      }
    }
    if (!waiting.empty() && told.empty() && !batch_is_open)
      scene_.violate(7, "a Skyhook waits without a reason", fmt::format("{} on {}", skyhook.name(), waiting));
  }

  // No condition tells of this wait. It is read from the two Skyhooks.
  [[nodiscard]] bool is_behind_another(const Object& skyhook, const Object& node) const {
    const auto rank = [](const Object& each) {
      return std::pair(each["spec"]["priority"].integer(), each.key());
    };
    return std::ranges::any_of(admin_.live(), [&](const auto& item) {
      const Object& other = item.second;
      if (other.key() == skyhook.key()) return false;
      // Its entries do not show a config change or an added interrupt that has yet to begin.
      const std::string status = annotation_of(node, "status_" + other.key());
      const auto says_incomplete = [&](JsonView each) {
        return each["type"].text().ends_with("/" + other.key() + "/NotReady") &&
               each["status"].text() == "True";
      };
      const bool has_work_here =
          !is_done_on(other, node) || status == "waiting" || status == "in_progress" ||
          (status == "paused" && std::ranges::any_of(node["status"]["conditions"].array(), says_incomplete));
      const bool is_awaited_everywhere = other["spec"]["sequencing"].text() == "all" && !other.ready();
      return Record(node).lists(other.uid()) ||
             (rank(other) < rank(skyhook) && (is_awaited_everywhere || has_work_here));
    });
  }

  Scene& scene_;
  PackageHosts contents_;
  SkyhookAdmin admin_;
  std::map<std::pair<std::string, std::string>, Host> hosts_;  // By node UID and Skyhook.
};

[[maybe_unused]] const bool skyhooks_added = add_work<Skyhooks>("Skyhook");

}  // namespace
}  // namespace refit::simulation
