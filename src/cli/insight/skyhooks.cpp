#include <algorithm>

#include "base/text.hpp"
#include "cli/insight/affair.hpp"
#include "planner/gate/losses.hpp"
#include "planner/gate/room.hpp"
#include "planner/packages/batches.hpp"
#include "planner/steps/step.hpp"

namespace refit::cli {
namespace {

using packages::NodeReport;

// Puts into words the reports of one Skyhook's nodes, and the decision that the operator would now make.
class SkyhookExplainer {
 public:
  SkyhookExplainer(const engine::Fleet& fleet, const packages::Rollout& rollout, Instant now)
      : fleet_(fleet),
        rollout_(rollout),
        skyhook_(*rollout.skyhook),
        admission_(fleet.cluster, fleet.ledger, now) {
    if (!rollout.usable() || rollout.cleaning) return;
    decision_ = packages::decide_batches(fleet.cluster, fleet.ledger, fleet.rollouts, rollout,
                                         skyhook_.status.batches, !skyhook_.paused(), now);
  }

  [[nodiscard]] Affair explain(const model::Node& node, const NodeReport& report) const {
    Affair affair = judge(node, with_recorded_fault(node, report));
    if (!affair.over() && affair.outlook < Outlook::Blocked)
      affair = refusal_on(node, affair).value_or(affair);
    affair.work = skyhook_.holder_id();
    affair.node = node.name;
    if (!affair.since && !affair.over()) affair.since = since(node.name);
    return affair;
  }

 private:
  // With other settings than the operator's, such as another agent image, the planner takes a failing pod for
  // an outdated one and sees nothing wrong. The node's record has what the operator saw.
  [[nodiscard]] NodeReport with_recorded_fault(const model::Node& node, NodeReport report) const {
    if (report.done() || model::parse_enum<steps::Fault>(report.trouble_reason)) return report;
    auto record = model::PackageRecord::of(node.annotations, skyhook_.name);
    if (!model::parse_enum<steps::Fault>(record.reason)) return report;
    report.trouble_reason = std::move(record.reason);
    report.trouble = std::move(record.message);
    const auto label = model::value_of(node.labels, skyhook_.api->node_status(skyhook_.name));
    report.outcome = label == model::name_of(model::Status::Erroring) ? packages::Outcome::Failing
                                                                      : packages::Outcome::Open;
    return report;
  }

  [[nodiscard]] std::optional<Affair> refusal_on(const model::Node& node, const Affair& otherwise) const {
    const JsonView conditions = skyhook_.status["conditions"];
    const auto refused = model::find_condition(conditions, packages::write_refused_reason)["message"].text();
    const auto causes = causes_by_node(refused);
    if (const auto own = causes.find(node.name); own != causes.end()) return refused_write(own->second);
    // If the refused write was to start a stage, it is told as that stage's failure, which the node lacks.
    if (const JsonView failed = model::find_condition(conditions, "PackageFailed");
        failed["reason"].text() == model::name_of(steps::Fault::PodCannotStart)) {
      const auto unstarted = causes_by_node(failed["message"].text());
      if (const auto own = unstarted.find(node.name); own != unstarted.end())
        return refused_write(own->second);
    }
    // The write may have been the Skyhook's own, or the list of nodes may be cut short.
    const bool may_be_meant = !refused.empty() && (causes.empty() || refused.contains(" more"));
    if (!may_be_meant || otherwise.outlook != Outlook::Working) return std::nullopt;
    return refused_write(std::string(refused));
  }

  // From a condition's lines, such as "a, b and 3 more: cause; c: cause".
  [[nodiscard]] StringMap causes_by_node(std::string_view message) const {
    StringMap causes;
    std::vector<std::string> names;
    for (const std::string_view line : split(message, ';')) {
      const auto colon = std::min(line.find(": "), line.size());
      std::vector<std::string> heading;
      for (const std::string_view part : split(line.substr(0, colon), ',')) {
        const auto name = trim(part.substr(0, part.find(" and ")));
        if (rollout_.reports.report(name) != nullptr) heading.emplace_back(name);
      }
      // A cause may hold a semicolon of its own.
      const std::string text = heading.empty() ? fmt::format(";{}", line)
                                               : std::string(line.substr(std::min(colon + 2, line.size())));
      if (!heading.empty()) names = std::move(heading);
      for (const std::string& name : names) causes[name] += text;
    }
    return causes;
  }

  [[nodiscard]] Affair judge(const model::Node& node, const NodeReport& report) const {
    if (!skyhook_.problem.empty())
      return {Outlook::Blocked, "InvalidSpec", skyhook_.problem, "Correct the Skyhook."};
    if (rollout_.cleaning) return {Outlook::Done, "Leaving", "the Skyhook is being deleted"};
    if (report.done()) return after_last_step(node, report);
    if (auto stopped = stopped_by_admin(node, report)) return *stopped;
    if (const auto fault = model::parse_enum<steps::Fault>(report.trouble_reason))
      return failure(*fault, node, report);
    if (rollout_.stopped(report.compartment)) return unpicked(node, report);
    if (report.wait && !is_interrupted(node, report)) {
      Affair affair = affair_at_gate(*report.wait, node);
      if (affair.reason == model::name_of(gate::Reason::DrainTimeout)) affair.outlook = Outlook::Failed;
      return affair;
    }
    if (!report.behind.empty()) {
      return {Outlook::Waiting, "BehindSkyhook",
              fleet_.rollouts.at(report.behind).skyhook->holder_id().text() + " goes first",
              fmt::format("Let it finish, or set it aside: kubectl refit disable {}", report.behind)};
    }
    if (!report.wait && !report.trouble.empty()) return obstruction(report);
    if (!report.holder() && !skyhook_.status.batches.members.contains(node.name))
      return unpicked(node, report);
    return at_work(node, report);
  }

  [[nodiscard]] Affair after_last_step(const model::Node& node, const NodeReport& report) const {
    if (report.wait) return affair_at_gate(*report.wait, node);
    if (node.annotations.contains(skyhook_.api->cordon(skyhook_.name))) {
      return {Outlook::Working, "Releasing",
              "the work is done, and the operator has yet to release the node"};
    }
    if (!rollout_.config_pending() || skyhook_.disabled()) return {};
    return stopped_by_admin(node, report)
        .value_or(Affair{Outlook::Waiting, "ConfigPending", "a changed configMap has yet to take effect",
                         "Wait for the nodes that run the old one to finish."});
  }

  [[nodiscard]] std::optional<Affair> stopped_by_admin(const model::Node& node,
                                                       const NodeReport& report) const {
    const auto& name = skyhook_.name;
    if (skyhook_.paused()) {
      return Affair{Outlook::Blocked, "Paused", "the Skyhook is paused", "Run: kubectl refit resume " + name};
    }
    if (skyhook_.disabled()) {
      return Affair{report.holder() ? Outlook::Blocked : Outlook::Skipped, "Disabled",
                    "the Skyhook is disabled", "Run: kubectl refit enable " + name};
    }
    if (!rollout_.policy_problem.empty()) {
      return Affair{Outlook::Blocked, "DeploymentPolicyNotFound", rollout_.policy_problem,
                    "Create or correct the policy, or name another in spec.deploymentPolicy."};
    }
    if (report.malformed) {
      return Affair{
          Outlook::Blocked, "NodeStateMalformed",
          fmt::format("the annotation {} cannot be read: {}", skyhook_.api->node_state(name), report.trouble),
          fmt::format("Repair it, or run: kubectl refit node reset {} --skyhook {}", node.name, name)};
    }
    if (!report.ignored) return std::nullopt;
    return Affair{Outlook::Blocked, "Ignored",
                  fmt::format("the node has the label {}=true", model::ignore_label_in(node.labels)),
                  "Run: kubectl refit node unignore " + node.name};
  }

  [[nodiscard]] Affair failure(steps::Fault fault, const model::Node& node, const NodeReport& report) const {
    std::string remedy(remedy_for_start_failure(report.trouble_reason));
    if (fault == steps::Fault::StepFailed && !report.failing.empty()) {
      const auto target =
          fmt::format("{} --skyhook {} --node {}", *report.failing.begin(), skyhook_.name, node.name);
      const auto retry = skyhook_.api->runs_jobs && report.failed()
                             ? ", then run: kubectl refit package rerun " + target
                             : "; the step is tried again by itself";
      remedy = fmt::format("Correct the package or the node{}. Its output: kubectl refit package logs {}",
                           retry, target);
    }
    return {report.failed() ? Outlook::Failed : Outlook::Blocked, report.trouble_reason, report.trouble,
            remedy};
  }

  [[nodiscard]] static Affair obstruction(const NodeReport& report) {
    if (report.untolerated) {
      return {Outlook::Blocked, "TaintNotTolerated", report.trouble,
              "Remove the taint, or add it to the Skyhook's additionalTolerations."};
    }
    if (report.eligibility == packages::Eligibility::Sidelined) {
      return {Outlook::Blocked, "DependencyUninstalled", report.trouble,
              "Install that package again, or take it out of dependsOn."};
    }
    return {Outlook::Working, "AwaitingPod", report.trouble, "Wait for that pod to end, or delete it."};
  }

  [[nodiscard]] const model::NodeState& entries_on(const model::Node& node) const {
    static const model::NodeState none;
    const auto* state = rollout_.reports.rows().at(node.name).state;
    return state != nullptr ? state->second.entries : none;
  }

  // As "driver:2.0 apply".
  [[nodiscard]] std::vector<std::string> stages_under_way(const model::Node& node) const {
    std::vector<std::string> stages;
    for (const auto& [key, entry] : entries_on(node)) {
      if (entry.unfinished())
        stages.push_back(fmt::format("{}:{} {}", entry.name, entry.version, model::name_of(entry.stage)));
    }
    return stages;
  }

  // A node that is down for the reboot it was given, or not yet Ready after it, is not in trouble.
  [[nodiscard]] bool is_interrupted(const model::Node& node, const NodeReport& report) const {
    const auto reason = report.wait->reason;
    return (reason == gate::Reason::NodeSilent || reason == gate::Reason::NodeNotReady) && report.holder() &&
           std::ranges::any_of(entries_on(node), [](const auto& item) {
             const model::Entry& entry = item.second;
             return model::is_interrupt(entry.stage) ||
                    (entry.stage == model::Stage::PostInterrupt && entry.unfinished());
           });
  }

  [[nodiscard]] Affair at_work(const model::Node& node, const NodeReport& report) const {
    if (report.wait) {
      return {Outlook::Working, "Interrupted", report.wait->cause + " since its interrupt",
              "Wait for the node to come back. If it does not, look at its console."};
    }
    const auto stages = stages_under_way(node);
    if (stages.empty()) return {Outlook::Working, "Running", "the operator has yet to start the next step"};
    return {Outlook::Working, "Running", "running " + join(stages, ", ")};
  }

  [[nodiscard]] std::optional<gate::Wait> wait_in_line(const std::string& node,
                                                       const NodeReport& report) const {
    for (const gate::Queue& queue : decision_.queues) {
      if (std::ranges::count(queue.first_nodes, node) > 0) return queue.wait;
    }
    if (!report.needs_hold) return std::nullopt;
    if (auto wait = gate::irreplaceable_pod(fleet_.cluster, fleet_.ledger, *fleet_.cluster.nodes.get(node),
                                            {.options = skyhook_.spec.drain}))
      return wait;
    if (auto wait = admission_.ask(report.standing)) return wait;
    if (packages::held_by_skyhook(report.standing)) return std::nullopt;
    if (auto wait = rollout_.budget_wait(fleet_.ledger, report.compartment, report.standing, 0)) return wait;
    // One decision checks the fit of only so many nodes, and names fewer.
    const bool unchecked = (decision_.cut_short || !decision_.misfits.empty()) &&
                           gate::fit_check_of(fleet_.ledger, report.standing) == model::FitCheck::Require;
    if (!unchecked) return std::nullopt;
    return gate::lack_of_room(fleet_.cluster, fleet_.ledger, *fleet_.cluster.nodes.get(node), {});
  }

  [[nodiscard]] Affair unpicked(const model::Node& node, const NodeReport& report) const {
    const auto compartment = fmt::format("Compartment {} ", rollout_.compartments.name(report.compartment));
    for (const std::string& halt : decision_.halts) {
      if (rollout_.policy && !halt.starts_with(compartment)) continue;
      return {rollout_.stopped(report.compartment) ? Outlook::Failed : Outlook::Waiting, "BatchesHalted",
              halt, "Mend the nodes that have failed, or set them aside with kubectl refit node ignore."};
    }
    if (decision_.batches.members.contains(node.name)) {
      return {Outlook::Working, "Starting", "it is next, and the operator has yet to pick it"};
    }
    if (const auto wait = wait_in_line(node.name, report)) return affair_at_gate(*wait, node);
    return {Outlook::Waiting, "AwaitingBatch",
            fmt::format("the present batch goes first ({})", batch_of(report.compartment)),
            "Wait for that batch to finish, or raise the Skyhook's budget."};
  }

  [[nodiscard]] const std::string& batch_of(std::size_t compartment) const {
    const auto [batch, is_new] = batches_.try_emplace(compartment);
    if (!is_new) return batch->second;
    std::vector<std::string> names;
    for (const auto& member : decision_.batches.members) {
      if (rollout_.compartments.of(member.first) == compartment) names.push_back(member.first);
    }
    return batch->second = planner::some_of(names, 5);
  }

  // From the node's pick, or else from when the Skyhook came to have work.
  [[nodiscard]] Instant since(const std::string& node) const {
    const auto& members = skyhook_.status.batches.members;
    if (const auto member = members.find(node); member != members.end()) return member->second.time;
    const JsonView ready = model::find_condition(skyhook_.status["conditions"], "Ready");
    return parse_time(ready["lastTransitionTime"].text()).value_or(skyhook_.created);
  }

  const engine::Fleet& fleet_;
  const packages::Rollout& rollout_;
  const model::Skyhook& skyhook_;
  gate::Admission admission_;
  packages::BatchDecision decision_;
  mutable std::map<std::size_t, std::string> batches_;  // Their names, by compartment.
};

}  // namespace

std::vector<Undertaking> survey_skyhooks(const engine::Fleet& fleet, Instant now, const Scope& scope) {
  std::vector<Undertaking> all;
  for (const packages::Rollout* rollout : fleet.rollouts.in_order()) {
    const model::Skyhook& skyhook = *rollout->skyhook;
    if (!scope.takes_object(skyhook.name)) continue;
    Undertaking& undertaking = all.emplace_back(skyhook.holder_id(), false, skyhook.problem);
    undertaking.complete = skyhook.status["status"].text() == model::name_of(model::Status::Complete) &&
                           skyhook.status["observedGeneration"].integer() == skyhook.generation;
    undertaking.unmatched = unmatched_in(fleet.cluster, skyhook.spec.node_selector);
    const SkyhookExplainer explainer(fleet, *rollout, now);
    for (const auto& [name, row] : rollout->reports.rows()) {
      if (!scope.takes_node(name)) continue;
      undertaking.affairs.push_back(explainer.explain(*fleet.cluster.nodes.get(name), row.report));
    }
  }
  return all;
}

}  // namespace refit::cli
