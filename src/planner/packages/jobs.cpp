// What a stage needs besides when it runs as a Job.
#include <algorithm>

#include "planner/packages/work.hpp"

namespace refit::packages {
namespace {

planner::PatchObject job_patch(const planner::Run& run, json::object spec, const std::string& mark = {}) {
  json::object patch;
  patch["spec"] = std::move(spec);
  if (!mark.empty()) object_at(patch, {"metadata", "annotations"})[mark] = "true";
  return {run.plural(), run, std::move(patch)};
}

// As long as Kubernetes leaves an ordinary pod on a node that it cannot reach.
constexpr Duration patience_with_silence = 5min;

std::optional<Instant> unreachable_since(const model::Node& node) {
  for (const auto& taint : node.taints) {
    if (const auto added = parse_time(taint.time_added); added && taint.key == model::unreachable_taint)
      return added;
  }
  return std::nullopt;
}

}  // namespace

// An interrupt cannot be called off half-way.
void Work::suspend_jobs() {
  if (!skyhook_.paused()) return;
  for (const auto& [package, run] : runs_) {
    const auto& label = run->step->label;
    if (run->job == nullptr || run->job->to_suspend || run->finished() || run->terminating) continue;
    if (label && !label->invalid && !model::is_interrupt(label->stage))
      pass_.actions.emplace_back(job_patch(*run, {{"suspend", true}}));
  }
}

void Work::resume(const Run& run, const model::Package& package) {
  if (!run.step->suspended) return;
  if (progress_.disruptive(package)) {
    if (!answer_.cleared) return;
    visit_.disturb(skyhook_.holder_id());
    if (!pass_.freshly_read()) return;
  }
  pass_.actions.emplace_back(job_patch(run, {{"suspend", false}}));
}

// A dependency that has work to do again would wait for such a Job, and the Job for it. It is made again
// later.
void Work::drop_overtaken_jobs() {
  for (const auto& [name, package] : skyhook_.spec.packages) {
    const auto current = current_runs_.find(name);
    if (current == current_runs_.end() || progress_.runnable(package)) continue;
    const auto& run = *current->second;
    if (run.step->suspended && !run.terminating) pass_.actions.push_back(planner::deletion_of(run));
  }
}

void Work::tend_job(const Run& run, const model::Package& package) {
  const auto& step = *run.step;
  if (run.phase == model::Phase::Failed && !step.verdict.empty() && !run.job->recorded) record_job(run);

  // Its pod would wait for the node without limit, and keep the turn from whoever has come to repair it.
  const auto lost = unreachable_since(pass_.stored);
  if (lost && !run.finished() && holder() && visit_.holders().size() > 1 &&
      pass_.reached(*lost + patience_with_silence))
    return pass_.actions.push_back(planner::deletion_of(run));

  // The first failure is the likeliest to show the cause.
  auto failed = run.attempts;
  std::erase_if(failed,
                [](const model::Pod* pod) { return pod->phase != model::Phase::Failed || pod->terminating; });
  for (std::size_t index = 1; index + 1 < failed.size(); ++index)
    pass_.actions.emplace_back(planner::DeletePod{*failed[index]});

  // An interrupt's Job has no limit of its own, which a reboot would use up.
  if (!model::is_interrupt(progress_.entry(package)->stage) || step.reboots || run.job->over_restart_limit ||
      run.finished())
    return;
  const auto trouble = planner::trouble_of(run, pass_.stored);
  if (trouble && trouble->fault == planner::Fault::StepFailed &&
      trouble->restarts >= pass_.cluster.settings.jobs.retries)
    pass_.actions.emplace_back(
        job_patch(run, {{"backoffLimit", 0}}, model::nodewright_api.restart_limit_exceeded()));
}

// Like any action, it is taken only once the entry is stored.
void Work::record_job(const Run& run) {
  const auto& settings = pass_.cluster.settings.jobs;
  const auto kept = run.job->complete ? settings.kept_after_success : settings.kept_after_failure;
  pass_.actions.emplace_back(
      job_patch(run, {{"ttlSecondsAfterFinished", std::min<std::int64_t>(kept / 1s, INT32_MAX)}},
                model::nodewright_api.state_recorded()));
}

bool Work::has_attempts_left(const model::Package& package) const {
  const auto run = current_runs_.find(package.name);
  return run != current_runs_.end() && run->second->job != nullptr && !run->second->finished() &&
         !progress_.facts(package).stuck_since;
}

}  // namespace refit::packages
