#include "kinds/operations/workflow.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "kinds/operations/versions.hpp"
#include "planner/gate/fleet_rules.hpp"

namespace refit::operations {
namespace {

using Operator = model::Requirement::Operator;

constexpr std::int64_t preflights_at_once = 20;

model::Selector with_role(model::Selector selector, Operator has_control_plane_label) {
  selector.requirements.push_back({std::string(model::control_plane_label), has_control_plane_label});
  std::ranges::sort(selector.requirements);
  return selector;
}

PlannedGroup on_control_plane(std::string name, NodeFilter filter, Disruption disruption,
                              std::vector<host::Command> commands) {
  return {std::move(name),
          {.node_selector = with_role({}, Operator::Exists),
           .filter = filter,
           .disruption = disruption,
           .commands = std::move(commands)}};
}

// It goes on after a failure, so that one run finds every node that is unfit.
PlannedGroup preflight_group(model::Selector selector, host::Preflight checks) {
  return {"01-preflight",
          {.node_selector = std::move(selector),
           .most_active = preflights_at_once,
           .disruption = Disruption::None,
           .continue_on_failure = true,
           .commands = {{std::move(checks)}}}};
}

// No kubelet is upgraded until every API server is, as it may not be newer than one that it can reach.
std::vector<PlannedGroup> upgrade_workflow(const Upgrade& upgrade) {
  const auto& [version, binaries] = upgrade.installation;
  const host::Command kubeadm{host::UpgradeKubeadm{upgrade.installation}};
  const host::Command apply{host::KubeadmUpgradeApply{version, upgrade.flags}};
  const host::Command follow{host::KubeadmUpgradeNode{upgrade.flags}};
  const host::Command kubelet{host::UpgradeKubeletAndKubectl{upgrade.installation}};
  const host::Command await{host::WaitControlPlane{version}};
  return {preflight_group({}, {version, binaries}),
          on_control_plane("02-upgrade-cp-1", NodeFilter::Head, Disruption::Cordon, {kubeadm, apply, await}),
          on_control_plane("03-upgrade-cp-n", NodeFilter::Tail, Disruption::Cordon, {kubeadm, follow, await}),
          on_control_plane("04-kubelet-cp", NodeFilter::All, Disruption::Drain, {kubelet, await}),
          {"05-upgrade-w",
           {.node_selector = with_role(upgrade.worker_selector, Operator::DoesNotExist),
            .most_active = upgrade.max_parallel_workers,
            .commands = {kubeadm, follow, kubelet}}}};
}

// Not every component loads a new certificate by itself.
std::vector<PlannedGroup> renewal_workflow(const host::Renewal& renewal) {
  return {preflight_group(with_role({}, Operator::Exists), {.renewal = renewal}),
          on_control_plane("02-renew-cp", NodeFilter::All, Disruption::Cordon,
                           {{host::KubeadmRenewCertificates{renewal}},
                            {host::RestartControlPlane{}},
                            {host::WaitControlPlane{}}})};
}

bool preflight_found_nothing_due(const Objects& objects, const Operation& operation,
                                 const model::Node& node) {
  return std::ranges::any_of(objects.tasks_on(node.name), [&](const RuntimeTask* task) {
    const auto* group = objects.owner_of(*task);
    return group != nullptr && group->owner.uid == operation.uid && task->node_uid == node.uid &&
           task->status.completion_time && !task->status.results.empty() &&
           task->status.results.back().result.nothing_to_do;
  });
}

}  // namespace

std::vector<PlannedGroup> workflow_of(const Operation& operation) {
  if (operation.upgrade) return upgrade_workflow(*operation.upgrade);
  return operation.renewal ? renewal_workflow(*operation.renewal) : operation.workflow;
}

StringMap control_plane_of(const planner::Cluster& cluster) {
  StringMap members;
  for (const auto& [name, node] : cluster.nodes) {
    if (node->control_plane()) members.emplace(name, node->uid);
  }
  return members;
}

bool in_scope(const Operation& operation, const GroupSpec& spec, const model::Node& node) {
  return spec.node_selector.matches(node.labels) && (!operation.upgrade || node.control_plane() ||
                                                     operation.upgrade->worker_selector.matches(node.labels));
}

StringMap members_for(const planner::Cluster& cluster, const Operation& operation, const GroupSpec& spec) {
  const auto control_plane = operation.run.start_time ? operation.control_plane : control_plane_of(cluster);
  StringMap members;
  // A built-in plan must not pass over one that has gone, or lost its label, since the start.
  if (operation.built_in() && spec.node_selector.matches({{std::string(model::control_plane_label), ""}}))
    members = control_plane;
  for (const auto& [name, node] : cluster.nodes) {
    const bool was_control_plane = model::value_of(control_plane, name) == node->uid;
    if (was_control_plane ? operation.built_in() : node->control_plane()) continue;
    if (in_scope(operation, spec, *node)) members.emplace(name, node->uid);
  }
  if (members.empty() || spec.filter == NodeFilter::All) return members;
  const auto second = std::next(members.begin());
  return spec.filter == NodeFilter::Head ? StringMap(members.begin(), second)
                                         : StringMap(second, members.end());
}

std::string empty_selection(const planner::Cluster& cluster, const Operation& operation,
                            const GroupSpec& spec) {
  const auto matches_any = [&](const model::Selector& selector) {
    return std::ranges::any_of(cluster.nodes,
                               [&](const auto& item) { return selector.matches(item.second->labels); });
  };
  if (matches_any(spec.node_selector)) return {};
  // A selector may list thousands of values.
  const auto quote = [](const model::Selector& selector) {
    return shorten(model::matches_no_node(selector), 512);
  };
  if (!operation.built_in()) return quote(spec.node_selector);
  // A cluster need have no workers.
  if (!operation.upgrade || operation.upgrade->worker_selector.empty()) return {};
  const auto& workers = operation.upgrade->worker_selector;
  return quote(matches_any(workers) ? spec.node_selector : workers);
}

bool takes_holds(const Operation& operation, const GroupSpec& spec) {
  return spec.disruption != Disruption::None && !operation.dry_run();
}

bool needs_nothing(const Objects& objects, const Operation& operation, const GroupSpec& spec,
                   const model::Node& node) {
  if (!operation.built_in() || spec.disruption == Disruption::None) return false;
  return operation.upgrade
             ? is_at_target(objects.cluster, node, operation.upgrade->installation.kubernetes_version)
             : preflight_found_nothing_due(objects, operation, node);
}

std::optional<model::HolderId> lender_of(const planner::Cluster& cluster, const Operation& operation,
                                         std::string_view node) {
  const auto author = model::value_of(operation.annotations, model::own::requested_by);
  for (const auto* kind : cluster.kinds) {
    if (auto lender = author.empty() ? std::nullopt : kind->lender(author, node)) return lender;
  }
  return {};
}

const Operation* built_in_ahead_of(const Objects& objects, const Operation& operation) {
  const auto competes = [](const Operation& each) {
    return each.built_in() && !each.dry_run() && !each.run.completion_time && !each.deleting;
  };
  const auto place = [](const Operation& each) {
    return std::tuple(!each.run.start_time, each.created, std::string_view(each.name));
  };
  if (!competes(operation)) return nullptr;
  const Operation* first = &operation;
  for (const auto& [name, other] : objects.operations) {
    if (competes(*other) && place(*other) < place(*first)) first = other.get();
  }
  return first == &operation ? nullptr : first;
}

}  // namespace refit::operations
