#include "planner/run.hpp"

#include <algorithm>

#include "planner/step_trouble.hpp"

namespace refit::planner {
namespace {

constexpr std::string_view deadline_exceeded = "DeadlineExceeded";
constexpr std::string_view out_of_time =
    "it ran out of time: mend the step, or raise the package's stageTimeout";

bool is_of_job(const model::Pod& pod) { return pod.controller->kind == model::Job::kind; }

// Its step ran and failed. One that the kubelet refused did not.
bool failed_by_itself(const model::Pod* pod) {
  return pod->step->failure.starts_with(deadline_exceeded) ||
         std::ranges::any_of(pod->step->containers,
                             [](const auto& each) { return each.exit && each.exit->code != 0; });
}

void show_attempt(const model::Pod& pod, const model::Job& job, model::Step& step) {
  step.containers = pod.step->containers;
  step.failure = pod.step->failure;
  if (step.failure.starts_with(deadline_exceeded)) step.verdict = out_of_time;
  if (step.label && model::is_interrupt(step.label->stage)) return;
  for (auto& container : step.containers) container.restarts = job.failed_pods;
}

Run run_of(const model::Job& job, const std::vector<const model::Pod*>& pods, const model::Node& node) {
  Run run{{job}, &job};
  run.controller = job.owner;
  run.created = job.created;
  run.terminating = job.deleting;
  std::ranges::copy_if(pods, std::back_inserter(run.attempts),
                       [&](const model::Pod* pod) { return pod->step && pod->controller->uid == job.uid; });
  std::ranges::stable_sort(run.attempts, {}, &model::Pod::created);
  const bool is_idle = job.live_pods == 0 && std::ranges::all_of(run.attempts, &model::Pod::finished);
  const bool has_failed = !job.failure.empty() && is_idle;

  auto shown = run.attempts;
  std::erase_if(shown, [](const model::Pod* pod) { return pod->terminating || pod->disrupted; });
  if (has_failed) std::ranges::stable_sort(shown, {}, failed_by_itself);
  const auto step = std::make_shared<model::Step>(*job.step);
  run.step = step;
  step->job_succeeded = job.complete;
  step->suspended = job.suspended && is_idle && !job.complete && !has_failed && !job.deleting;
  if (!shown.empty()) show_attempt(*shown.back(), job, *step);

  const bool was_refused = !shown.empty() && !failed_by_itself(shown.back()) && !job.recorded &&
                           !job.over_restart_limit && job.failure != deadline_exceeded;
  if (has_failed && !was_refused) {
    const auto trouble = trouble_of(run, node);
    step->verdict = trouble                            ? trouble->text
                    : job.failure == deadline_exceeded ? std::string(out_of_time)
                                                       : "its Job has failed: " + job.failure;
  }
  run.phase = job.complete ? model::Phase::Succeeded
              : has_failed ? model::Phase::Failed
                           : model::Phase::Pending;
  return run;
}

}  // namespace

bool is_step_pod(const Cluster& cluster, const model::Pod& pod) {
  if (!pod.step || pod.ns != cluster.settings.ns) return false;
  return is_of_job(pod) ||
         (model::api_of_kind(pod.controller->kind) != nullptr && pod.controller->name == pod.step->skyhook);
}

bool is_command_pod(const Cluster& cluster, const model::Pod& pod) {
  return pod.command && pod.ns == cluster.settings.ns;
}

bool is_refits_work(const Cluster& cluster, const model::Pod& pod) {
  return is_step_pod(cluster, pod) || is_command_pod(cluster, pod);
}

std::vector<Run> runs_on(const Cluster& cluster, const model::Node& node) {
  const auto& pods = cluster.pods_on(node.name);
  std::vector<Run> runs;
  for (const auto* job : cluster.jobs_on(node.name)) runs.push_back(run_of(*job, pods, node));
  for (const auto* pod : pods) {
    if (!is_step_pod(cluster, *pod)) continue;
    if (!is_of_job(*pod)) {
      runs.push_back({*pod});
      continue;
    }
    const auto* job = cluster.jobs.get(fmt::format("{}/{}", pod->ns, pod->controller->name));
    if (pod->finished() || (job != nullptr && job->uid == pod->controller->uid)) continue;
    // Its Job has gone, or has yet to be seen. Either way it is in the way, and its result does not count.
    auto& orphan = runs.emplace_back(Run{*pod});
    orphan.terminating = true;
    if (const auto owner = cluster.live_skyhook(pod->step->skyhook))
      orphan.controller = model::Controller{std::string(owner->api->kind), owner->name, owner->uid};
  }
  return runs;
}

}  // namespace refit::planner
