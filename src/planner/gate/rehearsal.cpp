#include "planner/gate/rehearsal.hpp"

#include "model/config_map.hpp"

namespace refit::gate {
namespace {

// The server accepts a Job whatever it will say to its pods.
json::object pod_of_job(const planner::CreatePod& job) {
  auto pod = JsonView(job.manifest.at("spec"))["template"].object();
  pod["apiVersion"] = "v1";
  pod["kind"] = "Pod";
  object_at(pod, {"metadata"})["name"] = job.name;
  return pod;
}

}  // namespace

std::optional<Wait> rehearse(planner::NodePass& pass, planner::CreatePod pod) {
  if (pass.memory.only_watches) return std::nullopt;
  auto manifest = pod.plural == model::Job::plural ? pod_of_job(pod) : std::move(pod.manifest);
  auto digest = model::short_digest(to_text(manifest));
  const auto known = pass.memory.rehearsals.find(digest);
  const auto* last = known == pass.memory.rehearsals.end() ? nullptr : &known->second;
  if (last != nullptr && last->refusal.empty() && pass.now < last->expires) return std::nullopt;
  if (last == nullptr || pass.reached(last->expires))
    pass.actions.emplace_back(
        planner::RehearsePod{std::move(pod.name), std::move(manifest), std::move(digest)});
  if (last == nullptr || last->refusal.empty())
    return Wait{Reason::CheckingPod, "the API server is being asked whether it would accept the work's pod"};
  return Wait{Reason::PodRefused, "the API server would refuse the work's pod: " + last->refusal};
}

}  // namespace refit::gate
