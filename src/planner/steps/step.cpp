#include "planner/steps/step.hpp"

#include <algorithm>
#include <deque>
#include <functional>

#include "base/text.hpp"

namespace refit::steps {
namespace {

constexpr std::int64_t least_signal_exit = 128;
constexpr std::int64_t sigkill_exit = least_signal_exit + 9;
// A shutdown may kill the container a few times over. More than this is a loop, such as running out of
// memory.
constexpr std::int64_t most_kills_by_reboot = 4;
constexpr std::string_view deadline_exceeded = "DeadlineExceeded";
constexpr std::string_view oom_killed = "OOMKilled";

// A container's last words. The first line says what failed and the last ones why, so it is the middle that
// goes.
std::string abridged(std::string_view message) {
  constexpr std::size_t head_bytes = 200;
  constexpr std::size_t tail_bytes = 600;
  message = trim(message);
  if (message.size() <= head_bytes + tail_bytes) return printable(message);
  auto tail = message.substr(message.size() - tail_bytes);
  if (const auto line = tail.find('\n'); line != std::string_view::npos) tail.remove_prefix(line + 1);
  return printable(shorten(split(message, '\n').front(), head_bytes) + "\n...\n" + std::string(tail));
}

// Adds to the first line. Under cgroup v2 the kernel kills the whole container, and containerd can miss why.
// Under v1 it kills one process, and the agent lives to tell of a signal, but not of its cause.
std::string with_shortage(std::string text, const model::StepContainer& container, const model::Exit& exit,
                          std::string_view remedy) {
  const auto& limit = container.memory_limit;
  const bool is_certain = exit.reason == oom_killed;
  if (!is_certain && (limit.empty() || exit.code != sigkill_exit)) return text;
  const auto detail = limit.empty() ? "" : fmt::format(", with a limit of {}{}", limit, remedy);
  return text.insert(std::min(text.find('\n'), text.size()),
                     fmt::format(" ({}out of memory{})", is_certain ? "" : "perhaps ", detail));
}

std::string ending_of(const model::StepContainer& container, const model::Exit& exit) {
  // The runtime found it gone, and made the code up.
  if (exit.reason == "Unknown")
    return fmt::format("container {} was cut off, as when its node goes down", container.name);
  // An interrupt only asks systemd, under a limit of Refit's own.
  const std::string_view remedy =
      container.name == visit::interrupt ? "" : "; raise resources.memoryLimit, or the LimitRange's default";
  // The agent's message names the script and its exit code, which tell more than the container's.
  const auto text = abridged(exit.message);
  if (text.starts_with("step ") || text == visit::out_of_time)
    return with_shortage(text, container, exit, remedy);
  return with_shortage(fmt::format("container {} exited {}", container.name, exit.code), container, exit,
                       remedy) +
         (text.empty() ? "" : ": " + text);
}

// Of a stage. `failure` is the kubelet's word on a pod that it refused or ended.
std::optional<Trouble> trouble_of(const Step& step, const model::Node& node,
                                  std::optional<std::string_view> failure = {}) {
  if (step.expects_reboot() && (!node.ready() || failure.value_or("").contains("hutdown")))
    return std::nullopt;
  if (failure)
    return Trouble{Fault::PodCannotStart, "the kubelet refused or ended its pod: " + abridged(*failure)};
  for (const auto& container : step.containers) {
    if (auto trouble = failure_of(container, step.expects_reboot())) return trouble;
    if (auto trouble = obstacle_of(container)) return trouble;
  }
  return std::nullopt;
}

StepState state_of_stage(Step& step, const model::Node& node) {
  if (step.package->succeeded()) return Succeeded{};
  const bool is_lost = step.phase == model::Phase::Failed;
  step.trouble = is_lost ? trouble_of(step, node, step.package->failure) : trouble_of(step, node);
  return is_lost ? Lost{} : step.trouble ? StepState(Failing{}) : Running{};
}

// What its containers do once they have their images is of no account. Nor is a kubelet that refuses the
// pod: it may have no room until the node is drained.
StepState state_of_pull(Step& step) {
  for (const auto& container : step.containers) {
    auto trouble = obstacle_of(container);
    if (!trouble || trouble->fault != Fault::ImagePullFailed) continue;
    step.trouble = std::move(trouble);
    return Failing{};
  }
  return step.finished() || std::ranges::all_of(step.containers, has_its_image) ? StepState(Succeeded{})
                                                                                : Running{};
}

StepState state_of_command(Step& step) {
  if (step.command->succeeded()) return Succeeded{};
  if (!step.finished()) {
    for (const auto& container : step.containers) {
      if (!step.trouble) step.trouble = obstacle_of(container);
    }
    return step.trouble ? StepState(Failing{}) : Running{};
  }
  step.trouble = {Fault::StepFailed, step.command->failure};
  const auto failed = std::ranges::find_if(step.containers, &model::StepContainer::failed);
  if (failed == step.containers.end()) return Lost{};
  const auto& [code, reason, message] = *failed->exit;
  step.trouble->text = command_failure(fmt::format("container {} exited {}", failed->name, code), *failed) +
                       ": " + (message.empty() ? reason : abridged(message));
  // If nothing outside killed it, and the agent gave no answer, another pod would do no better.
  const bool is_own_fault = code < least_signal_exit || reason == oom_killed;
  return is_own_fault && !step.command->result ? StepState(Failed{}) : Lost{};
}

// Empty unless the part's agent has ended without doing it, and no copy's failure says more. One that was
// killed is started again.
std::optional<Skipped> skip_of(const model::Pod& pod) {
  const auto& exit = pod.package->containers.back().exit;
  const auto copies = std::span(pod.package->containers).first(pod.package->containers.size() - 1);
  if (!exit || pod.package->succeeded() || std::ranges::any_of(copies, &model::StepContainer::failed))
    return std::nullopt;
  const bool is_last_word =
      exit->code == 0 || (exit->message == visit::not_begun && (pod.terminating || pod.finished()));
  return is_last_word ? std::optional(Skipped{exit->message != visit::not_begun}) : std::nullopt;
}

template <typename PodOrJob>
PodOrJob part_of(PodOrJob whole, std::size_t index) {
  whole.package = {whole.package, &whole.package->parts.at(index)};
  return whole;
}

// A visit is as its liveliest part, unless its pod or Job has ended.
void add_parts(Step& visit, const std::function<Step(std::size_t)>& part_at) {
  for (std::size_t index = 0; index < visit.package->parts.size(); ++index) {
    auto part = part_at(index);
    part.queued = part.queued || std::ranges::any_of(visit.parts, [&](const Step& earlier) {
                    return (earlier.queued || !earlier.is<Succeeded>()) &&
                           std::ranges::count(part.package->part->after, earlier.package->part->name) > 0;
                  });
    if (part.expects_reboot() && !part.reboots()) {  // The reboot has restarted it once, as it waited.
      part.restarts = std::max<std::int64_t>(part.restarts - 1, 0);
      if (part.trouble) part.trouble->restarts = part.restarts;
    }
    visit.parts.push_back(std::move(part));
  }
  if (!visit.is_visit() || !(visit.is<Running>() || visit.is<Failing>())) return;
  const auto runs = [](const Step& part) { return !part.queued && part.is<Running>(); };
  const auto failing =
      std::ranges::find_if(visit.parts, [](const Step& part) { return !part.queued && part.trouble; });
  const bool fails = failing != visit.parts.end() && std::ranges::none_of(visit.parts, runs);
  visit.state = fails ? StepState(Failing{}) : Running{};
  visit.trouble = fails ? failing->trouble : std::nullopt;
}

Step step_of(const model::Pod& pod, const model::Node& node) {
  Step step{pod};
  step.containers = pod.command ? pod.command->containers : pod.package->containers;
  if (!step.containers.empty()) step.restarts = step.containers.back().restarts;
  step.state = pod.command         ? state_of_command(step)
               : step.only_pulls() ? state_of_pull(step)
                                   : state_of_stage(step, node);
  if (const auto skip = step.is_part() ? skip_of(pod) : std::nullopt) {
    step.state = *skip;
    step.trouble.reset();
  }
  if (pod.package) add_parts(step, [&](std::size_t index) { return step_of(part_of(pod, index), node); });
  return step;
}

// It ran and failed. One that the kubelet refused did not.
bool failed_by_itself(const model::Pod* pod) {
  return pod->package->failure.starts_with(deadline_exceeded) ||
         std::ranges::any_of(pod->package->containers, &model::StepContainer::failed);
}

// A Job that has attempts left is like a pod that the kubelet restarts.
// `attempts` are its pods, or their views of one part.
StepState state_of_job(Step& step, const planner::Pods& attempts, const model::Node& node) {
  const auto& job = *step.job;
  const bool is_idle = job.live_pods == 0 && std::ranges::all_of(step.attempts, &model::Pod::finished);
  const bool has_failed = !job.failure.empty() && is_idle;
  auto shown = attempts;
  std::erase_if(shown, [](const model::Pod* pod) { return pod->terminating || pod->disrupted; });
  if (has_failed) std::ranges::stable_sort(shown, {}, failed_by_itself);
  const auto& latest = *(shown.empty() ? step.package : shown.back()->package);
  const bool counts_pods = !shown.empty() && !job.restarts_in_place;
  step.containers = latest.containers;
  step.restarts = counts_pods               ? job.failed_pods
                  : step.containers.empty() ? 0
                                            : step.containers.back().restarts;
  step.phase = job.complete ? model::Phase::Succeeded
               : has_failed ? model::Phase::Failed
                            : model::Phase::Pending;
  if (step.is_part()) {
    if (std::ranges::any_of(attempts, [](const model::Pod* pod) { return pod->package->succeeded(); }))
      return Succeeded{};
    const auto skip = shown.empty() ? std::nullopt : skip_of(*shown.back());
    if (skip && step.finished()) return *skip;
    step.queued = skip.has_value();  // For the Job's next pod.
    if (skip || job.complete) return job.suspended && is_idle ? StepState(Suspended{}) : Running{};
  }
  if (job.complete) return Succeeded{};

  if (has_failed && !shown.empty() && !failed_by_itself(shown.back()) && !job.recorded &&
      !job.over_restart_limit && job.failure != deadline_exceeded) {
    step.trouble = trouble_of(step, node, latest.failure);
    return Lost{};
  }
  const Trouble timeout{Fault::StepFailed, std::string(visit::out_of_time), step.restarts};
  step.trouble = latest.failure.starts_with(deadline_exceeded) ? timeout : trouble_of(step, node);
  if (has_failed) {
    auto text = step.trouble                       ? step.trouble->text
                : job.failure == deadline_exceeded ? timeout.text
                                                   : "its Job has failed: " + job.failure;
    step.trouble = {Fault::StepFailed, std::move(text), step.restarts};
    return Failed{};
  }
  if (step.trouble && counts_pods) step.trouble->restarts = step.restarts;
  if (job.suspended && is_idle && !job.deleting) return Suspended{};
  return step.trouble ? StepState(Failing{}) : Running{};
}

Step step_of(const model::Job& job, const planner::Pods& pods, const model::Node& node) {
  Step step{{job}, &job};
  step.controller = job.owner;
  step.created = job.created;
  step.terminating = job.deleting;
  step.package = job.package;
  std::ranges::copy_if(pods, std::back_inserter(step.attempts), [&](const model::Pod* pod) {
    return pod->package && pod->controller->uid == job.uid;
  });
  std::ranges::stable_sort(step.attempts, {}, &model::Pod::created);
  const Step bare = step;
  step.state = state_of_job(step, step.attempts, node);
  add_parts(step, [&](std::size_t index) {
    auto part = part_of(bare, index);
    std::deque<model::Pod> views;
    planner::Pods attempts;
    for (const auto* pod : bare.attempts) {
      if (index < pod->package->parts.size()) attempts.push_back(&views.emplace_back(part_of(*pod, index)));
    }
    part.state = state_of_job(part, attempts, node);
    return part;
  });
  return step;
}

}  // namespace

std::vector<Step> steps_on(const planner::Cluster& cluster, const model::Node& node) {
  const auto& pods = cluster.pods_on(node.name);
  std::vector<Step> steps;
  for (const auto* job : cluster.jobs_on(node.name)) steps.push_back(step_of(*job, pods, node));
  for (const auto* pod : pods) {
    if (!cluster.is_step(*pod) || pod->probe) continue;
    if (pod->command || pod->controller->kind != model::Job::kind) {
      steps.push_back(step_of(*pod, node));
      continue;
    }
    const auto* job = cluster.jobs.get(fmt::format("{}/{}", pod->ns, pod->controller->name));
    if (pod->finished() || (job != nullptr && job->uid == pod->controller->uid)) continue;
    // Without its Job it is only in the way, and its result does not count.
    auto orphan = *pod;
    orphan.terminating = true;
    steps.emplace_back(step_of(orphan, node)).orphaned = true;
  }
  return steps;
}

std::optional<Trouble> failure_of(const model::StepContainer& container, bool reboots) {
  const bool backing_off = container.waiting_reason == "CrashLoopBackOff";
  const auto exit = backing_off ? container.last_exit.value_or(model::Exit{1}) : container.exit;
  if (!exit || (exit->code == 0 && !backing_off)) return std::nullopt;
  if (reboots && exit->code >= least_signal_exit && container.restarts <= most_kills_by_reboot)
    return std::nullopt;
  return Trouble{Fault::StepFailed, ending_of(container, *exit), container.restarts};
}

std::optional<Trouble> obstacle_of(const model::StepContainer& container) {
  static constexpr auto pull =
      model::spelled("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull",
                     "ImageInspectError", "RegistryUnavailable");
  static constexpr auto start =
      model::spelled("CreateContainerConfigError", "CreateContainerError", "RunContainerError");
  const auto& reason = container.waiting_reason;
  const auto detail = container.waiting_message.empty() ? reason : abridged(container.waiting_message);
  if (std::ranges::count(pull, reason) > 0) {
    return Trouble{Fault::ImagePullFailed, fmt::format("cannot pull image {}: {}", container.image, detail),
                   0, reason == "ImagePullBackOff"};
  }
  if (std::ranges::count(start, reason) > 0) {
    return Trouble{Fault::PodCannotStart,
                   fmt::format("container {} cannot start: {}", container.name, detail)};
  }
  return std::nullopt;
}

std::string command_failure(std::string text, const model::StepContainer& container) {
  auto exit = container.exit.value_or(model::Exit{});
  // That answer tells of an earlier container's end, which may have been a kill at the same limit.
  const auto answer = host::CommandResult::parse(exit.message);
  if (answer && answer->outcome == host::Outcome::Interrupted) exit.code = sigkill_exit;
  return with_shortage(std::move(text), container, exit, "; raise the LimitRange's default");
}

bool has_its_image(const model::StepContainer& container) {
  const auto obstacle = obstacle_of(container);
  return container.running || container.exit || (obstacle && obstacle->fault == Fault::PodCannotStart);
}

}  // namespace refit::steps
