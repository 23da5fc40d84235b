#include "cli/insight/affair.hpp"
#include "planner/daemonsets/picks.hpp"
#include "planner/daemonsets/readiness.hpp"

namespace refit::cli {
namespace {

Outlook outlook_of(const daemonsets::Note& note) {
  if (note.is_failure()) return Outlook::Failed;
  if (note.is_exclusion()) return Outlook::Skipped;
  if (note.is_progress()) return Outlook::Working;
  const bool has_no_end =
      std::get<daemonsets::Reason>(note.reason) == daemonsets::Reason::AwaitingJobs && !note.until;
  return note.needs_admin() || has_no_end ? Outlook::Blocked : Outlook::Waiting;
}

Affair affair_of_upgrade(const daemonsets::Note& note, const std::string& rollout, const model::Node& node) {
  if (const auto* reason = std::get_if<gate::Reason>(&note.reason))
    return affair_at_gate({*reason, note.cause, note.until}, node);
  return {outlook_of(note), note.word(), note.cause, note.remedy(rollout, node.name), note.until};
}

Undertaking survey_daemon_set_rollout(const gate::ReconcileInput& input, const daemonsets::Rollout& rollout,
                                      const Scope& scope) {
  const auto& object = *rollout.object;
  const JsonView told = model::find_condition(JsonView(object.status)["conditions"], "Ready");
  // A change to a DaemonSet does not show in the rollout's generation, so the stored condition can be behind.
  Undertaking whole{object.holder_id(),
                    told["status"].text() == "True" && daemonsets::readiness_of(rollout).status,
                    object.problem.empty() ? rollout.conflict : object.problem};
  whole.unmatched = unmatched_in(input.cluster, object.node_selector);
  const daemonsets::Picks picks(input, rollout);
  for (const auto& [name, report] : rollout.reports) {
    if (!scope.takes_node(name)) continue;
    const auto note = picks.explain(name, report);
    Affair affair = note ? affair_of_upgrade(*note, object.name, *input.cluster.nodes.get(name)) : Affair();
    for (const JsonView each : JsonView(object.status)["troubledNodes"].array()) {
      if (each["name"].text() == name && each["reason"].text() == packages::write_refused_reason &&
          affair.outlook < Outlook::Blocked)
        affair = refused_write(each["message"].string());
    }
    affair.work = whole.id;
    affair.node = name;
    if (!affair.since) affair.since = report.since;
    whole.affairs.push_back(std::move(affair));
  }
  return whole;
}

}  // namespace

std::vector<Undertaking> survey_daemon_set_rollouts(const engine::Fleet& fleet, Instant now,
                                                    const Scope& scope) {
  const planner::ByName<gate::Wait> no_misfits;
  const gate::ReconcileInput input{fleet.cluster, fleet.ledger, fleet.refusals, no_misfits, now};
  std::vector<Undertaking> all;
  for (const auto& [name, rollout] : fleet.daemon_rollouts) {
    if (scope.takes_object(name)) all.push_back(survey_daemon_set_rollout(input, rollout, scope));
  }
  return all;
}

}  // namespace refit::cli
