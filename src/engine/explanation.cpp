#include "engine/explanation.hpp"

#include "model/sparse.hpp"
#include "planner/steps/step.hpp"

namespace refit::engine {
namespace {

// A drain looks unhindered to anyone who has not tried to evict.
bool operator_knows_better(gate::Reason seen, gate::Reason recorded) {
  using enum gate::Reason;
  return (seen == PodsTerminating || seen == DrainOverdue) &&
         (recorded == PodDisruptionBudget || recorded == EvictionRefused || recorded == DrainOverdue ||
          recorded == PodKeepsReturning);
}

}  // namespace

bool Finding::needs_person() const {
  static constexpr auto intended =
      model::spelled("ProtectedPods", "Reserved", "AwaitingJobs", "Paused", "PolicyPaused", "Ignored");
  return outlook >= Outlook::Blocked && std::ranges::count(intended, reason) == 0;
}

json::object Finding::to_json() const {
  json::object object{{"kind", work.kind}, {"name", work.name}, {"state", model::name_of(outlook)}};
  model::put(object, "reason", json::string(reason));
  model::put(object, "cause", json::string(cause));
  model::put(object, "remedy", json::string(remedy));
  if (since) object["since"] = format_time(*since);
  if (until) object["until"] = format_time(*until);
  return object;
}

model::Gauge work_gauge(const std::vector<Explanation>& explanations) {
  model::Gauge gauge{"refit_work_nodes",
                     "Nodes of each piece of work, by state and reason, as kubectl refit why gives them."};
  for (const auto& work : explanations) {
    std::map<std::pair<Outlook, std::string_view>, std::int64_t> counts{
        {{Outlook::Done, ""}, work.more_done}};
    for (const auto& each : work.findings)
      ++counts[{each.outlook, each.outlook == Outlook::Done ? "" : std::string_view(each.reason)}];
    for (const auto& [key, count] : counts) {
      gauge.samples.push_back({{{"kind", work.id.kind},
                                {"name", work.id.name},
                                {"reason", std::string(key.second)},
                                {"state", std::string(model::name_of(key.first))}},
                               count});
    }
  }
  return gauge;
}

std::string unmatched_in(const planner::Cluster& cluster, const model::Selector& selector) {
  for (const auto& [name, node] : cluster.nodes) {
    if (selector.matches(node->labels)) return {};
  }
  return model::matches_no_node(selector);
}

Finding refused_write(std::string message) {
  return {Outlook::Blocked, std::string(write_refused_reason), std::move(message),
          std::string(remedy_for_start_failure(write_refused_reason))};
}

bool is_start_failure(std::string_view reason) {
  const auto fault = model::parse_enum<steps::Fault>(reason);
  return reason == write_refused_reason || (fault && fault != steps::Fault::StepFailed);
}

std::string_view remedy_for_start_failure(std::string_view reason) {
  if (reason == write_refused_reason)
    return "Clear what the server names. The write is tried again by itself.";
  return reason == model::name_of(steps::Fault::ImagePullFailed)
             ? "Correct the image or the pull secret. The pull is tried again by itself."
             : "Clear what keeps the pod from starting. It is tried again by itself.";
}

Outlook outlook_at_gate(gate::Reason reason) {
  using enum gate::Reason;
  switch (reason) {
    case NodeSilent:
    case NodeNotReady:
    case UnsupportedPlatform:
    case PolicyPaused:
    case TurnTaken:
    case UnreadableHold:
    case InvalidPolicy:
    case Reserved:
    case ProtectedPods: return Outlook::Blocked;
    case ReleaseCommandFailed: return Outlook::Failed;
    case CheckingPod:
    case VolumesInUse:
    case PullingImages:
    case PodsTerminating:
    case AwaitingReady:
    case AwaitingConditions:
    case AwaitingDaemonSets:
    case ReleaseCommands:
    case TaintRestored:
    case AwaitingWorkloads:
    case Soaking: return Outlook::Working;
    default: return model::is_trouble(reason) ? Outlook::Blocked : Outlook::Waiting;
  }
}

std::optional<gate::Wait> recorded_wait(const model::Hold& hold) {
  auto wait = hold.waiting;
  if (wait && hold.in<model::Soaking>() != nullptr) wait->until = hold.soak_until;
  if (wait && hold.retry_at()) wait->until = hold.retry_at();
  return wait;
}

Finding finding_at_gate(const gate::Wait& wait, const model::Node& node) {
  const auto hold = model::Hold::readable(node.annotations);
  const auto recorded = hold ? recorded_wait(*hold) : std::nullopt;
  const auto& [reason, cause, until] =
      recorded && operator_knows_better(wait.reason, recorded->reason) ? *recorded : wait;
  Finding finding{outlook_at_gate(reason), std::string(model::name_of(reason)), cause,
                  std::string(model::remedy(reason)), until};
  if (!recorded || recorded->reason != reason) return finding;
  finding.since = hold->finished().value_or(hold->since);
  // The node may have waited long for something else before its drain began.
  for (const auto& holder : hold->holders) {
    if (reason == gate::Reason::PodDisruptionBudget && holder.evicting_since)
      finding.since = holder.evicting_since;
  }
  return finding;
}

}  // namespace refit::engine
