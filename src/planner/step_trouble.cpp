#include "planner/step_trouble.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace refit::planner {
namespace {

// A shutdown may kill the container a few times over. More than this is a loop, such as running out of
// memory.
constexpr std::int64_t most_kills_by_reboot = 4;

std::optional<Trouble> failure_of(const model::StepContainer& container, bool reboots) {
  const bool backing_off = container.waiting_reason == "CrashLoopBackOff";
  const auto exit = backing_off ? container.last_exit.value_or(model::Exit{1}) : container.exit;
  if (!exit || (exit->code == 0 && !backing_off)) return std::nullopt;
  if (reboots && exit->code >= least_signal_exit && container.restarts <= most_kills_by_reboot)
    return std::nullopt;
  // The agent's message names the step and its exit code, which tell more than the container's.
  auto text = abridged(exit->message);
  if (!text.starts_with("step ")) {
    text = fmt::format("container {} exited {}{}{}{}", container.name, exit->code,
                       exit->reason == "OOMKilled" ? " (out of memory)" : "", text.empty() ? "" : ": ", text);
  }
  return Trouble{Fault::StepFailed, std::move(text), container.restarts};
}

}  // namespace

std::string abridged(std::string_view message) {
  constexpr std::size_t head_bytes = 200;
  constexpr std::size_t tail_bytes = 600;
  message = trim(message);
  if (message.size() <= head_bytes + tail_bytes) return printable(message);
  auto tail = message.substr(message.size() - tail_bytes);
  if (const auto line = tail.find('\n'); line != std::string_view::npos) tail.remove_prefix(line + 1);
  return printable(shorten(split(message, '\n').front(), head_bytes) + "\n...\n" + std::string(tail));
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
    return Trouble{Fault::ImagePullFailed, fmt::format("cannot pull image {}: {}", container.image, detail)};
  }
  if (std::ranges::count(start, reason) > 0) {
    return Trouble{Fault::PodCannotStart,
                   fmt::format("container {} cannot start: {}", container.name, detail)};
  }
  return std::nullopt;
}

std::optional<Trouble> trouble_of(const model::Pod& pod, const model::Node& node) {
  const auto& step = *pod.step;
  if (step.succeeded()) return std::nullopt;
  if (!step.verdict.empty())
    return Trouble{Fault::StepFailed, step.verdict,
                   step.containers.empty() ? 0 : step.containers.back().restarts};
  if (step.reboots && !node.ready()) return std::nullopt;
  if (pod.phase == model::Phase::Failed) {
    if (step.reboots && step.failure.contains("hutdown")) return std::nullopt;  // A graceful node shutdown.
    return Trouble{Fault::PodCannotStart,
                   fmt::format("the kubelet refused or ended its pod: {}", abridged(step.failure))};
  }
  for (const auto& container : step.containers) {
    if (auto trouble = failure_of(container, step.reboots)) return trouble;
    if (auto trouble = obstacle_of(container)) return trouble;
  }
  return std::nullopt;
}

std::optional<Trouble> pull_trouble_of(const model::Step& step) {
  for (const auto& container : step.containers) {
    if (auto trouble = obstacle_of(container); trouble && trouble->fault == Fault::ImagePullFailed)
      return trouble;
  }
  return std::nullopt;
}

bool has_its_image(const model::StepContainer& container) {
  const auto obstacle = obstacle_of(container);
  return container.running || container.exit || (obstacle && obstacle->fault == Fault::PodCannotStart);
}

bool is_working(const model::Pod& pod, const model::Node& node) {
  return !pod.step->only_pulls && !pod.step->suspended && !pod.finished() && !pod.step->succeeded() &&
         (pod.terminating || !trouble_of(pod, node));
}

}  // namespace refit::planner
