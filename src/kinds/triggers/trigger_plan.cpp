#include "kinds/triggers/trigger_plan.hpp"

#include "base/text.hpp"

namespace refit::triggers {
namespace {

using engine::Finding;
using engine::Outlook;

gate::Choice choose(const gate::ReconcileInput& input, const Watch& watch) {
  constexpr std::int64_t most_picks_at_once = 64;
  gate::Choice choice;
  gate::Offers offers;
  bool under_default = false;
  for (const auto& [name, report] : watch.reports) {
    if (!report.is_candidate || watch.held.contains(name) || input.refusal(*input.cluster.nodes.get(name)))
      continue;
    // An earlier pick stands, so that nodes which go together stay so.
    offers.emplace_back(name, watch.picked.contains(name) ? 0 : 1);
    under_default = under_default || input.ledger.standing(name).under_default();
  }
  if (offers.empty() || watch.trigger->deleting) return choice;
  const auto room = watch.room(under_default);
  gate::Limits limits{.room = room, .most = room + std::ssize(watch.held), .at_once = most_picks_at_once};
  limits.under_way.assign(watch.held.begin(), watch.held.end());
  limits.lags = [&](const std::string& node) {
    const auto report = watch.reports.find(node);
    return report != watch.reports.end() && report->second.is_candidate && !offers.contains(node) &&
           !watch.held.contains(node);
  };
  const bool drains = watch.trigger->attempts.front().mode == model::HoldMode::Drain;
  gate::Picker(input, drains ? std::optional(gate::Removal{}) : std::nullopt, choice)
      .pick(offers, std::move(limits));
  return choice;
}

// A candidate knows only that it has not been picked.
Finding finding_on(const gate::ReconcileInput& input, const Watch& watch, const gate::Choice& choice,
                   const std::string& name) {
  const auto& report = watch.reports.at(name);
  if (!report.is_candidate || watch.held.contains(name) || std::ranges::count(choice.picked, name) > 0)
    return report.finding;
  const auto& node = *input.cluster.nodes.get(name);
  const auto wait = gate::reason_passed_over(input, choice, node);
  auto finding = wait ? engine::finding_at_gate(*wait, node)
                      : Finding{Outlook::Waiting, "AwaitingSlot", "other nodes go first",
                                "Wait, or raise the Trigger's spec.maxParallel."};
  finding.since = report.finding.since;
  return finding;
}

json::object status_of(const gate::ReconcileInput& input, const Watch& watch, const gate::Choice& choice) {
  const auto& trigger = *watch.trigger;
  model::Condition ready{"Ready", true, "Watching",
                         fmt::format("It has nothing to do on its {} nodes", watch.selected.size())};
  if (watch.selected.empty())
    ready.message = "It has nothing to do: " + model::matches_no_node(trigger.node_selector);
  std::vector<Finding> open;
  for (const auto& [name, report] : watch.reports) {
    if (report.finding.over()) continue;
    open.push_back(finding_on(input, watch, choice, name));
    open.back().node = name;
  }
  std::ranges::stable_sort(open, std::greater(), &Finding::outlook);
  const auto lines = [&](std::string_view reason) {
    std::vector<std::string> all;
    for (const auto& each : open) {
      if (reason.empty() || each.reason == reason)
        all.push_back(fmt::format("node {}: {}", each.node, each.cause));
    }
    return all;
  };
  if (!open.empty()) ready = {"Ready", false, open.front().reason, some_lines(lines({}))};
  if (!trigger.problem.empty()) ready = {"Ready", false, "InvalidSpec", trigger.problem};
  std::vector conditions{ready};
  if (auto breaker = watch.breaker(); !breaker.empty())
    conditions.push_back({std::string(breaker_reason), true, "TooManyNodes", std::move(breaker)});
  for (const auto reason : {needs_person_reason, probe_reason, engine::write_refused_reason}) {
    if (auto found = lines(reason); !found.empty())
      conditions.push_back({std::string(reason), true, std::string(reason), some_lines(std::move(found))});
  }
  json::object status{
      {"observedGeneration", trigger.generation},
      {"selected", watch.selected.size()},
      {"affected", watch.affected.size()},
      {"held", watch.held.size()},
      {"needPerson", lines(needs_person_reason).size()},
      {"conditions", model::conditions_to_json(conditions, JsonView(trigger.status)["conditions"],
                                               trigger.generation, input.now)}};
  if (watch.breaker_closed != Instant()) status["breakerClosed"] = format_time(watch.breaker_closed);
  return status;
}

}  // namespace

engine::ObjectPlan plan_trigger(const gate::ReconcileInput& input, const Watch& watch) {
  const auto& trigger = *watch.trigger;
  engine::ObjectPlan plan;
  if (trigger.deleting ? trigger.has_finalizer() && watch.residue.empty() : !trigger.has_finalizer()) {
    planner::PatchObject change{Trigger::plural, trigger};
    planner::set_finalizer(change.patch, trigger.finalizers, Trigger::finalizer, !trigger.deleting);
    plan.actions.emplace_back(std::move(change));
    return plan;
  }
  plan.choice = choose(input, watch);
  plan.rest = Duration(watch.reports.size() / 20);  // A pass walks the reports.
  if (input.now < input.status_due) {
    plan.wake_at = input.status_due;
    return plan;
  }
  plan.set_status(trigger, status_of(input, watch, plan.choice), input.now + 1s);
  if (const auto breaker = watch.breaker();
      plan.status && !breaker.empty() &&
      !model::find_condition(JsonView(trigger.status)["conditions"], breaker_reason))
    plan.status->events.push_back({trigger.holder_id(), true, std::string(breaker_reason), breaker});
  return plan;
}

engine::Explanation explain(const gate::ReconcileInput& input, const Watch& watch,
                            const engine::Scope& scope) {
  const auto& trigger = *watch.trigger;
  const JsonView status(trigger.status);
  const auto told = [&](std::string_view type) { return model::find_condition(status["conditions"], type); };
  engine::Explanation whole{trigger.holder_id(),
                            told("Ready")["status"].text() == "True" &&
                                status["observedGeneration"].integer() == trigger.generation,
                            trigger.problem};
  if (trigger.problem.empty()) whole.unmatched = engine::unmatched_in(input.cluster, trigger.node_selector);
  const auto choice = choose(input, watch);
  const auto add = [&](const std::string& node, Finding finding) {
    // Only the operator hears the server refuse a pod or a write.
    for (const auto reason : {probe_reason, engine::write_refused_reason}) {
      const auto message = told(reason)["message"].string();
      if (finding.outlook > Outlook::Working || !message.contains(fmt::format("node {}:", node))) continue;
      finding = engine::refused_write(message);
      finding.reason = reason;
    }
    finding.work = whole.id;
    finding.node = node;
    whole.findings.push_back(std::move(finding));
  };
  for (const auto& [node, report] : watch.reports) {
    if (scope.takes_node(node)) add(node, finding_on(input, watch, choice, node));
  }
  for (const auto& node : watch.selected) {
    if (scope.takes_node(node) && !watch.reports.contains(node)) add(node, {Outlook::Done, "Quiet"});
  }
  std::ranges::sort(whole.findings, {}, &Finding::node);
  return whole;
}

}  // namespace refit::triggers
