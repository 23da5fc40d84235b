#include "planner/steps/command_list.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/sparse.hpp"

namespace refit::steps {
namespace {

std::string digest_of(std::span<const host::Command> commands) {
  std::string all;
  for (const auto& command : commands) all += to_text(command.to_json());
  return model::short_digest(all);
}

// Its pod is not kept, so the end of its output is.
std::string failure_text(const host::CommandResult& result) {
  const auto lines = split(trim(result.output), '\n');
  const auto last = join(std::span(lines).last(std::min<std::size_t>(lines.size(), 3)), "\n");
  return shorten(result.message, 300) + (last.empty() ? "" : "\n" + shorten(last, 400));
}

}  // namespace

CommandProgress CommandProgress::begin(const model::Node& node, std::span<const host::Command> commands) {
  auto digest = digest_of(commands);
  return {{}, model::short_digest(node.uid + node.resource_version + digest), std::move(digest)};
}

bool CommandProgress::is_of(std::span<const host::Command> commands) const {
  return digest == digest_of(commands) && command >= 1 && command <= std::ssize(commands) + 1;
}

CommandProgress CommandProgress::from_json(JsonView value) {
  return {{value["command"].integer(1), value["attempt"].integer(1), parse_time(value["began"].text()),
           value["bootID"].string()},
          value["run"].string(),
          value["digest"].string()};
}

json::object CommandProgress::to_json() const {
  json::object value{{"run", run}, {"digest", digest}, {"command", command}, {"attempt", attempt}};
  model::put_time(value, "began", attempt_began);
  model::put(value, "bootID", json::string(boot_id));
  return value;
}

std::optional<host::CommandResult> CommandList::result() {
  if (!progress_.attempt_began) return std::nullopt;
  if (!in_hand().runs_on_host()) return result_without_pod(pass_, in_hand(), *progress_.attempt_began);
  const auto* pod = latest_pod(runner_, progress_.run, progress_);
  if (pod == nullptr) return std::nullopt;
  auto judgement = judge_command(pass_, in_hand(), progress_, *pod);
  if (auto* ended = std::get_if<host::CommandResult>(&judgement)) return std::move(*ended);
  const auto* delay = std::get_if<Delay>(&judgement);
  next_ask_ = delay != nullptr ? 0 : pod->command->ask + 1;
  if (delay != nullptr) delay_ = *delay;
  return std::nullopt;
}

std::optional<CommandList::Ending> CommandList::observe() {
  if (progress_.command > std::ssize(commands_)) return Ending{};
  const auto ended = result();
  if (!ended) return std::nullopt;
  if (ended->outcome == host::Outcome::Succeeded) {
    static_cast<CommandCursor&>(progress_) = {.command = progress_.command + 1};
    return observe();
  }
  if (ended->outcome != host::Outcome::Interrupted || !in_hand().idempotent() || progress_.attempt > 1)
    return Ending{fmt::format("{}: {}", describe(), failure_text(*ended)),
                  ended->outcome == host::Outcome::Timeout};
  ++progress_.attempt;
  progress_.attempt_began.reset();
  return std::nullopt;
}

void CommandList::advance(bool overrides_own_pods) {
  const bool reboots = in_hand().as<host::Reboot>() != nullptr;
  if (!progress_.attempt_began) {
    // By a boot ID that is out of date, the agent would take the reboot for done.
    if (reboots && !pass_.freshly_read()) return;
    progress_.attempt_began = std::chrono::floor<std::chrono::seconds>(pass_.now);
    if (progress_.boot_id.empty()) progress_.boot_id = pass_.stored.boot_id;
    return;
  }
  if (!needs_pod() || !in_hand().runs_on_host()) return;
  for (const auto& other : runner_.all()) {
    const bool is_overridden = overrides_own_pods && reboots && other.terminating && other.command &&
                               other.command->owner_uid == owner_.uid;
    if (is_overridden || !is_in_the_way(other, in_hand(), owner_.uid)) continue;
    delay_ = {"AwaitingPod", fmt::format("pod {} has yet to end", other.key())};
    return;
  }
  // One pod a pass, so that the next finds it in the way.
  if (!runner_.has_started_one()) runner_.start(pod_for(in_hand()), true);
}

std::optional<model::Wait> CommandList::dry_run() {
  const auto first = std::ranges::find_if(commands_, &host::Command::runs_on_host);
  return first == commands_.end() ? std::nullopt : runner_.dry_run(pod_for(*first));
}

StepSpec CommandList::pod_for(const host::Command& command) const {
  const model::CommandLabel label{
      .owner_uid = owner_.uid, .task_uid = progress_.run, .ask = next_ask_, .owner_kind = owner_.kind};
  auto spec = command_pod(pass_, label, {&command, 1}, progress_);
  spec.name = model::safe_name(
      63, {owner_.name, spec.node,
           fmt::format("{}-{}-{}-{}", progress_.command, progress_.attempt, next_ask_, progress_.run)});
  spec.labels[std::string(model::own::command_for)] = owner_.name;
  return spec;
}

std::string CommandList::describe() const {
  return fmt::format("command {} of {} ({}){}{}", progress_.command, commands_.size(), in_hand().key(),
                     delay_.text.empty() ? "" : ": ", delay_.text);
}

void retire_commands(Runner& runner, std::string_view kind, std::span<const CommandProgress> in_hand) {
  for (const auto& step : runner.all()) {
    if (!step.command || step.command->owner_kind != kind || step.terminating) continue;
    const auto is_its = [&](const CommandProgress& each) {
      return each.run == step.command->task_uid && step.command->find(each.command, each.attempt) != nullptr;
    };
    if (std::ranges::none_of(in_hand, is_its)) runner.stop(step);
  }
}

}  // namespace refit::steps
