#include "planner/steps/probes.hpp"

#include <algorithm>

#include "base/host_probe.hpp"
#include "base/text.hpp"

namespace refit::steps {
namespace {

constexpr Duration shortest_life = 1min;

std::string_view owner_of(const StringMap& labels) { return model::value_of(labels, model::own::probe_for); }

std::string trouble_of(const model::ProbePod& probe) {
  for (const auto& container : probe.containers) {
    if (const auto obstacle = obstacle_of(container)) return obstacle->text;
    if (const auto failure = failure_of(container)) return failure->text;
  }
  return shorten(probe.failure, 300);
}

}  // namespace

Probes::Probes(planner::NodePass& pass, Runner& runner, std::string_view sort)
    : pass_(pass), runner_(runner), sort_(sort) {
  std::ranges::copy_if(pass.pods(), std::back_inserter(pods_), [&](const model::Pod* pod) {
    return pod->probe && !pod->terminating && pass.cluster.is_step(*pod) &&
           model::value_of(pod->labels, model::own::probe) == sort;
  });
}

Probes::Reply Probes::ask(std::string_view owner, std::string_view question, std::function<StepSpec()> make) {
  const auto& node = pass_.stored;
  // In a new boot the old pod is dead, and what it found may no longer be so.
  const auto digest = model::short_digest(
      fmt::format("{} {} {} {}", question, node.uid, node.boot_id, pass_.cluster.settings.agent_image));
  auto name = model::safe_name(63, {owner, sort_, node.name, digest});
  if (const auto found = std::ranges::find(pods_, name, &model::Pod::name); found != pods_.end()) {
    const auto& pod = **found;
    const auto& agent = pod.probe->containers.back();
    Reply reply{.has_ended = pod.finished() || agent.exit, .is_running = agent.running};
    if (agent.exit && agent.exit->code == 0) reply.answer = agent.exit->message;
    if (!reply.answer) reply.trouble = trouble_of(*pod.probe);
    reply.is_overdue = !reply.trouble.empty() && pass_.reached(pod.created + start_patience);
    if (reply.answer || !reply.has_ended || !replaces_lost || !pass_.reached(pod.created + shortest_life))
      wanted_.insert(name);
    return reply;
  }
  auto spec = make();
  spec.name = std::move(name);
  spec.node = node.name;
  spec.labels = {{std::string(model::own::probe), std::string(sort_)},
                 {std::string(model::own::probe_for), std::string(owner)}};
  spec.containers.back().name = host::probe_verb;
  spec.tolerations = json::array{json::value(json::object{{"operator", "Exists"}})};
  // With these, neither kubectl drain nor an autoscaler takes it for a workload that keeps the node.
  spec.annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"] = "true";
  spec.owners.clear();
  spec.owners.push_back(json::object{
      {"apiVersion", "v1"}, {"kind", "Node"}, {"name", node.name}, {"uid", node.uid}, {"controller", true}});
  // A refused pod would hold up all other requests for the node. A refused dry run does not.
  const auto wait = runner_.dry_run(spec);
  if (!wait) missing_.push_back(std::move(spec));
  const bool is_refused = wait && wait->reason == model::WaitReason::PodRefused;
  return {.trouble = is_refused ? wait->cause : "", .is_overdue = is_refused};
}

bool Probes::has_pod_for(std::string_view owner) const {
  return std::ranges::any_of(pods_, [&](const model::Pod* pod) { return owner_of(pod->labels) == owner; });
}

void Probes::tidy_up(bool may_start) {
  // A question can come again, and its old answer must be gone by then.
  planner::Names untidy;
  for (const auto* pod : pods_) {
    if (wanted_.contains(pod->name)) continue;
    pass_.actions.emplace_back(planner::DeletePod{*pod, 0});
    untidy.emplace(owner_of(pod->labels));
  }
  for (const auto& spec : missing_) {
    if (may_start && !untidy.contains(owner_of(spec.labels))) runner_.start(spec, false);
  }
}

}  // namespace refit::steps
