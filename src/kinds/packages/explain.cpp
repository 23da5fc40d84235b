#include <algorithm>

#include "base/text.hpp"
#include "kinds/packages/batches.hpp"
#include "kinds/packages/rollout_plan.hpp"
#include "planner/gate/losses.hpp"
#include "planner/gate/room.hpp"

namespace refit::packages {
namespace {

using engine::Finding;
using engine::Outlook;

class SkyhookExplainer {
 public:
  SkyhookExplainer(const gate::ReconcileInput& input, const Rollouts& all, const Rollout& rollout)
      : input_(input),
        all_(all),
        rollout_(rollout),
        skyhook_(*rollout.skyhook),
        rules_(input.cluster, input.ledger, input.now) {
    if (rollout.usable() && !rollout.cleaning)
      decision_ = decide_batches(input, all, rollout, skyhook_.status.batches, !skyhook_.paused());
  }

  // Whether explain() would have nothing to say, whatever the node's object holds.
  [[nodiscard]] bool is_plainly_done(const NodeReport& report) const {
    return report.done() && !report.wait && !report.standing.held && !config_pending_ &&
           skyhook_.problem.empty();
  }

  [[nodiscard]] Finding explain(const model::Node& node, const NodeReport& report) const {
    const auto amended = with_recorded_fault(node, report);
    Finding finding = judge(node, amended ? *amended : report);
    if (!finding.over() && finding.outlook < Outlook::Blocked)
      finding = refusal_on(node, finding).value_or(finding);
    finding.work = skyhook_.holder_id();
    finding.node = node.name;
    if (!finding.since && !finding.over()) finding.since = since(node.name);
    return finding;
  }

 private:
  // With other settings than the operator's, such as another agent image, the planner takes a failing pod for
  // an outdated one and sees nothing wrong. The node's record has what the operator saw.
  [[nodiscard]] std::optional<NodeReport> with_recorded_fault(const model::Node& node,
                                                              const NodeReport& found) const {
    if (found.done() || is_fault(found.trouble_reason)) return std::nullopt;
    auto record = PackageRecord::of(node.annotations, skyhook_.name);
    if (!is_fault(record.reason)) return std::nullopt;
    auto report = found;
    report.trouble_reason = std::move(record.reason);
    report.trouble = std::move(record.message);
    const auto label = model::value_of(node.labels, skyhook_.api->node_status(skyhook_.name));
    report.outcome = label == model::name_of(model::Status::Erroring) ? Outcome::Failing : Outcome::Open;
    return report;
  }

  [[nodiscard]] std::optional<Finding> refusal_on(const model::Node& node, const Finding& otherwise) const {
    const JsonView conditions = skyhook_.status["conditions"];
    const auto refused = model::find_condition(conditions, engine::write_refused_reason)["message"].text();
    const auto causes = causes_by_node(refused);
    if (const auto own = causes.find(node.name); own != causes.end())
      return engine::refused_write(own->second);
    // If the refused write was to start a stage, it is told as that stage's failure, which the node lacks.
    if (const JsonView failed = model::find_condition(conditions, "PackageFailed");
        failed["reason"].text() == model::name_of(steps::Fault::PodCannotStart)) {
      const auto unstarted = causes_by_node(failed["message"].text());
      if (const auto own = unstarted.find(node.name); own != unstarted.end())
        return engine::refused_write(own->second);
    }
    // The write may have been the Skyhook's own, or the list of nodes may be cut short.
    const bool may_be_meant = !refused.empty() && (causes.empty() || refused.contains(" more"));
    if (!may_be_meant || otherwise.outlook != Outlook::Working) return std::nullopt;
    return engine::refused_write(std::string(refused));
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

  [[nodiscard]] Finding judge(const model::Node& node, const NodeReport& report) const {
    if (!skyhook_.problem.empty())
      return {Outlook::Blocked, "InvalidSpec", skyhook_.problem, "Correct the Skyhook."};
    if (rollout_.cleaning) return {Outlook::Done, "Leaving", "the Skyhook is being deleted"};
    if (report.done()) return after_last_step(node, report);
    if (auto stopped = stopped_by_admin(node, report)) return *stopped;
    if (const auto fault = model::parse_enum<steps::Fault>(report.trouble_reason))
      return failure(*fault, node, report);
    if (rollout_.stopped(report.compartment)) return unpicked(node, report);
    if (report.wait && !is_interrupted(node, report)) {
      Finding finding = engine::finding_at_gate(*report.wait, node);
      if (report.wait->reason == gate::Reason::DrainTimeout) finding.outlook = Outlook::Failed;
      return finding;
    }
    if (!report.behind.empty()) {
      return {Outlook::Waiting, "BehindSkyhook",
              all_.at(report.behind).skyhook->holder_id().text() + " goes first",
              fmt::format("Let it finish, or set it aside: kubectl refit disable {}", report.behind)};
    }
    if (!report.wait && !report.trouble.empty()) return obstruction(report);
    if (!report.holder() && !skyhook_.status.batches.members.contains(node.name))
      return unpicked(node, report);
    return at_work(node, report);
  }

  [[nodiscard]] Finding after_last_step(const model::Node& node, const NodeReport& report) const {
    if (report.wait) return engine::finding_at_gate(*report.wait, node);
    if (node.annotations.contains(skyhook_.api->cordon(skyhook_.name))) {
      return {Outlook::Working, "Releasing",
              "the work is done, and the operator has yet to release the node"};
    }
    if (!config_pending_ || skyhook_.disabled()) return {};
    return stopped_by_admin(node, report)
        .value_or(Finding{Outlook::Waiting, "ConfigPending", "a changed configMap has yet to take effect",
                          "Wait for the nodes that run the old one to finish."});
  }

  [[nodiscard]] std::optional<Finding> stopped_by_admin(const model::Node& node,
                                                        const NodeReport& report) const {
    const auto& name = skyhook_.name;
    if (skyhook_.paused()) {
      return Finding{Outlook::Blocked, "Paused", "the Skyhook is paused",
                     "Run: kubectl refit resume " + name};
    }
    if (skyhook_.disabled()) {
      return Finding{report.holder() ? Outlook::Blocked : Outlook::Skipped, "Disabled",
                     "the Skyhook is disabled", "Run: kubectl refit enable " + name};
    }
    if (!rollout_.policy_problem.empty()) {
      return Finding{Outlook::Blocked, "DeploymentPolicyNotFound", rollout_.policy_problem,
                     "Create or correct the policy, or name another in spec.deploymentPolicy."};
    }
    if (report.malformed) {
      return Finding{
          Outlook::Blocked, "NodeStateMalformed",
          fmt::format("the annotation {} cannot be read: {}", skyhook_.api->node_state(name), report.trouble),
          fmt::format("Repair it, or run: kubectl refit node reset {} --skyhook {}", node.name, name)};
    }
    if (!report.ignored) return std::nullopt;
    return Finding{Outlook::Blocked, "Ignored",
                   fmt::format("the node has the label {}=true", model::ignore_label_in(node.labels)),
                   "Run: kubectl refit node unignore " + node.name};
  }

  [[nodiscard]] Finding failure(steps::Fault fault, const model::Node& node, const NodeReport& report) const {
    std::string remedy(engine::remedy_for_start_failure(report.trouble_reason));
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

  [[nodiscard]] static Finding obstruction(const NodeReport& report) {
    if (report.untolerated) {
      return {Outlook::Blocked, "TaintNotTolerated", report.trouble,
              "Remove the taint, or add it to the Skyhook's additionalTolerations."};
    }
    if (report.eligibility == Eligibility::Sidelined) {
      return {Outlook::Blocked, "DependencyUninstalled", report.trouble,
              "Install that package again, or take it out of dependsOn."};
    }
    return {Outlook::Working, "AwaitingPod", report.trouble, "Wait for that pod to end, or delete it."};
  }

  [[nodiscard]] const NodeState& entries_on(const model::Node& node) const {
    static const NodeState none;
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
             const Entry& entry = item.second;
             return model::is_interrupt(entry.stage) ||
                    (entry.stage == model::Stage::PostInterrupt && entry.unfinished());
           });
  }

  [[nodiscard]] Finding at_work(const model::Node& node, const NodeReport& report) const {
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
    if (const auto refused = decision_.refused.find(node); refused != decision_.refused.end())
      return refused->second;
    for (const gate::WaitingNodes& queue : decision_.queues) {
      if (std::ranges::count(queue.first_nodes, node) > 0) return queue.wait;
    }
    if (!report.needs_hold) return std::nullopt;
    if (auto wait = gate::irreplaceable_pod(input_.cluster, input_.ledger, *input_.cluster.nodes.get(node),
                                            {.options = skyhook_.spec.drain}))
      return wait;
    if (const auto& wait = wait_of(report.lane()); wait || held_by_skyhook(report.standing)) return wait;
    // One decision checks the fit of only so many nodes, and names fewer.
    const bool unchecked = (decision_.cut_short || !decision_.undrainable.empty()) &&
                           gate::fit_check_of(input_.ledger, report.standing) == model::FitCheck::Require;
    if (!unchecked) return std::nullopt;
    return gate::lack_of_room(input_.cluster, input_.ledger, *input_.cluster.nodes.get(node), {});
  }

  [[nodiscard]] const std::optional<gate::Wait>& wait_of(const gate::Lane& lane) const {
    const auto [known, is_new] = lane_waits_.try_emplace(lane);
    auto& wait = known->second;
    if (is_new) wait = rules_.ask(lane.standing);
    if (is_new && !wait && !held_by_skyhook(lane.standing))
      wait = rollout_.budget_wait(input_.ledger, lane.compartment, lane.standing, 0);
    return wait;
  }

  [[nodiscard]] Finding unpicked(const model::Node& node, const NodeReport& report) const {
    if (const auto halt = decision_.halts.find(report.compartment); halt != decision_.halts.end()) {
      return {rollout_.stopped(report.compartment) ? Outlook::Failed : Outlook::Waiting, "BatchesHalted",
              halt->second,
              "Mend the nodes that have failed, or set them aside with kubectl refit node ignore."};
    }
    if (decision_.batches.members.contains(node.name)) {
      return {Outlook::Working, "Starting", "it is next, and the operator has yet to pick it"};
    }
    if (const auto wait = wait_in_line(node.name, report)) return engine::finding_at_gate(*wait, node);
    const bool slides = !rollout_.compartments.strategy(report.compartment);
    return {
        Outlook::Waiting, "AwaitingBatch",
        fmt::format("{} ({})", slides ? "other nodes go first" : "the present batch goes first",
                    batch_of(report.compartment)),
        fmt::format("Wait for {} to finish, or raise the Skyhook's budget.", slides ? "them" : "that batch")};
  }

  [[nodiscard]] const std::string& batch_of(std::size_t compartment) const {
    const auto [batch, is_new] = batches_.try_emplace(compartment);
    if (!is_new) return batch->second;
    std::vector<std::string> names;
    for (const auto& member : decision_.batches.members) {
      if (rollout_.compartments.of(member.first) == compartment) names.push_back(member.first);
    }
    return batch->second = some_of(names, 5);
  }

  // From the node's pick, or else from when the Skyhook came to have work.
  [[nodiscard]] Instant since(const std::string& node) const {
    const auto& members = skyhook_.status.batches.members;
    if (const auto member = members.find(node); member != members.end()) return member->second.time;
    const JsonView ready = model::find_condition(skyhook_.status["conditions"], "Ready");
    return parse_time(ready["lastTransitionTime"].text()).value_or(skyhook_.created);
  }

  const gate::ReconcileInput& input_;
  const Rollouts& all_;
  const Rollout& rollout_;
  const Skyhook& skyhook_;
  gate::FleetRules rules_;
  BatchDecision decision_;
  bool config_pending_ = rollout_.config_pending();
  mutable std::map<gate::Lane, std::optional<gate::Wait>> lane_waits_;
  mutable std::map<std::size_t, std::string> batches_;  // Their names, by compartment.
};

}  // namespace

engine::Explanation explain(const gate::ReconcileInput& input, const Rollouts& all, const Rollout& rollout,
                            const engine::Scope& scope) {
  const Skyhook& skyhook = *rollout.skyhook;
  const bool complete = skyhook.status["status"].text() == model::name_of(model::Status::Complete) &&
                        skyhook.status["observedGeneration"].integer() == skyhook.generation;
  engine::Explanation whole{skyhook.holder_id(),
                            complete,
                            skyhook.problem,
                            {},
                            engine::unmatched_in(input.cluster, skyhook.spec.node_selector)};
  const SkyhookExplainer explainer(input, all, rollout);
  for (const auto& [name, row] : rollout.reports.rows()) {
    if (!scope.takes_node(name)) continue;
    if (scope.only_counts && explainer.is_plainly_done(row.report)) {
      ++whole.more_done;
    } else {
      whole.findings.push_back(explainer.explain(*input.cluster.nodes.get(name), row.report));
    }
  }
  return whole;
}

}  // namespace refit::packages
