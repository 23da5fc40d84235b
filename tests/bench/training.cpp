// One reboot over a busy training fleet: the real engine, in virtual time. It prints its figures as JSON.
//
//   bench-training MIX SEED SETTING...

#include <cstdlib>
#include <filesystem>
#include <span>

#include "base/file.hpp"
#include "base/sets.hpp"
#include "engine/engine.hpp"
#include "fixtures.hpp"
#include "gang_scheduler.hpp"
#include "kinds/all/kinds.hpp"
#include "model/hold.hpp"
#include "sim/direct_connection.hpp"

namespace refit::bench {
namespace {

constexpr std::size_t fleet_size = 512;
constexpr std::size_t budget = fleet_size / 10;
constexpr Duration time_to_pull = 30s;
constexpr Duration time_a_node = 30min;
constexpr Duration lost_in_a_restart = 30min;
constexpr Duration longest_run = std::chrono::years(3);

struct Setting {
  const JobMix* mix = nullptr;  // With none, every tenth node is ten times slower.
  std::uint64_t seed = 0;
  bool waits = false;    // For jobs. Otherwise they are evicted.
  bool batches = false;  // The baseline: the Skyhook is given the oldest nodes, a whole budget at a time.
  json::object drain;    // Of the policy.
};

double hours(Duration time) { return std::chrono::duration<double, std::ratio<3600>>(time).count(); }
std::string name_of(std::size_t node) { return fmt::format("gpu-{:03}", node); }
std::size_t number_of(std::string_view node) { return std::stoul(std::string(node.substr(4))); }

class Training {
 public:
  explicit Training(Setting setting) : setting_(std::move(setting)) {
    world_.api().stop_logging();
    world_.api().store().limit_history(0);
    for (const auto& file : std::filesystem::directory_iterator(REFIT_SOURCE_DIR "/deploy/crds"))
      world_.apply(read_file(file.path(), 1U << 20U).value());
    for (std::size_t node = 0; node < fleet_size; ++node) sim::add_node(world_, name_of(node));
    world_.behave([this](const sim::Launch& launch, sim::Fate& fate) { time_step(launch, fate); });
    if (setting_.mix == nullptr) return;
    jobs_.emplace(world_.clock(), *setting_.mix, setting_.seed, fleet_size);
    jobs_->schedule();
    world_.run_for(2 * setting_.mix->longest);
    jobs_->on_change = [this](std::size_t node) { show_pod(node); };
  }

  json::object run() && {
    start_ = last_count_ = world_.now();
    const auto bound = least_time();
    const auto [least_restarts, least_lost] = least_loss();
    world_.observe([this](const sim::Change& change) { observe(change); });
    admit(setting_.batches ? budget : fleet_size);
    if (setting_.waits) setting_.drain["waitForPods"] = {{"matchLabels", {{"training", "true"}}}};
    world_.apply(fmt::format(R"(
{{apiVersion: refit.dev/v1alpha1, kind: MaintenancePolicy, metadata: {{name: fleet}}, spec: {{drain: {}}}}}
---
{{apiVersion: skyhook.nvidia.com/v1alpha1, kind: Skyhook, metadata: {{name: kernel}}, spec: {{
  nodeSelectors: {{matchLabels: {{due: "true"}}}}, interruptionBudget: {{count: {}}},
  packages: {{kernel: {{image: example.test/kernel, version: 1.0.0, interrupt: {{type: reboot}}}}}}}}}})",
                             to_text(setting_.drain), budget));
    const engine::Engine engine(link_, world_.clock(), {}, kinds::all());
    invariant(world_.run_until([this] { return finishes_.size() == fleet_size; }, longest_run),
              "the work ends");
    return {{"hours", hours(world_.now() - start_)},
            {"bound", hours(bound)},
            {"restarts", restarts_},
            {"leastRestarts", least_restarts},
            {"leastLostGpuHours", hours(least_lost) * gpus_a_node},
            {"lostGpuHours", hours(lost_) * gpus_a_node},
            {"idleGpuHours", hours(idle_) * gpus_a_node},
            {"budgetInUse", budget_in_use_},
            {"mostHeld", most_held_},
            {"finishes", json::array(finishes_.begin(), finishes_.end())}};
  }

 private:
  struct NodeState {
    bool due = false;
    bool held = false;
    bool reserved = false;
    std::string pod;
  };

  void time_step(const sim::Launch& launch, sim::Fate& fate) const {
    if (launch.name().ends_with("validate")) fate.duration = time_to_pull;
    if (launch.name().ends_with("config") && setting_.mix == nullptr && number_of(launch.node()) % 10 == 9)
      fate.duration = 9 * time_a_node;
  }

  // No order could be quicker than the budget allows, or than the longest job that must be waited for.
  [[nodiscard]] Duration least_time() const {
    Duration least = time_a_node * fleet_size / budget;
    for (std::size_t node = 0; node < fleet_size && setting_.waits && !setting_.drain.contains("onTimeout");
         ++node) {
      if (const auto* job = jobs_->job_on(node)) least = std::max(least, job->ends - start_ + time_a_node);
    }
    return least;
  }

  // Whatever the order, a job that outlasts the work is restarted once. This allows the work half as long
  // again.
  [[nodiscard]] std::pair<std::int64_t, Duration> least_loss() const {
    std::set<std::int64_t> jobs;
    Duration lost{};
    for (std::size_t node = 0; node < fleet_size && jobs_; ++node) {
      const auto* job = jobs_->job_on(node);
      if (job == nullptr || job->ends < start_ + least_time() * 3 / 2) continue;
      jobs.insert(job->number);
      lost += lost_in_a_restart;
    }
    return {std::ssize(jobs), lost};
  }

  void admit(std::size_t count) {
    for (; count > 0 && admitted_ < fleet_size; --count, ++admitted_) {
      nodes_[admitted_].due = true;
      show_pod(admitted_);
      world_.patch(kube::nodes, name_of(admitted_), R"({"metadata": {"labels": {"due": "true"}}})");
    }
  }

  // Pods are made only on nodes that await the work, as the others bear on no decision and would cost
  // minutes.
  void show_pod(std::size_t node) {
    count_time();
    auto& pods = world_.api().store().kind(kube::pods);
    if (const auto old = std::exchange(nodes_[node].pod, ""); !old.empty())
      std::ignore = world_.api().remove(pods, old, {.grace_seconds = 0}, "scheduler");
    const auto* job = jobs_ ? jobs_->job_on(node) : nullptr;
    if (job != nullptr && nodes_[node].due) {
      const auto began = format_time(job->ends - job->shape.length);
      auto pod = parse_json(fmt::format(
          R"({{"apiVersion": "v1", "kind": "Pod", "metadata": {{"name": "job-{0}-{1}", "namespace": "ml",
          "creationTimestamp": "{2}", "labels": {{"training": "true"}},
          "annotations": {{"scheduling.k8s.io/group-name": "job-{0}"}}, "ownerReferences": [{{"controller": true,
          "apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "name": "job-{0}", "uid": "job-{0}"}}]}},
          "spec": {{"nodeName": "{1}", "schedulerName": "volcano", "restartPolicy": "Never", "containers": [{{
          "name": "train", "image": "train", "resources": {{"requests": {{"nvidia.com/gpu": "{3}"}}}}}}]}},
          "status": {{"phase": "Running"}}}})",
          job->number, name_of(node), began, gpus_a_node));
      nodes_[node].pod = world_.api().import(std::move(pod->as_object()))->key();
    }
    note_idleness(node);
  }

  void observe(const sim::Change& change) {
    if (change.kind->is(kube::nodes)) return observe_node(change.after);
    if (!change.kind->is(kube::pods) || change.writer != "operator" || change.before.ns() != "ml") return;
    world_.clock().schedule(0ms, [this, pod = change.before] {
      const auto node = number_of(pod.node_name());
      if (nodes_[node].pod != pod.key()) return;  // Its job has stopped already.
      const auto& job = *jobs_->job_on(node);
      ++restarts_;
      lost_ += lost_in_a_restart * job.shape.nodes;
      jobs_->restart(job);
    });
  }

  void observe_node(const sim::Object& object) {
    using enum GangScheduler::Access;
    count_time();
    const auto number = number_of(object.name());
    auto& node = nodes_[number];
    const auto hold =
        model::Hold::readable({{std::string(model::own::hold), object.annotation(model::own::hold)}});
    const bool was_held = std::exchange(node.held, hold && hold->takes_share());
    held_ += (node.held ? 1 : 0) - (was_held ? 1 : 0);
    most_held_ = std::max(most_held_, held_);
    if (node.held && !was_held && world_.now() > start_)
      budget_in_use_ = hours(held_time_) / hours(world_.now() - start_) / budget;
    node.reserved = object.cordoned() && !node.held;
    note_idleness(number);
    if (jobs_)
      jobs_->set_access(number, object.cordoned()                          ? Closed
                                : object["spec"]["taints"].array().empty() ? Open
                                                                           : Discouraged);
    if (!node.due || node.held || object.label(model::skyhook_api.node_status("kernel")) != "complete")
      return;
    node.due = false;
    finishes_.push_back(hours(world_.now() - start_));
    if (finishes_.size() == admitted_) world_.clock().schedule(0ms, [this] { admit(budget); });
  }

  void note_idleness(std::size_t node) {
    set_membership(idle_nodes_, node, nodes_[node].reserved && nodes_[node].pod.empty());
  }

  void count_time() {
    const auto passed = world_.now() - std::exchange(last_count_, world_.now());
    held_time_ += passed * held_;
    idle_ += passed * std::ssize(idle_nodes_);
  }

  Setting setting_;
  sim::World world_{{.pod_report = 500ms, .reboot = time_a_node - 15s}};
  sim::DirectConnection link_{world_.api(), "operator"};
  std::optional<GangScheduler> jobs_;
  std::vector<NodeState> nodes_ = std::vector<NodeState>(fleet_size);
  std::size_t admitted_ = 0;
  std::set<std::size_t> idle_nodes_;  // Those that are closed ahead of their turn.
  std::int64_t held_ = 0;
  Instant start_;
  Instant last_count_;

  std::vector<double> finishes_;
  std::int64_t restarts_ = 0;
  std::int64_t most_held_ = 0;
  Duration lost_{};
  Duration idle_{};
  Duration held_time_{};
  double budget_in_use_ = 0;  // Until the last start.
};

}  // namespace
}  // namespace refit::bench

int main(int count, char** words) {
  using namespace refit;
  const std::vector<std::string_view> arguments(words + 1, words + count);
  if (arguments.size() < 2) {
    fmt::print(stderr,
               "usage: bench-training MIX|none SEED [waits] [batches] [preferFinished] [FIELD=VALUE]...\n");
    return EXIT_FAILURE;
  }
  const auto* mix = std::ranges::find(bench::job_mixes, arguments[0], &bench::JobMix::name);
  bench::Setting setting{mix != bench::job_mixes.end() ? mix : nullptr,
                         std::stoull(std::string(arguments[1]))};
  for (const auto word : std::span(arguments).subspan(2)) {
    setting.waits = setting.waits || word == "waits";
    setting.batches = setting.batches || word == "batches";
    if (word == "preferFinished") setting.drain[word] = true;
    if (const auto equals = word.find('='); equals != std::string_view::npos)
      setting.drain[word.substr(0, equals)] = word.substr(equals + 1);
  }
  fmt::print("{}\n", to_text(bench::Training(std::move(setting)).run()));
}
