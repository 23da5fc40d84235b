#include "cli/insight/affair.hpp"

#include <algorithm>
#include <ranges>

#include "model/sparse.hpp"
#include "planner/steps/step.hpp"

namespace refit::cli {
namespace {

// A drain looks unhindered to anyone who has not tried to evict.
bool operator_knows_better(gate::Reason seen, gate::Reason recorded) {
  using enum gate::Reason;
  return (seen == PodsTerminating || seen == DrainOverdue) &&
         (recorded == PodDisruptionBudget || recorded == EvictionRefused || recorded == DrainOverdue ||
          recorded == PodKeepsReturning);
}

}  // namespace

json::object Affair::to_json() const {
  json::object object{{"kind", work.kind}, {"name", work.name}, {"state", model::name_of(outlook)}};
  model::put(object, "reason", json::string(reason));
  model::put(object, "cause", json::string(cause));
  model::put(object, "remedy", json::string(remedy));
  if (since) object["since"] = format_time(*since);
  if (until) object["until"] = format_time(*until);
  return object;
}

std::span<const WorkKind> work_kinds() {
  static constexpr std::array kinds{
      WorkKind{model::skyhook_api.kind, model::skyhook_api.plural, survey_skyhooks},
      WorkKind{model::nodewright_api.kind, model::nodewright_api.plural, survey_skyhooks},
      WorkKind{model::NodeHold::kind, model::NodeHold::plural, survey_node_holds},
      WorkKind{model::Operation::kind, model::Operation::plural, survey_operations},
      WorkKind{model::DaemonSetRollout::kind, model::DaemonSetRollout::plural, survey_daemon_set_rollouts}};
  return kinds;
}

Survey survey_all(const engine::Fleet& fleet, Instant now, const Scope& scope) {
  Survey all;
  for (const WorkKind& kind : work_kinds().subspan(1)) {  // The first two share a survey.
    for (Undertaking& each : kind.survey(fleet, now, scope)) {
      std::ranges::move(each.affairs, std::back_inserter(all.affairs));
      if (!each.unmatched.empty())
        all.unmatched.push_back(fmt::format("{}: {}", each.id.text(), each.unmatched));
    }
  }
  return all;
}

std::string unmatched_in(const planner::Cluster& cluster, const model::Selector& selector) {
  for (const auto& [name, node] : cluster.nodes) {
    if (selector.matches(node->labels)) return {};
  }
  return model::matches_no_node(selector);
}

Affair refused_write(std::string message) {
  return {Outlook::Blocked, std::string(packages::write_refused_reason), std::move(message),
          std::string(remedy_for_start_failure(packages::write_refused_reason))};
}

bool is_start_failure(std::string_view reason) {
  const auto fault = model::parse_enum<steps::Fault>(reason);
  return reason == packages::write_refused_reason || (fault && fault != steps::Fault::StepFailed);
}

std::string_view remedy_for_start_failure(std::string_view reason) {
  if (reason == packages::write_refused_reason)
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
    case ProtectedPods: return Outlook::Blocked;
    case CheckingPod:
    case VolumesInUse:
    case PullingImages:
    case PodsTerminating:
    case AwaitingReady:
    case AwaitingDaemonSets:
    case AwaitingWorkloads:
    case Soaking: return Outlook::Working;
    default: return model::is_trouble(reason) ? Outlook::Blocked : Outlook::Waiting;
  }
}

std::optional<gate::Wait> recorded_wait(const model::Hold& hold) {
  auto wait = hold.waiting;
  if (wait && hold.in<model::Soaking>() != nullptr) wait->until = hold.soak_until;
  if (const auto* given_up = hold.in<model::GivenUp>(); wait && given_up != nullptr)
    wait->until = given_up->retry_at;
  return wait;
}

Affair affair_at_gate(const gate::Wait& wait, const model::Node& node) {
  const auto hold = model::Hold::readable(node.annotations);
  const auto recorded = hold ? recorded_wait(*hold) : std::nullopt;
  const auto& [reason, cause, until] =
      recorded && operator_knows_better(wait.reason, recorded->reason) ? *recorded : wait;
  Affair affair{outlook_at_gate(reason), std::string(model::name_of(reason)), cause,
                std::string(model::remedy(reason)), until};
  if (recorded && recorded->reason == reason) affair.since = hold->finished().value_or(hold->since);
  return affair;
}

std::vector<std::string> AffairGroup::nodes() const {
  std::vector<std::string> names;
  names.reserve(affairs.size());
  for (const Affair* affair : affairs) names.push_back(affair->node);
  return names;
}

std::vector<std::string> AffairGroup::causes(std::size_t most) const {
  std::map<std::string_view, std::vector<std::string>> nodes_by_cause;
  for (const Affair* affair : affairs) nodes_by_cause[affair->cause].push_back(affair->node);
  if (nodes_by_cause.size() == 1) return {first().cause};
  std::vector<std::string> lines;
  for (const auto& [cause, names] : nodes_by_cause | std::views::take(most)) {
    lines.push_back(fmt::format("{}: {}", planner::some_of(names, 2), cause));
  }
  if (nodes_by_cause.size() > most)
    lines.push_back(fmt::format("and {} more like this", nodes_by_cause.size() - most));
  return lines;
}

std::vector<AffairGroup> group_affairs(const std::vector<Affair>& affairs) {
  std::map<std::tuple<int, model::HolderId, std::string>, AffairGroup> sorted;
  for (const Affair& each : affairs) {
    if (!each.over())
      sorted[{-static_cast<int>(each.outlook), each.work, each.reason}].affairs.push_back(&each);
  }
  std::vector<AffairGroup> groups;
  groups.reserve(sorted.size());
  for (auto& item : sorted) groups.push_back(std::move(item.second));
  return groups;
}

std::string_view zone_of(const StringMap& labels) {
  return model::value_of(labels, "topology.kubernetes.io/zone");
}

}  // namespace refit::cli
