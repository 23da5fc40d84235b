#include <charconv>
#include <set>

#include "cli/command_outputs.hpp"
#include "cli/commands.hpp"
#include "cli/operation_view.hpp"
#include "cli/outage_patience.hpp"
#include "cli/targets.hpp"
#include "engine/resources.hpp"
#include "model/sparse.hpp"
#include "planner/plan.hpp"

namespace refit::cli {
namespace {

constexpr std::string_view hostname_label = "kubernetes.io/hostname";
constexpr Duration look_interval = 500ms;
// A node that is passed over for longer than this is given up on.
constexpr Duration refusal_patience = 10s;
constexpr Duration operator_patience = 30s;

Result<std::vector<model::Node>> chosen_nodes(Context& context) {
  const Invocation& given = context.given();
  if (given.has("all") == (!given.arguments.empty() || given.has("selector")))
    return invalid("choose the nodes by patterns or --selector, or else with --all");
  auto nodes = TRY(read_nodes(context, given.arguments, given.value("selector")));
  if (nodes.empty()) return invalid("no node matches");
  return nodes;
}

// A group selects by labels alone. This one takes exactly the nodes that the admin is asked about.
Result<json::object> selector_for(Context& context, const std::vector<model::Node>& nodes) {
  std::set<std::string> hostnames;
  for (const auto& node : nodes) hostnames.emplace(model::value_of(node.labels, hostname_label));
  const auto all = TRY(read_nodes(context));
  for (const auto& node : all) {
    const std::string hostname(model::value_of(node.labels, hostname_label));
    const bool chosen = std::ranges::binary_search(nodes, node.name, {}, &model::Node::name);
    if (chosen ? hostname.empty() : hostnames.contains(hostname) && !hostname.empty())
      return invalid(R"(node "{}" needs a label {} that no other node has)", node.name, hostname_label);
  }
  json::object requirement{{"key", hostname_label},
                           {"operator", "In"},
                           {"values", json::array(hostnames.begin(), hostnames.end())}};
  json::object selector;
  selector["matchExpressions"].emplace_array().push_back(std::move(requirement));
  return selector;
}

Result<model::GroupSpec> group_for(Context& context) {
  const Invocation& given = context.given();
  if (given.program.empty() || given.program.front().empty())
    return invalid("give the command after --, as in: kubectl refit run --all -- uname -r");
  const auto disruption = model::parse_enum<model::Disruption>(given.value("disruption", "None"));
  if (!disruption)
    return invalid(R"(--disruption "{}": give None, Cordon or Drain)", given.value("disruption"));
  const bool holds = *disruption != model::Disruption::None;
  model::GroupSpec spec{.disruption = *disruption, .continue_on_failure = !holds};
  const std::string parallel = given.value("parallel", holds ? "1" : "10");
  const auto [end, error] =
      std::from_chars(parallel.data(), parallel.data() + parallel.size(), spec.most_active);
  if (error != std::errc() || end != parallel.data() + parallel.size() || spec.most_active < 1)
    return invalid(R"(--parallel "{}": give a number of nodes, 1 or more)", parallel);
  host::Command command{host::Exec{given.program}};
  if (const auto limit = TRY(context.duration("timeout")))
    command.timeout_seconds = std::chrono::ceil<std::chrono::seconds>(*limit).count();
  const json::value written = command.to_json();
  spec.commands.push_back(TRY(host::Command::from_json(written)));
  return spec;
}

json::object manifest_for(const model::GroupSpec& group, json::object selector) {
  json::object spec = group.to_json();
  spec["nodeSelector"] = std::move(selector);
  json::object manifest{{"apiVersion", fmt::format("{}/{}", model::own::group, model::own::version)},
                        {"kind", model::Operation::kind}};
  object_at(manifest, {"metadata"})["generateName"] = "run-";
  object_at(manifest, {"metadata", "annotations"})[model::own::keep_pods] = "true";
  object_at(manifest, {"spec", "custom"})["workflow"].emplace_array().push_back(
      json::object{{"metadata", json::object{{"name", "run"}}}, {"spec", std::move(spec)}});
  return manifest;
}

// Prints each node's answer as it comes.
class Answers {
 public:
  Answers(Context& context, Cluster& cluster, std::string operation, const std::vector<model::Node>& nodes)
      : context_(context),
        cluster_(cluster),
        operation_(std::move(operation)),
        start_(cluster.clock().now()) {
    for (const auto& node : nodes) awaited_.insert(node.name);
  }

  Result<> collect() {
    bool stopped = false;
    const auto interrupt = context_.backend().on_interrupt([&] { stopped = true; });
    // The command may be restarting the API server, or the node that it runs on.
    for (OutagePatience patience; !stopped; cluster_.sleep(look_interval)) {
      const auto over = look();
      const Instant now = cluster_.clock().now();
      if (patience.final(over, now)) return std::unexpected(over.error());
      if (over && *over) break;
      if (over) continue;
      start_ = last_hope_ = now;
      tell_of_wait(over.error().message);
    }
    for (const auto& node : std::set(awaited_))
      add(node, "NotRun", "not run: " + (stopped ? "you stopped waiting" : obstacle_));
    if (stopped) context_.exit_code = stopped_exit_code;
    std::ignore = context_.present(json::object{{"operation", operation_}, {"nodes", results_}}, false, "");
    return {};
  }

  [[nodiscard]] bool any_command_failed() const { return failed_; }

 private:
  // Whether nothing more is to come.
  Result<bool> look() {
    const auto view = TRY(OperationView::read(cluster_, operation_));
    const Instant now = cluster_.clock().now();
    const JsonView conditions = JsonView(view.operation.status)["conditions"];
    obstacle_ = model::find_condition(conditions, "Ready")["message"].string();
    if (obstacle_.empty() && now >= start_ + operator_patience)
      return fail(ErrorKind::NotFound, "the operator has not answered in {}; is it running?",
                  format_duration(operator_patience));
    const auto tasks = TRY(view.tasks_on(""));
    TRY(take(view.operation, tasks));
    if (std::ranges::any_of(tasks,
                            [](const auto* each) { return each->active() && each->status.start_time; }))
      last_work_ = now;
    else if (view.operation.run.completion_time || view.operation.run.phase == model::RunPhase::Failed)
      return true;

    if (now >= last_work_ + 3s) tell_of_wait(obstacle_);
    const JsonView refusal = model::find_condition(conditions, "NodesPassedOver");
    if (!refusal || model::find_condition(conditions, "WaitingForGate") ||
        std::ranges::any_of(tasks, &model::RuntimeTask::active)) {
      last_hope_ = now;
    }
    if (now < last_hope_ + refusal_patience) return false;
    obstacle_ = refusal["message"].string();
    return true;
  }

  void tell_of_wait(const std::string& cause) {
    if (std::exchange(told_, cause) != cause) context_.tell("Waiting: " + cause);
  }

  Result<> take(const model::Operation& operation, const std::vector<const model::RuntimeTask*>& tasks) {
    std::optional<CommandOutputs> outputs;
    for (const auto* task : tasks) {
      if (task->active() || !awaited_.contains(task->node)) continue;
      if (task->status.results.empty()) {
        add(task->node, "NotRun", "no answer: the node was deleted");
        continue;
      }
      if (!outputs) outputs = TRY(CommandOutputs::find(context_, operation));
      const auto& attempt = task->status.results.back();
      failed_ = failed_ || task->failed();
      json::object& result =
          add(task->node, host::name_of(attempt.result.outcome), ending_of(attempt.result));
      if (attempt.result.exit_code) result["exitCode"] = *attempt.result.exit_code;
      std::string output;
      outputs->read(*task, attempt, false, [&](std::string_view lines) {
        if (context_.prints_text()) return context_.write(indented(lines));
        output += printable(lines);
      });
      result["output"] = output;
    }
    return {};
  }

  json::object& add(const std::string& node, std::string_view outcome, const std::string& message) {
    if (context_.prints_text()) context_.say("{}: {}", node, message);
    if (outcome != host::name_of(host::Outcome::Succeeded)) context_.exit_code = 1;
    results_.push_back(json::object{{"name", node}, {"outcome", outcome}, {"message", message}});
    awaited_.erase(node);
    return results_.back().as_object();
  }

  Context& context_;
  Cluster& cluster_;
  std::string operation_;
  Instant start_;  // Or the end of the last outage.
  Instant last_work_ = start_;
  Instant last_hope_ = start_;
  std::set<std::string> awaited_;
  json::array results_;
  std::string obstacle_;
  std::string told_;
  bool failed_ = false;
};

}  // namespace

Result<> run_on_hosts(Context& context) {
  const auto group = TRY(group_for(context));
  const auto nodes = TRY(chosen_nodes(context));
  const auto manifest = manifest_for(group, TRY(selector_for(context, nodes)));
  if (!context.prints_text() && (!context.given().has("confirm") || context.dry_run()))
    return invalid("with -o json or -o yaml, pass --confirm and not --dry-run");
  std::vector<std::string> names;
  std::ranges::transform(nodes, std::back_inserter(names), &model::Node::name);
  context.tell(fmt::format("Running {} as root on {} ({}), with disruption {}",
                           to_text(to_json(context.given().program)), counted(nodes.size(), "node"),
                           planner::some_of(names, 5), model::name_of(group.disruption)));
  if (!TRY(context.go_ahead())) return {};

  Cluster* cluster = TRY(context.cluster());
  const auto operation = model::Operation::from_json(
      TRY(about("cannot create the Operation",
                cluster->call(kube::create(engine::operation_objects.collection_path(), manifest)))));
  Answers answers(context, *cluster, operation.name, nodes);
  const auto collected = answers.collect();
  const bool holds_a_node = answers.any_command_failed() && group.disruption != model::Disruption::None;
  if (context.given().has("keep") || holds_a_node) {
    context.tell(fmt::format("Operation {0} is kept{1}. See: kubectl refit operation status {0}",
                             operation.name,
                             holds_a_node ? ", and the node that failed stays cordoned" : ""));
    return collected;
  }
  TRY(about(fmt::format(R"(cannot delete Operation "{}")", operation.name),
            cluster->call(kube::remove(engine::operation_objects.path("", operation.name), operation.uid))));
  return collected;
}

}  // namespace refit::cli
