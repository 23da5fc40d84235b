#include "kinds/operations/task_work.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "kinds/operations/manifests.hpp"
#include "kinds/operations/versions.hpp"
#include "kinds/operations/workflow.hpp"
#include "planner/gate/fleet_rules.hpp"
#include "planner/steps/step.hpp"

namespace refit::operations {
namespace {

using gate::Intent;
using host::Outcome;

// At 4 KB each, they keep a task well within what the API server stores.
constexpr std::size_t most_results = 128;
constexpr std::size_t most_listed_evictions = 256;
constexpr std::size_t max_waiting_bytes = 1024;
constexpr std::string_view pod_refused_reason = "WriteRefused";

Delay delay_of(const gate::Wait& wait) { return {std::string(model::name_of(wait.reason)), wait.cause}; }

// What the cluster has yet to show of a command that the agent calls done.
std::string awaited_effect(const planner::NodePass& pass, const host::Command& command) {
  if (const auto* upgrade = command.as<host::UpgradeKubeletAndKubectl>())
    return kubelet_shortfall(pass.stored, upgrade->installation.kubernetes_version);
  const auto* wait = command.as<host::WaitControlPlane>();
  return wait != nullptr ? mirror_pods_shortfall(pass.cluster, pass.stored, wait->kubernetes_version) : "";
}

RunPhase phase_of(const TaskStatus& status) {
  if (!status.error_reason.empty()) return RunPhase::Failed;
  if (status.completion_time) return RunPhase::Succeeded;
  if (status.waiting_reason == paused_reason || status.waiting_reason == approval_reason)
    return RunPhase::Paused;
  return status.start_time ? RunPhase::Running : RunPhase::Pending;
}

}  // namespace

TaskWork::TaskWork(const engine::NodeContext& context, const Objects& objects, const Lineage& lineage)
    : pass_(context.pass),
      gate_(context.gate),
      runner_(context.runner),
      objects_(objects),
      operation_(lineage.operation),
      group_(lineage.group),
      task_(lineage.task),
      takes_hold_(takes_holds(operation_, group_.spec)),
      needs_nothing_(!task_.status.start_time &&
                     needs_nothing(objects_, operation_, group_.spec, pass_.stored)),
      status_(task_.status) {}

// A create that was given up for lost can arrive after another node has been picked in its place.
bool TaskWork::is_surplus() const {
  const auto place = [](const RuntimeTask& task) {
    return std::tuple(!task.status.start_time, task.created, std::string_view(task.name));
  };
  const auto is_ahead = [&](const auto& item) { return place(*item.second) < place(task_); };
  return std::ranges::count_if(objects_.tasks_of(group_.uid).active, is_ahead) >= group_.spec.most_active;
}

bool TaskWork::is_group_halted() const {
  if (group_.run.error_reason == invalid_state_reason ||
      operation_.run.error_reason == invalid_state_reason) {
    return true;
  }
  // The tasks tell of a failure sooner than their group's status, which also has those of deleted nodes.
  return !group_.spec.continue_on_failure &&
         (objects_.tasks_of(group_.uid).failed > 0 || group_.run.phase == RunPhase::Failed);
}

std::optional<Delay> TaskWork::hindrance() const {
  if (operation_.paused) return Delay{std::string(paused_reason), "the Operation is paused"};
  if (const auto pause = gate_.pause_for(operation_.holder_id())) return delay_of(*pause);
  if (!status_.start_time) {
    if (is_group_halted()) return Delay{"GroupHalted", "another node of the group has failed or is invalid"};
    if (is_surplus()) return Delay{"AwaitingSlot", "the group has as many active tasks as it may"};
    if (const auto unfit = gate::unfit_for_commands(pass_.cluster, pass_.stored)) return delay_of(*unfit);
    // In a dry run, the groups before this one have left the version as it was.
    if (auto leap = kubelet_leap(pass_.stored, task_.commands); !leap.empty() && !operation_.dry_run())
      return Delay{std::string(version_skew_reason), std::move(leap)};
  }
  if (operation_.mode != ExecutionMode::Controlled || task_.approved_command >= status_.command)
    return std::nullopt;
  return Delay{std::string(approval_reason), fmt::format("command {} ({}) is not approved", status_.command,
                                                         task_.commands.at(status_.command - 1).key())};
}

std::optional<Intent> TaskWork::intent() const {
  if (!takes_hold_ || needs_nothing_) return std::nullopt;
  if (!status_.start_time) return hindrance() ? std::nullopt : std::optional(Intent::Working);
  const auto intent = task_.command_in_hand() == nullptr ? Intent::Leaving
                      : !status_.error_reason.empty()    ? Intent::Failed
                      : operation_.paused                ? Intent::Paused
                                                         : Intent::Working;
  if (intent == Intent::Working || gate_.holds(operation_.holder_id())) return intent;
  return std::nullopt;
}

std::optional<gate::HoldRequest> TaskWork::request() const {
  const auto standing = intent();
  if (!standing) return std::nullopt;
  const bool drains = group_.spec.disruption == Disruption::Drain;
  return gate::HoldRequest{.id = operation_.holder_id(),
                           .intent = *standing,
                           .busy = has_command_under_way(pass_.stored, runner_, operation_.uid),
                           .mode = drains ? model::HoldMode::Drain : model::HoldMode::Cordon,
                           .daemon_sets = operation_.wait_for_daemon_sets,
                           .own_limit = gate_.is_drained() || gate_.holds(operation_.holder_id())
                                            ? std::nullopt
                                            : dry_run_first_pod(),
                           .lender = lender_of(pass_.cluster, operation_, task_.node)};
}

std::optional<gate::Wait> TaskWork::dry_run_first_pod() const {
  auto task = task_;
  while (task.command_in_hand() != nullptr && !task.command_in_hand()->runs_on_host()) ++task.status.command;
  if (task.command_in_hand() == nullptr) return std::nullopt;
  return runner_.dry_run(command_step(pass_, operation_, task, 1));
}

// No place in the group is spent on a node that cannot start. It gets a new task when it can.
bool TaskWork::gives_up_its_place() const {
  if (status_.start_time || needs_nothing_ || task_.approved_command > 0 ||
      gate_.holds(operation_.holder_id())) {
    return false;
  }
  const auto wait = gate_.answer(operation_.holder_id()).wait;
  const bool is_refused = gate_.refusal() && !lender_of(pass_.cluster, operation_, task_.node);
  return is_surplus() || gate::unfit_for_commands(pass_.cluster, pass_.stored) ||
         (takes_hold_ && (is_refused || (wait && model::is_undrainable(wait->reason))));
}

void TaskWork::advance() {
  if (task_.recovery) return recover();
  if (!status_.error_reason.empty()) return;
  if (gives_up_its_place()) {
    pass_.actions.emplace_back(planner::DeleteObject{RuntimeTask::plural, task_});
    return;
  }
  wait_for({});
  go_on();
  store_status();
}

// Nothing else happens until the field is clear, so it cannot be taken for the answer to a later failure.
void TaskWork::recover() {
  if (!task_.recovering()) {
    planner::PatchObject clear{RuntimeTask::plural, task_};
    object_at(clear.patch, {"spec"})["recoveryMode"] = nullptr;
    if (!status_.error_reason.empty() && task_.recovery == RecoveryMode::Skip && !task_.may_skip()) {
      clear.events.push_back({operation_.holder_id(), true, "SkipRefused",
                              fmt::format("Node {}: command {} cannot be skipped; mend the node and retry it",
                                          task_.node, status_.command)});
    }
    pass_.actions.emplace_back(std::move(clear));
    return;
  }
  status_.recovered_generation = task_.generation;
  status_.error_reason.clear();
  status_.error_message.clear();
  if (task_.recovery == RecoveryMode::Retry) {
    ++status_.attempt;
  } else {
    if (!status_.results.empty()) status_.results.back().skipped = true;
    move_on();
  }
  store_status();
}

void TaskWork::go_on() {
  if (needs_nothing_) {
    status_.start_time = pass_.now;
    status_.command = std::ssize(task_.commands) + 1;
  }
  if (status_.attempt_began) follow_attempt();
  if (status_.attempt_began || !status_.error_reason.empty()) return;
  if (status_.command <= std::ssize(task_.commands)) return begin_attempt();
  if (takes_hold_ && gate_.lists(operation_.holder_id())) return wait_at_gate();
  status_.completion_time = pass_.now;
}

bool TaskWork::is_cleared() {
  if (!takes_hold_ || gate_.answer(operation_.holder_id()).cleared) return true;
  wait_at_gate();
  return false;
}

void TaskWork::begin_attempt() {
  // Whatever now stands in the way, a command that has had its turn is followed to its end.
  if (!has_begun_unasked()) {
    if (const auto delay = hindrance()) return wait_for(*delay);
    if (!is_cleared()) return;
  }
  // By a boot ID that is out of date, the agent would take the reboot for done.
  const bool reboots = takes_hold_ && task_.commands.at(status_.command - 1).as<host::Reboot>() != nullptr;
  // The read shares the back-off of any write for the node that is refused.
  if (reboots && !pass_.freshly_read()) return tell_of_refusal();
  if (!status_.start_time && operation_.dry_run() && group_.spec.disruption == Disruption::Drain) {
    for (const auto* pod : gate::pods_to_move(pass_.cluster, pass_.stored)) {
      if (status_.would_evict.size() < most_listed_evictions) status_.would_evict.push_back(pod->key());
    }
  }
  if (!status_.start_time) status_.start_time = pass_.now;
  status_.attempt_began = pass_.now;
  // A reboot that an earlier attempt asked for counts.
  if (status_.boot_id.empty()) status_.boot_id = pass_.stored.boot_id;
}

const model::CommandRun* TaskWork::run_in(const steps::Step& pod) const {
  return pod.command && pod.command->task_uid == task_.uid
             ? pod.command->find(status_.command, status_.attempt)
             : nullptr;
}

bool TaskWork::has_begun_unasked() const {
  const auto* pod = steps::latest_pod(runner_, task_.uid, status_);
  return pod != nullptr && run_in(*pod)->follows_another() && !run_in(*pod)->declined();
}

// It asks all that would be asked before a pod of the next command's own.
bool TaskWork::lets_go_on(const steps::Step& pod) const {
  if (run_in(pod) == nullptr || pod.command->is_halted() || !status_.error_reason.empty() ||
      operation_.mode != ExecutionMode::Auto || hindrance() || gate::unfit_for_work(pass_.stored, true)) {
    return false;
  }
  if (!takes_hold_) return true;
  // A cordon or a hold that was lost may have been put back since, and is then not the one it began under.
  return gate_.answer(operation_.holder_id()).cleared && gate_.hold()->holders.front().disturbed &&
         pass_.memory.read_since_cordon;
}

void TaskWork::follow_attempt() {
  const auto* pod = steps::latest_pod(runner_, task_.uid, status_);
  if (pod != nullptr) {
    const auto& command = *task_.command_in_hand();
    auto verdict = steps::judge_command(pass_, command, status_, *pod, awaited_effect(pass_, command));
    if (auto* result = std::get_if<host::CommandResult>(&verdict)) return end_attempt(std::move(*result));
    if (const auto* delay = std::get_if<Delay>(&verdict)) return wait_for(*delay);
  }
  if (const auto delay = hindrance()) return wait_for(*delay);
  if (!is_cleared()) return;
  if (takes_hold_) gate_.disturb(operation_.holder_id());
  const auto& command = *task_.command_in_hand();
  if (!command.runs_on_host() || (operation_.dry_run() && command.as<host::Preflight>() == nullptr))
    return run_without_pod(command);
  start_pod(pod == nullptr ? 1 : run_in(*pod)->ask + 1);
}

// A refusal stands until there is a pod. The engine forgets it when it is restarted.
void TaskWork::tell_of_refusal() {
  if (!pass_.memory.write_error.empty()) {
    wait_for({std::string(pod_refused_reason), pass_.memory.write_error});
  } else if (task_.status.waiting_reason == pod_refused_reason) {
    wait_for({task_.status.waiting_reason, task_.status.waiting_for});
  }
}

void TaskWork::start_pod(std::int64_t ask) {
  if (const auto unfit = gate::unfit_for_work(pass_.stored, true)) return wait_for(delay_of(*unfit));
  for (const auto& other : runner_.all()) {
    if (steps::is_in_the_way(other, *task_.command_in_hand(), operation_.uid))
      return wait_for({"AwaitingPod", fmt::format("pod {} has yet to end", other.key())});
  }
  tell_of_refusal();
  // One pod a pass, so that the next finds it in the way.
  if (runner_.has_started_one()) return;
  // The cache may lack a pod that arrived just before the cordon, and any command may restart something.
  // The pod before this one may have been turned away for a boot ID that the cache still has.
  if ((takes_hold_ || ask > 1) && !pass_.freshly_read()) return;
  new_step_ = command_step(pass_, operation_, task_, ask);
}

void TaskWork::run_without_pod(const host::Command& command) {
  const bool skips_wait = operation_.dry_run() && command.as<host::Wait>() != nullptr;
  auto ended =
      steps::result_without_pod(pass_, skips_wait ? host::Command{} : command, *status_.attempt_began);
  if (!ended) return;
  auto& result = *ended;
  for (const auto& argv : command.argvs()) {
    if (!result.argv.empty()) status_.results.push_back({status_.command, status_.attempt, result});
    result.argv = argv;
  }
  end_attempt(std::move(result));
}

void TaskWork::end_attempt(host::CommandResult result) {
  const auto& command = *task_.command_in_hand();
  auto& results = status_.results;
  const bool interrupted_before = !results.empty() && results.back().command == status_.command &&
                                  results.back().result.outcome == Outcome::Interrupted;
  results.push_back({status_.command, status_.attempt, std::move(result)});
  if (results.size() > most_results) results.erase(results.begin(), results.end() - most_results);
  status_.attempt_began.reset();

  const auto& ended = results.back().result;
  if (!ended.warning.empty()) {
    events_.push_back(
        {operation_.holder_id(), true, "HostWarning", fmt::format("Node {}: {}", task_.node, ended.warning)});
  }
  if (ended.outcome == Outcome::Succeeded) return move_on();
  if (ended.outcome == Outcome::Interrupted && command.idempotent() && !interrupted_before) {
    ++status_.attempt;
    return;
  }
  status_.error_reason = host::name_of(ended.outcome);
  status_.error_message = fmt::format("command {} ({}): {}", status_.command, command.key(), ended.message);
  events_.push_back({operation_.holder_id(), true, status_.error_reason,
                     fmt::format("Node {}: {}", task_.node, status_.error_message)});
}

void TaskWork::move_on() {
  ++status_.command;
  status_.attempt = 1;
  status_.boot_id.clear();
}

void TaskWork::wait_for(const Delay& delay) {
  status_.waiting_reason = delay.reason;
  status_.waiting_for = shorten(delay.text, max_waiting_bytes);
}

// The record's own words, where it has them, as they change less often than the answer's.
void TaskWork::wait_at_gate() {
  auto wait = gate_.answer(operation_.holder_id()).wait;
  if (!wait && gate_.lists(operation_.holder_id())) wait = gate_.wait();
  if (!wait) return;
  const auto* hold = gate_.hold();
  const bool is_recorded =
      wait->reason == gate::Reason::PodsTerminating && hold != nullptr && hold->waits_for(wait->reason);
  wait_for(delay_of(is_recorded ? *hold->waiting : *wait));
}

void TaskWork::store_status() {
  status_.phase = phase_of(status_);
  if (status_ != task_.status) {
    auto patch = task_status_patch(task_, status_);
    patch.events = std::move(events_);
    pass_.actions.emplace_back(std::move(patch));
  } else if (new_step_) {
    runner_.start(*new_step_, false);  // The node was read when it was chosen.
  }
}

}  // namespace refit::operations
