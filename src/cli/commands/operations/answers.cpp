#include "cli/commands/operations/answers.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cli/commands/operations/operation_view.hpp"
#include "cli/insight/findings.hpp"
#include "cli/outage_patience.hpp"
#include "engine/kind.hpp"
#include "kinds/operations/task_work.hpp"

namespace refit::cli {
namespace {

constexpr Duration look_interval = 500ms;
// A wait that is shorter than this is not worth a line.
constexpr Duration ordinary_wait = 3s;
// A node that is passed over for longer than this is given up on.
constexpr Duration refusal_patience = 10s;
// For a wait that nobody has named a cause for: the operator's first answer, or the start of a pod.
constexpr Duration operator_patience = 30s;
// Time for the operator to notice that it is called off, and for short commands to end.
constexpr int looks_after_calling_off = 10;

bool is_hindered(const operations::RuntimeTask& task) {
  return engine::is_start_failure(task.status.waiting_reason);
}

}  // namespace

Answers::Answers(Context& context, Cluster& cluster, std::string operation, operations::GroupSpec group,
                 const std::vector<std::string>& nodes, const bool& stopped)
    : context_(context),
      cluster_(cluster),
      operation_(std::move(operation)),
      watch_(context, cluster, operation_),
      group_(std::move(group)),
      stopped_(stopped),
      start_(cluster.clock().now()),
      awaited_(nodes.begin(), nodes.end()) {}

Result<> Answers::collect() {
  auto course = Course::GoesOn;
  // The command may be restarting the API server, or the node that it runs on.
  for (OutagePatience patience; !stopped_; cluster_.sleep(look_interval)) {
    const auto seen = look();
    const Instant now = cluster_.clock().now();
    if (patience.final(seen, now)) return std::unexpected(seen.error());
    course = seen.value_or(Course::GoesOn);
    if (course != Course::GoesOn) break;
    if (seen) continue;
    start_ = last_hope_ = last_move_ = now;
    tell_of_wait(seen.error().message);
  }
  if (stopped_ || course == Course::GivenUp) {
    const auto called_off = call_off();
    const auto accounted = called_off ? account_for_begun() : called_off;
    for (const auto& node : accounted ? std::set<std::string>() : awaited_)
      add(node, "Unknown", "unknown: " + accounted.error().message);
  }
  for (const auto& node : std::set(awaited_)) add_not_run(node);
  if (stopped_) context_.exit_code = stopped_exit_code;
  std::ignore = context_.present(json::object{{"operation", operation_}, {"nodes", results_}}, false, "");
  return {};
}

Result<Answers::Course> Answers::look() {
  TRY(watch_.look());
  if (has_ended()) {
    watch_.start_over();
    TRY(watch_.look());
  }
  const JsonView conditions = JsonView(watch_.operation().status)["conditions"];
  const JsonView refused = model::find_condition(conditions, engine::write_refused_reason);
  const JsonView verdict = refused ? refused : model::find_condition(conditions, "Ready");
  obstacle_ = verdict["message"].string();
  if (obstacle_.empty() && cluster_.clock().now() >= start_ + operator_patience)
    return fail(ErrorKind::NotFound, "the operator has not answered in {}; is it running?",
                format_duration(operator_patience));
  take_answers();
  if (has_ended() && !stopped_) return Course::Ended;

  const auto active = watch_.active();
  const Instant now = cluster_.clock().now();
  const auto reason = verdict["reason"].text();
  const bool has_cause = !reason.empty() && reason != "Running" && reason != "Pending";
  std::vector<std::string> unexplained;
  for (const auto* task : active) {
    if (!task->status.waiting_for.empty()) waits_[task->node] = task->status.waiting_for;
    if (!has_cause) unexplained.push_back(task->node);
  }
  if (is_moving(active)) {
    last_move_ = now;
    if (!has_cause) last_calm_ = now;
  } else if (!unexplained.empty()) {
    obstacle_ = "the command has yet to start on " + some_of(unexplained, 5);
  }
  if (now >= last_calm_ + ordinary_wait && !obstacle_.empty()) tell_of_wait(obstacle_);
  if (only_passed_over_remain(conditions, active, now)) return Course::GivenUp;

  const auto limit = group_.commands.front().timeout_seconds;
  const Duration least = has_cause ? ordinary_wait : operator_patience;
  if (!limit || now < last_move_ + std::max<Duration>(std::chrono::seconds(*limit), least))
    return Course::GoesOn;
  context_.tell(fmt::format("Giving up: nothing has moved for {}", format_duration(now - last_move_)));
  context_.exit_code = 1;
  return Course::GivenUp;
}

bool Answers::has_ended() const {
  const auto& run = watch_.operation().run;
  return (run.completion_time || run.phase == operations::RunPhase::Failed) &&
         std::ranges::none_of(watch_.active(),
                              [](const auto* each) { return each->status.start_time.has_value(); });
}

// Whether a command runs, or a drain or a release is getting on.
bool Answers::is_moving(const Tasks& active) {
  for (const auto* task : active) {
    if (is_hindered(*task)) continue;
    // Only its pod shows that a command has started.
    if (task->status.attempt_began && watch_.outputs().launch_of(*task) == Launch::Started)
      launched_.insert(task->node);
    const auto at_gate = model::parse_enum<gate::Reason>(task->status.waiting_reason);
    if (task->status.attempt_began ? launched_.contains(task->node)
                                   : at_gate && engine::outlook_at_gate(*at_gate) == Outlook::Working)
      return true;
  }
  return false;
}

bool Answers::only_passed_over_remain(JsonView conditions, const Tasks& active, Instant now) {
  const JsonView refusal = model::find_condition(conditions, "NodesPassedOver");
  if (!refusal || model::find_condition(conditions, "WaitingForGate") || !active.empty()) {
    last_hope_ = now;
  }
  if (now < last_hope_ + refusal_patience) return false;
  obstacle_ = refusal["message"].string();
  return true;
}

void Answers::tell_of_wait(const std::string& cause) {
  if (told_.insert(cause).second) context_.tell("Waiting: " + cause);
}

void Answers::take_answers() {
  const auto tasks = watch_.take_changed();
  for (const auto* task : tasks) {
    if (stopped_ && !called_off_) break;  // Logs can be long, and more commands start meanwhile.
    const bool only_release_remains = called_off_ && task->command_in_hand() == nullptr;
    if ((task->active() && !only_release_remains) || !awaited_.contains(task->node)) continue;
    last_move_ = last_calm_ = cluster_.clock().now();
    if (task->status.results.empty()) {
      add(task->node, task->status.attempt_began ? "Unknown" : "NotRun", "no answer: the node was deleted");
      continue;
    }
    const auto& attempt = task->status.results.back();
    if (task->failed() && group_.disruption != operations::Disruption::None)
      reason_to_keep_ = "the node that failed stays cordoned";
    const bool rebooted = group_.commands.front().as<host::Reboot>() != nullptr &&
                          attempt.result.outcome == host::Outcome::Succeeded;
    json::object& result = add(task->node, host::name_of(attempt.result.outcome),
                               rebooted ? "rebooted" : ending_of(attempt.result));
    if (attempt.result.exit_code) result["exitCode"] = *attempt.result.exit_code;
    std::string output;
    const auto print = [&](std::string_view lines) {
      if (context_.prints_text()) return context_.write(indented(lines));
      output += printable(lines);
    };
    if (!rebooted) watch_.outputs().read(*task, attempt, false, print);
    result["output"] = output;
  }
}

// Deleting the Operation would take the tasks, and with them the knowledge of what has run. So each further
// command is first made to need an approval. Unlike a pause, that lets chosen nodes finish.
Result<> Answers::call_off() {
  called_off_ = true;
  json::object patch;
  object_at(patch, {"spec"})["executionMode"] = model::name_of(operations::ExecutionMode::Controlled);
  const auto stored = cluster_.call(
      kube::merge_patch(engine::resource_of<operations::Operation>.path("", operation_), patch));
  if (!stored) context_.warn("cannot keep more commands from starting: " + stored.error().message);
  for (int looks = 1, looks_since_noticed = 0;; ++looks) {
    watch_.start_over();  // "Not run" is a promise, which a watch that is behind would break.
    TRY(watch_.look());
    take_answers();
    const auto& operation = watch_.operation();
    if (JsonView(operation.status)["observedGeneration"].integer() >= operation.generation)
      ++looks_since_noticed;
    // One look more, for the writes that the operator had already sent.
    const bool settled =
        looks_since_noticed > 1 && std::ranges::none_of(watch_.active(), [](const auto* each) {
          return each->status.attempt_began && each->status.waiting_reason != operations::approval_reason;
        });
    if (!stored || settled || awaited_.empty() || looks == looks_after_calling_off) return {};
    cluster_.sleep(look_interval);
  }
}

Result<> Answers::account_for_begun() {
  const bool holds = group_.disruption != operations::Disruption::None;
  const auto active = watch_.active();
  for (const auto* task : active) {
    const std::string& node = task->node;
    if (!awaited_.contains(node) || !task->status.start_time) continue;
    const Launch launch = watch_.outputs().launch_of(*task);
    const bool stays = context_.given().has("keep") || !reason_to_keep_.empty();
    if (launch == Launch::NoPod || (launch == Launch::CannotStart && !stays)) {
      add_not_run(node, holds ? cordon_left_on(node) : "");
    } else if (group_.commands.front().as<host::Reboot>() != nullptr) {
      // Only a second pod can tell that the reboot is over, and without that the cordon would stay.
      json::object patch;
      object_at(patch, {"spec"})["approvedCommand"] = 1;
      reason_to_keep_ = "no other node starts; delete it when those that are rebooting are back";
      TRY(cluster_.call(
          kube::merge_patch(engine::resource_of<operations::RuntimeTask>.path("", task->name), patch)));
      add(node, "Running", "still rebooting; it is uncordoned when it is back");
    } else if (launch == Launch::Started) {
      add(node, "Running",
          fmt::format("still running, and goes on to its end{}",
                      holds ? "; if it fails, the node stays cordoned" : ""));
    } else {
      add(node, "Unknown", "unknown: its pod has not been seen to start, and yet may");
    }
  }
  return {};
}

std::string Answers::cordon_left_on(const std::string& node) {
  const auto stored = cluster_.call(kube::get(kube::nodes.path("", node)));
  const auto hold =
      stored ? model::Hold::readable(model::Node::from_json(*stored).annotations) : std::nullopt;
  return hold && hold->disturbed ? "; the node stays cordoned, for you to uncordon" : "";
}

json::object& Answers::add(const std::string& node, std::string_view outcome, const std::string& message) {
  if (context_.prints_text()) context_.say("{}: {}", node, message);
  if (outcome != host::name_of(host::Outcome::Succeeded)) context_.exit_code = 1;
  results_.push_back(json::object{{"name", node}, {"outcome", outcome}, {"message", message}});
  awaited_.erase(node);
  return results_.back().as_object();
}

void Answers::add_not_run(const std::string& node, std::string_view more) {
  const auto own = called_off_ ? model::value_of(waits_, node) : "";
  const std::string_view cause = stopped_ ? "you stopped waiting" : own.empty() ? obstacle_ : own;
  add(node, "NotRun", fmt::format("not run: {}{}", cause, more));
}

}  // namespace refit::cli
