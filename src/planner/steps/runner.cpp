#include "planner/steps/runner.hpp"

#include <algorithm>

namespace refit::steps {

std::string Runner::start(const StepSpec& spec, bool reads_first) {
  const auto& cluster = pass_.cluster;
  auto key = fmt::format("{}/{}", cluster.settings.ns, spec.name);
  const auto* old_job = spec.job ? cluster.jobs.get(key) : nullptr;
  if (old_job != nullptr && old_job->recorded && !old_job->deleting) {
    pass_.actions.emplace_back(
        planner::DeleteObject{model::Job::plural, *old_job});  // It was kept for its logs.
  } else if (old_job != nullptr || cluster.pods.get(key) != nullptr) {
    return key;
  } else if (!reads_first || pass_.freshly_read()) {
    pass_.actions.emplace_back(
        spec.job ? planner::PutObject{model::Job::plural, render_job(cluster.settings, spec)}
                 : planner::PutObject{"pods", render_pod(cluster.settings, spec)});
  }
  return {};
}

// Of a Job it is the pod that is tried, since the server accepts a Job whatever it will say to its pods.
std::optional<model::Wait> Runner::dry_run(const StepSpec& spec) {
  if (pass_.memory.only_watches) return std::nullopt;
  auto manifest = render_pod(pass_.cluster.settings, spec);
  if (spec.job) object_at(manifest, {"metadata"}).erase("ownerReferences");
  auto digest = model::short_digest(to_text(manifest));
  const auto known = pass_.memory.dry_runs.find(digest);
  const auto* last = known == pass_.memory.dry_runs.end() ? nullptr : &known->second;
  if (last != nullptr && last->refusal.empty() && pass_.now < last->expires) return std::nullopt;
  if (last == nullptr || pass_.reached(last->expires))
    pass_.actions.emplace_back(planner::DryRunPod{std::move(manifest), std::move(digest)});
  if (last == nullptr || last->refusal.empty())
    return model::Wait{model::WaitReason::CheckingPod,
                       "the API server is being asked whether it would accept the work's pod"};
  return model::Wait{model::WaitReason::PodRefused,
                     "the API server would refuse the work's pod: " + last->refusal};
}

void Runner::stop(const Step& step, std::optional<std::int64_t> grace_seconds) {
  act_on(step, step.job != nullptr ? planner::Action(planner::DeleteObject{model::Job::plural, step})
                                   : planner::DeletePod{step, grace_seconds});
}

void Runner::close(const Step& visit) {
  json::object patch;
  object_at(patch, {"metadata", "annotations"})[model::own::visit_closed] = "true";
  for (const auto* pod : visit.job != nullptr ? visit.attempts : planner::Pods{&visit}) {
    const bool closed = pod->command ? pod->command->closed : pod->package->closed;
    if (!closed && !pod->finished() && !pod->terminating && acted_on_.insert(pod->uid).second)
      pass_.precautions.emplace_back(planner::PatchObject{"pods", *pod, patch});
  }
}

// The parts of a visit may each ask for the same.
void Runner::act_on(const model::Identity& object, planner::Action action) {
  if (acted_on_.insert(object.uid).second) pass_.actions.push_back(std::move(action));
}

void Runner::retire(const Step& step) {
  if (step.job == nullptr) return stop(step, 0);  // At most a pause container is left.
  const auto& settings = pass_.cluster.settings.jobs;
  const auto kept = step.job->complete ? settings.kept_after_success : settings.kept_after_failure;
  patch_job(step, {{"ttlSecondsAfterFinished", std::min<std::int64_t>(kept / 1s, INT32_MAX)}},
            model::nodewright_api.state_recorded());
}

void Runner::suspend(const Step& job, bool suspended) { patch_job(job, {{"suspend", suspended}}); }

void Runner::tend(const Step& job) {
  // The first failure is the likeliest to show the cause.
  auto failed = job.attempts;
  std::erase_if(failed,
                [](const model::Pod* pod) { return pod->phase != model::Phase::Failed || pod->terminating; });
  for (std::size_t index = 1; index + 1 < failed.size(); ++index)
    act_on(*failed[index], planner::DeletePod{*failed[index]});
  // An interrupt's Job has no limit of its own, which a reboot would use up.
  if (job.job->restarts_in_place && !job.reboots() && !job.job->over_restart_limit && !job.finished() &&
      job.trouble && job.trouble->fault == Fault::StepFailed &&
      job.trouble->restarts >= pass_.cluster.settings.jobs.retries)
    patch_job(job, {{"backoffLimit", 0}}, model::nodewright_api.restart_limit_exceeded());
}

void Runner::patch_job(const Step& job, json::object spec, const std::string& mark) {
  json::object patch;
  patch["spec"] = std::move(spec);
  if (!mark.empty()) object_at(patch, {"metadata", "annotations"})[mark] = "true";
  act_on(job, planner::PatchObject{job.plural(), job, std::move(patch)});
}

// The kubelet mounts it before the first container, and again after a reboot or a restart of its own.
bool Runner::awaits_mount(const Step& step) {
  bool has_run = false;
  for (const auto& container : step.containers) {
    has_run = has_run || container.exit || container.last_exit;
    if (container.running || (has_run && step.interrupts() && !step.is_visit()))
      return false;  // An interrupt mounts none.
  }
  // Not from when a container ended, since the node's clock dates that.
  const auto& news = pass_.memory.step_news;
  const auto latest = news.find(step.attempts.empty() ? step.uid : step.attempts.back()->uid);
  const auto idle_since = !has_run ? step.created : latest == news.end() ? pass_.now : latest->second.heard;
  return pass_.reached(idle_since + start_patience);
}

std::vector<planner::Action> stop_all_on(const planner::Cluster& cluster, std::string_view node) {
  std::vector<planner::Action> actions;
  for (const auto* job : cluster.jobs_on(node)) {
    if (!job->deleting) actions.emplace_back(planner::DeleteObject{model::Job::plural, *job});
  }
  for (const auto* pod : cluster.pods_on(node)) {
    if (cluster.is_step(*pod) && !pod->terminating && !pod->finished())
      actions.emplace_back(planner::DeletePod{*pod});
  }
  return actions;
}

}  // namespace refit::steps
