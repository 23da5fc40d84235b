#include "planner/gate/protection.hpp"

#include <algorithm>

#include "planner/gate/losses.hpp"

namespace refit::gate {

std::optional<Instant> deadline_of(const Policies& policies, const model::Hold& hold) {
  std::optional<Instant> latest;
  for (const auto* policy : policies) {
    if (policy->on_timeout == model::OnTimeout::Evict && policy->problem.empty())
      latest = std::max(latest, std::optional(hold.closed_since() + *policy->drain_timeout));
  }
  return latest;
}

bool has_deadline(const Policies& policies) { return deadline_of(policies, {}).has_value(); }

bool is_protected(const model::Pod& pod, const model::DrainOptions& options, const Policies& policies,
                  bool past_deadline) {
  const auto selects = [&](const model::Selector& each) { return !each.empty() && each.matches(pod.labels); };
  return (!past_deadline && selects(options.protected_pods)) ||
         std::ranges::any_of(policies, [&](const auto* policy) {
           return selects(policy->wait_for_pods) && !(past_deadline && has_deadline({policy}));
         });
}

Pods awaited_pods(const planner::Cluster& cluster, const model::Node& node, const std::vector<Claim>& claims,
                  const Policies& policies) {
  return named_among(cluster.pods_on(node.name), [&](const model::Pod& pod) {
    return !pod.finished() && !cluster.is_step(pod) && std::ranges::any_of(claims, [&](const Claim& claim) {
      if (!claim.moves_pods) return false;
      if (is_protected(pod, claim.options, policies))
        return is_protected(pod, claim.options, policies, claim.is_overdue);
      return pod.runs_to_completion && !loss_of(cluster, pod, {&pod}, claim.options, policies).empty();
    });
  });
}

std::string job_of(const model::Pod& pod, const Policies& policies) {
  for (const auto* policy : policies) {
    for (const auto& key : policy->job_labels) {
      if (const auto name = model::value_of(pod.labels, key); !name.empty())
        return fmt::format("{}/{}", pod.ns, name);
    }
  }
  return pod.gang;
}

}  // namespace refit::gate
