
#include "kinds/daemonsets/readiness.hpp"
#include "kinds/daemonsets/rollout_plan.hpp"

namespace refit::daemonsets {
namespace {

using engine::Finding;
using engine::Outlook;

Outlook outlook_of(const Note& note) {
  if (note.is_failure()) return Outlook::Failed;
  if (note.is_exclusion()) return Outlook::Skipped;
  if (note.is_progress()) return Outlook::Working;
  const bool has_no_end = std::get<Reason>(note.reason) == Reason::AwaitingJobs && !note.until;
  return note.needs_admin() || has_no_end ? Outlook::Blocked : Outlook::Waiting;
}

Finding finding_of_upgrade(const Note& note, const std::string& rollout, const model::Node& node) {
  if (const auto* reason = std::get_if<gate::Reason>(&note.reason))
    return engine::finding_at_gate({*reason, note.cause, note.until}, node);
  return {outlook_of(note), note.word(), note.cause, note.remedy(rollout, node.name), note.until};
}

}  // namespace

engine::Explanation explain(const gate::ReconcileInput& input, const Rollout& rollout,
                            const engine::Scope& scope) {
  const auto& object = *rollout.object;
  const JsonView told = model::find_condition(JsonView(object.status)["conditions"], "Ready");
  // A change to a DaemonSet does not show in the rollout's generation, so the stored condition can be behind.
  engine::Explanation whole{object.holder_id(),
                            told["status"].text() == "True" && readiness_of(rollout).status,
                            object.problem.empty() ? rollout.conflict : object.problem};
  whole.unmatched = engine::unmatched_in(input.cluster, object.node_selector);
  const Picks picks(input, rollout);
  for (const auto& [name, report] : rollout.reports) {
    if (!scope.takes_node(name)) continue;
    const auto note = picks.explain(name, report);
    Finding finding =
        note ? finding_of_upgrade(*note, object.name, *input.cluster.nodes.get(name)) : Finding();
    for (const JsonView each : JsonView(object.status)["troubledNodes"].array()) {
      if (each["name"].text() == name && each["reason"].text() == engine::write_refused_reason &&
          finding.outlook < Outlook::Blocked)
        finding = engine::refused_write(each["message"].string());
    }
    finding.work = whole.id;
    finding.node = name;
    if (!finding.since) finding.since = report.since;
    whole.findings.push_back(std::move(finding));
  }
  return whole;
}

}  // namespace refit::daemonsets
