#include <set>

#include "sim/command_agent.hpp"
#include "work.hpp"

namespace refit::simulation {
namespace {

using sim::operations;
using sim::runtime_tasks;
using sim::task_groups;

constexpr std::string_view operation_label = "refit.dev/operation";
constexpr std::string_view group_label = "refit.dev/group";
constexpr std::string_view commands_run = "commands run";
constexpr std::string_view commands_following = "commands that followed another in a pod";
constexpr std::string_view pods_closed = "pods of commands closed";
constexpr std::string_view meddles = "admin pauses or uncordons under a pod of several commands";
constexpr std::string_view closed_annotation = "refit.dev/visit-closed";

bool is_complete(const Object& object) { return static_cast<bool>(object["status"]["completionTime"]); }

bool has_failed(const Object& task) {
  return task["status"]["phase"].text() == "Failed" && !task["spec"]["recoveryMode"];
}

bool is_at_work(const Object& pod) {
  const auto is_running = [](JsonView status) { return static_cast<bool>(status["state"]["running"]); };
  return std::ranges::any_of(pod["status"]["containerStatuses"].array(), is_running);
}

// It has several commands, the last has yet to end, and nothing has told it to stop.
bool goes_on(const Object& pod) {
  const auto& containers = pod["spec"]["containers"].array();
  const auto has_ended = [&](JsonView status) {
    return status["name"].text() == JsonView(containers.back())["name"].text() &&
           status["state"]["terminated"];
  };
  return containers.size() > 1 && !pod.finished() && !pod.terminating() &&
         pod.annotation(closed_annotation).empty() &&
         std::ranges::none_of(pod["status"]["containerStatuses"].array(), has_ended);
}

// Custom Operations. Their names are never used twice.
class Operations final : public Work {
 public:
  explicit Operations(Scene& scene) : scene_(scene) {
    for (const auto name :
         {commands_run, commands_following, pods_closed, std::string_view("Operations that ended")})
      scene.witness(name, 0);
    const int weight = scene.random.chance(35) ? 1 : 0;
    scene.witness("Operations made", 0);
    scene.count(meddles, 0);
    if (weight > 0) make();
    for (int visits = 4 * weight; visits > 0; --visits)
      scene.world.clock().schedule(scene.random.between(3s, 3min), [this] { attend(); });
    scene.world.observe([this](const sim::Change& change) { on_change(change); });

    scene.offer("admin makes an Operation", 2 * weight, [this] { return plans_.size() < 3 ? make() : ""; });
    scene.offer("admin deletes an Operation", 3 * weight, [this] {
      const std::string name = scene_.some(operations).key();
      scene_.remove(operations, name);
      return name;
    });
    scene.offer("admin pauses an Operation", 3 * weight,
                [this] { return pause(scene_.some(operations).key()); });
    scene.offer("admin approves, retries or skips a command", 6 * weight, [this] { return attend(); });
  }

  [[nodiscard]] Terms terms(const Holder& /*holder*/) const override { return {}; }

  [[nodiscard]] std::optional<Use> use_begun_by(const sim::Change& change) const override {
    const bool makes_pod =
        change.kind->is(kube::pods) && !change.before && !change.after.label(operation_label).empty();
    const Object pod = makes_pod ? change.after : pod_let_go_on(change);
    if (!pod) return std::nullopt;
    const auto disruption = group_of(pod)["disruption"].text();
    if (disruption == "None") return std::nullopt;
    return Use{.node = std::string(pod.node_name()),
               .holder_uid = std::string(plan_of(pod).uid()),
               .needs_drain = disruption == "Drain",
               .restarts = makes_pod};
  }

  [[nodiscard]] std::string reason_to_stay(const Holder& holder, const Object& node,
                                           bool has_used_hold) const override {
    if (!has_used_hold) return "";
    for (const Object& pod : scene_.world.pods_on(node.key())) {
      if (pod.label(operation_label) == holder.name && is_at_work(pod) && takes_hold(pod))
        return "a command was still running";
    }
    return is_part_way(holder.name, node) ? "a task had run only some of its commands" : "";
  }

  [[nodiscard]] bool hands_over(const Holder& holder, const Object& /*node*/) const override {
    return !scene_.world.get(operations, holder.name);
  }

  void check_launch(const sim::Launch& launch, const sim::Fate& fate) override {
    const auto request = sim::CommandAgent::request_of(launch);
    if (!request || !fate.pull_error.empty() || launch.pod.label(operation_label).empty()) return;
    const Object& pod = launch.pod;
    const auto detail = fmt::format("{} on {}", pod.name(), launch.node());
    const bool is_late = sim::CommandAgent::is_of_another_boot(*request, scene_.world.node(launch.node()));
    if (scene_.is_inherited(pod)) {
      if (!is_late) scene_.violate(5, "a command ran on a new machine under a deleted node's name", detail);
      return;
    }
    if (is_late && request->command.as<host::Reboot>() == nullptr) return;
    scene_.witness(commands_run);
    if (scene_.stormy && goes_on(pod) && scene_.random.chance(20)) meddle(pod, fate.duration.value_or(20s));
    const auto mode = plan_of(pod)["spec"]["executionMode"].text();
    Progress& progress =
        progress_[{std::string(pod.label(operation_label)), std::string(pod.label(group_label)),
                   std::string(scene_.world.node(launch.node()).uid())}];
    if (mode == "DryRun") scene_.violate(5, "a dry run ran a command", detail);
    if (mode == "Controlled" && request->index > approved_[request->task])
      scene_.violate(5, "a command ran unapproved", detail);

    const JsonView command = group_of(pod)["template"]["spec"]["commands"].array().at(request->index - 1);
    check_order(launch, *request, fate);
    auto& [runs, task] = progress.commands[request->index];
    // A reboot is asked for until it has happened; the host knows it by its task.
    const bool repeats = command["reboot"] ? runs > 0 && task != request->task
                                           : runs > retries_[{request->task, request->index}];
    if (repeats && !command["exec"]["idempotent"].boolean())
      scene_.violate(5, "a command that is not idempotent ran twice unasked", detail);
    ++runs;
    task = request->task;
    const bool last = request->index == std::ssize(group_of(pod)["template"]["spec"]["commands"].array());
    progress.part_way = takes_hold(pod) && !(last && fate.exit_code == 0 && fate.duration);
  }

  void check_reasons() override {
    for (const auto& [name, task] : scene_.all(runtime_tasks)) {
      const JsonView status = task["status"];
      const auto pods = scene_.world.pods_on(task["spec"]["nodeName"].text());
      const auto is_its = [&](const Object& pod) {
        return pod.label(operation_label) == task.label(operation_label) && !pod.finished();
      };
      if (!is_complete(task) && status["phase"].text() != "Deleted" && !status["errorMessage"] &&
          !status["waitingFor"] && std::ranges::none_of(pods, is_its))
        scene_.violate(7, "a task waits without a reason", name);
    }
    for (const auto& [name, operation] : scene_.all(operations)) {
      if (operation.condition("Ready")["message"].text().empty())
        scene_.violate(7, "an Operation does not say where it stands", name);
    }
  }

  void tend() override {
    attend();
    for (const Object& operation : scene_.world.list(operations)) {
      // The pods of failed commands stay for as long as their Operation does.
      if (is_complete(operation) || has_lost_control_plane_node(operation))
        scene_.remove(operations, operation.key());
    }
  }

  [[nodiscard]] std::string unfinished() const override {
    if (scene_.sickness == Sickness::None) {
      for (const auto* kind : {&operations, &task_groups, &runtime_tasks}) {
        if (!scene_.all(*kind).empty())
          return fmt::format("one of the {} is left: {}", kind->plural, scene_.all(*kind).begin()->first);
      }
    }
    // A group waits for a sick member only when the others are done.
    for (const auto& [name, group] : scene_.all(task_groups)) {
      for (const auto& [node, uid] : members_of(group)) {
        if (node != sick_node && scene_.world.node(node).uid() == uid && !is_complete(task_of(group, node)))
          return fmt::format("a group has not come to a healthy node: {} on {}", name, node);
      }
    }
    return "";
  }

 private:
  struct Progress {
    std::map<std::int64_t, std::pair<int, std::string>> commands;  // Runs and their task, by index.
    bool part_way = false;
  };

  // A command that follows another has no pod made for it. So the operator answers for it when it stores the
  // result of the one before, unless it has by then sent a write to close or delete the pod.
  [[nodiscard]] Object pod_let_go_on(const sim::Change& change) const {
    const auto completed = [](const Object& task) { return task["status"]["completedCommands"].integer(); };
    if (!by_operator(change) || !change.kind->is(runtime_tasks) ||
        completed(change.after) <= completed(change.before))
      return {};
    for (const Object& pod : scene_.world.pods_on(change.after["spec"]["nodeName"].text())) {
      if (pod.annotation("refit.dev/command").contains(change.after.uid()) &&
          always(scene_.believable(kube::pods, pod.key()), goes_on) &&
          !scene_.paths_written.contains(kube::pods.path(pod.ns(), pod.name())))
        return pod;
    }
    return {};
  }

  void check_going_on(const Object& pod) {
    const auto is_paused = [](const Object& operation) { return operation["spec"]["paused"].boolean(); };
    if (always(scene_.believable(operations, pod.label(operation_label)), is_paused))
      scene_.violate(5, "a paused Operation's pod was left to go on", pod.key());
    const Sending& sending = *scene_.arriving;
    const std::string node(pod.node_name());
    const auto read = sending.pod_reads.find(node);
    if (takes_hold(pod) && cordons_[node] <= sending.heard(kube::nodes) &&
        (read == sending.pod_reads.end() || read->second.asked < cordons_[node]))
      scene_.violate(3, "a pod of commands was left to go on with no read since the cordon", pod.key());
  }

  void check_order(const sim::Launch& launch, const host::CommandRequest& request, const sim::Fate& fate) {
    // Only the latest attempt counts, as a power cut may have ended an earlier one before its time.
    successes_[{request.task, request.index}] =
        fate.exit_code == 0 && fate.duration ? launch.time + *fate.duration : Instant::max();
    if (launch.name() == JsonView(launch.pod["spec"]["containers"].array().front())["name"].text()) return;
    scene_.witness(commands_following);
    const auto before = successes_.find({request.task, request.index - 1});
    if (before == successes_.end() || before->second > launch.time)
      scene_.violate(5, "a command began though the one before it had not succeeded", launch.pod.key());
    if (request.command.as<host::Reboot>() != nullptr)
      scene_.violate(3, "a reboot followed another command, with no fresh read", launch.pod.key());
  }

  std::string make() {
    auto name = fmt::format("job{}", plans_.size() + 1);
    json::array workflow;
    for (int groups = scene_.random.one_of({1, 1, 2}); groups > 0; --groups)
      workflow.push_back(
          {{"metadata", json::object{{"name", fmt::format("g{}", groups)}}}, {"spec", some_group()}});
    scene_.create(
        operations, {{"name", name}},
        json::object{
            {"executionMode", scene_.random.one_of({"Auto", "Auto", "Auto", "Auto", "Controlled", "DryRun"})},
            {"custom", json::object{{"workflow", std::move(workflow)}}}});
    plans_[name] = scene_.world.get(operations, name);
    scene_.witness("Operations made");
    return name;
  }

  json::object some_group() {
    auto& random = scene_.random;
    const std::string_view disruption = random.one_of({"Drain", "Drain", "Cordon", "None"});
    json::array commands;
    for (int count = random.between(1, 4); count > 0; --count) {
      commands.push_back(yaml(random.one_of(
          {"{exec: {command: [flash]}, timeoutSeconds: 60}", "{exec: {command: [flash]}, timeoutSeconds: 60}",
           "{exec: {command: [probe], idempotent: true}, timeoutSeconds: 60}",
           disruption == "None" ? "pass: {}" : "reboot: {}", "wait: {seconds: 10}"})));
    }
    json::object spec{{"nodeSelector", json::object()},
                      {"nodeFilter", random.one_of({"All", "All", "All", "Head", "Tail"})},
                      {"disruption", disruption}};
    object_at(spec, {"template", "spec"})["commands"] = std::move(commands);
    if (disruption == "None") spec["continueOnFailure"] = random.chance(50);
    if (random.chance(50)) {
      spec["createStrategy"] = "Parallel";
      spec["maxParallel"] = random.between(2, 3);
    }
    return spec;
  }

  std::string pause(std::string name) {
    if (name.empty()) return "";
    scene_.patch(operations, name, yaml("spec: {paused: true}"));
    scene_.mend_later([this, name] { scene_.patch(operations, name, yaml("spec: {paused: false}")); });
    return name;
  }

  // Left to chance, these would seldom come while a pod has commands yet to begin.
  void meddle(const Object& pod, Duration within) {
    scene_.count(meddles);
    scene_.world.clock().schedule(scene_.random.between(0s, within), [this, pod] {
      if (!scene_.stormy) return;
      scene_.tell(fmt::format("** {}: {}", meddles, pod.name()));
      if (scene_.random.chance(50)) return void(pause(std::string(pod.label(operation_label))));
      if (takes_hold(pod)) scene_.patch(kube::nodes, pod.node_name(), yaml("spec: {unschedulable: null}"));
    });
  }

  // Answers every task that waits for a person.
  std::string attend() {
    std::string answered;
    for (const Object& task : scene_.world.list(runtime_tasks)) {
      const std::string uid(task.uid());
      const auto command = task["status"]["currentCommand"].integer();
      json::object spec;
      if (has_failed(task)) {
        const bool retries = scene_.random.chance(70);
        retries_[{uid, command}] += retries ? 1 : 0;
        spec["recoveryMode"] = retries ? "RetryFailedCommand" : "SkipFailedCommand";
      } else if (task["status"]["waitingReason"].text() == "AwaitingApproval") {
        spec["approvedCommand"] = approved_[uid] = command;
      } else {
        continue;
      }
      scene_.patch(runtime_tasks, task.key(), json::object{{"spec", std::move(spec)}});
      answered += task.key() + " ";
    }
    return answered;
  }

  void on_change(const sim::Change& change) {
    if (!change.after) return;
    if (change.kind->is(kube::pods) && !change.after.label(operation_label).empty() &&
        change.after.annotation(closed_annotation) != change.before.annotation(closed_annotation))
      scene_.witness(pods_closed);
    if (change.kind->is(kube::nodes) && by_operator(change) && !change.before.cordoned() &&
        change.after.cordoned())
      cordons_[change.after.key()] = change.version;
    if (const Object pod = pod_let_go_on(change)) check_going_on(pod);
    const JsonView status = change.after["status"];
    if (change.kind->is(runtime_tasks) &&
        status["completedCommands"].integer() == std::ssize(change.after["spec"]["commands"].array())) {
      progress_[{std::string(change.after.label(operation_label)),
                 std::string(change.after.label(group_label)), change.after["spec"]["nodeUID"].string()}]
          .part_way = false;
    }
    if (change.kind->is(operations) && is_complete(change.after) && !is_complete(change.before))
      scene_.witness("Operations that ended");
    if (change.kind->is(task_groups) && status["phase"].text() == "Succeeded" && !is_complete(change.before))
      check_complete(change.after);
  }

  // Success is claimed only when every program has been run on every member that is still there.
  void check_complete(const Object& group) {
    if (plan_of(group)["spec"]["executionMode"].text() == "DryRun") return;
    for (const auto& [node, uid] : members_of(group)) {
      if (scene_.world.node(node).uid() != uid) continue;
      const Progress& progress =
          progress_[{std::string(group.label(operation_label)), std::string(group.label(group_label)), uid}];
      const auto results = task_of(group, node);
      std::int64_t index = 0;
      for (const JsonView command : group["spec"]["template"]["spec"]["commands"].array()) {
        const auto skips_it = [&](JsonView each) {
          return each["skipped"].boolean() && each["command"].integer() == index;
        };
        if (progress.commands.contains(++index) || !(command["exec"] || command["reboot"]) ||
            std::ranges::any_of(results["status"]["results"].array(), skips_it))
          continue;
        scene_.violate(8, "a group succeeded without running a command",
                       fmt::format("{} on {}", group.key(), node));
      }
    }
  }

  // By design such an Operation goes no further.
  [[nodiscard]] bool has_lost_control_plane_node(const Object& operation) const {
    return std::ranges::any_of(members_of(operation, "controlPlane"), [&](const auto& member) {
      return scene_.world.node(member.first).uid() != member.second;
    });
  }

  [[nodiscard]] static StringMap members_of(const Object& object, std::string_view field = "members") {
    StringMap members;
    for (const auto& [node, uid] : object["status"][field].members()) members.emplace(node, uid.text());
    return members;
  }

  [[nodiscard]] Object task_of(const Object& group, std::string_view node) const {
    for (const auto& [name, task] : scene_.all(runtime_tasks)) {
      if (task.controller()["uid"].text() == group.uid() && task["spec"]["nodeName"].text() == node)
        return task;
    }
    return {};
  }

  [[nodiscard]] bool is_part_way(const std::string& operation, const Object& node) const {
    return std::ranges::any_of(progress_, [&](const auto& item) {
      return item.first[0] == operation && item.first[2] == node.uid() && item.second.part_way;
    });
  }

  // For a pod, task or group: its Operation as it was made, and the spec of its group.
  [[nodiscard]] const Object& plan_of(const Object& object) const {
    return plans_.find(object.label(operation_label))->second;
  }
  [[nodiscard]] JsonView group_of(const Object& object) const {
    const auto& workflow = plan_of(object)["spec"]["custom"]["workflow"].array();
    const auto name_of = [](JsonView each) { return each["metadata"]["name"].text(); };
    return JsonView(*std::ranges::find(workflow, object.label(group_label), name_of))["spec"];
  }
  [[nodiscard]] bool takes_hold(const Object& pod) const {
    return group_of(pod)["disruption"].text() != "None";
  }

  Scene& scene_;
  std::map<std::string, Object, std::less<>> plans_;             // By name.
  std::map<std::array<std::string, 3>, Progress> progress_;      // By Operation, group and node UID.
  std::map<std::pair<std::string, std::int64_t>, int> retries_;  // By task UID and command.
  std::map<std::pair<std::string, std::int64_t>, Instant>
      successes_;                                 // By the same: when it first ends well.
  std::map<std::string, Version> cordons_;        // By node: an operator's last.
  std::map<std::string, std::int64_t> approved_;  // By task UID.
};

[[maybe_unused]] const bool operations_added = add_work<Operations>("Operation");

}  // namespace
}  // namespace refit::simulation
