#pragma once

// A step is one thing that Refit runs on a host: a package's stage, an interrupt, an image pull, or a
// command.

#include <span>
#include <variant>

#include "planner/core/cluster.hpp"

namespace refit::steps {

// How long a pod may be unable to start before its work has failed.
inline constexpr Duration start_patience = 120s;

enum class Fault : std::uint8_t { StepFailed, ImagePullFailed, PodCannotStart };

struct Trouble {
  Fault fault;
  std::string text;
  std::int64_t restarts = 0;
  bool backing_off = false;  // The kubelet only says so, and no longer says why.
};

struct Running {};    // Or about to. Being killed by the reboot that it asked for is part of that.
struct Suspended {};  // A Job, until Refit resumes it.
struct Failing {};    // The kubelet or the Job tries again.
struct Lost {};       // Its pod was refused or killed, and nothing retries it. Another may do better.
struct Failed {};
struct Succeeded {};
// A part of a visit that has been left to a later one.
struct Skipped {
  bool had_begun = false;
};
using StepState = std::variant<Running, Suspended, Failing, Lost, Failed, Succeeded, Skipped>;

// A bare pod, or a Job in the shape of one.
struct Step : model::Pod {
  const model::Job* job = nullptr;
  std::vector<const model::Pod*> attempts;  // The Job's pods, oldest first.
  bool orphaned = false;                    // A pod whose Job has gone, or has yet to be seen.

  StepState state;
  std::optional<Trouble> trouble;                    // Never set while it is Running or has Succeeded.
  std::span<const model::StepContainer> containers;  // Of its latest attempt.
  std::int64_t restarts = 0;

  // Of a visit. Each is a step too, though whatever is done to one is done to the whole pod.
  std::vector<Step> parts;
  bool queued = false;  // A part that waits for others, so that its state means nothing yet.

  template <typename State>
  [[nodiscard]] bool is() const {
    return std::holds_alternative<State>(state);
  }
  [[nodiscard]] bool reboots() const { return package ? package->reboots : command->reboots(); }
  [[nodiscard]] bool is_visit() const { return !parts.empty(); }
  [[nodiscard]] bool is_part() const { return package && package->part; }
  [[nodiscard]] bool validates() const { return package && package->validates(); }
  [[nodiscard]] bool expects_reboot() const {
    return reboots() || (is_part() && package->part->expects_reboot);
  }
  [[nodiscard]] bool only_pulls() const { return package && package->only_pulls; }
  [[nodiscard]] bool interrupts() const {
    if (is_visit()) return parts.front().interrupts();
    return package && package->label && model::is_interrupt(package->label->stage) && !validates();
  }
  // It is doing work on the host, or is about to. A command counts until its pod has ended.
  [[nodiscard]] bool working() const {
    return !finished() && !only_pulls() && (command || is<Running>() || (is<Failing>() && terminating));
  }
  // It does nothing on the host, and will not unless Refit asks.
  [[nodiscard]] bool dormant() const { return job != nullptr && (is<Suspended>() || finished()); }
  [[nodiscard]] std::string_view plural() const { return job != nullptr ? model::Job::plural : "pods"; }
  [[nodiscard]] std::string text() const { return (job != nullptr ? "Job " : "pod ") + key(); }
};

// Probes, and Jobs whose success has been recorded, are not among them.
[[nodiscard]] std::vector<Step> steps_on(const planner::Cluster& cluster, const model::Node& node);

// What keeps a container from starting, if anything.
[[nodiscard]] std::optional<Trouble> obstacle_of(const model::StepContainer& container);
// How it has failed, with its last words.
[[nodiscard]] std::optional<Trouble> failure_of(const model::StepContainer& container, bool reboots = false);
[[nodiscard]] bool has_its_image(const model::StepContainer& container);
// `text`, and with it the memory limit if the command's container has run out.
[[nodiscard]] std::string command_failure(std::string text, const model::StepContainer& container);

}  // namespace refit::steps

template <>
inline constexpr auto refit::model::spellings<refit::steps::Fault> =
    refit::model::spelled("StepFailed", "ImagePullFailed", "PodCannotStart");
