#include "kinds/daemonsets/validation.hpp"

namespace refit::daemonsets {
namespace {

std::string fault_of_validators(const gate::Pods& validators, const Validation& validation,
                                const UpgradeRecord& record) {
  if (validators.empty())
    return fmt::format("no pod of namespace {} on the node matches validation.podSelector", validation.ns);
  for (const auto* pod : validators) {
    if (record.old_validators.contains(pod->uid))
      return fmt::format("validator {} is older than the restart", pod->key());
    if (pod->phase == model::Phase::Succeeded || (pod->ready() && !pod->terminating)) continue;
    const auto& trouble = pod->daemon->trouble;
    return fmt::format("validator {} is not ready{}", pod->key(),
                       trouble.empty() ? "" : " (" + trouble + ")");
  }
  return {};
}

std::string fault_of_resources(const model::Node& node, const model::Resources& least) {
  auto wanted = least.others;
  wanted.insert(wanted.end(), {{"cpu", least.cpu}, {"memory", least.memory}, {"pods", least.pods}});
  for (const auto& [name, amount] : wanted) {
    if (const auto offered = node.allocatable.of(name); offered < amount) {
      return fmt::format("the node offers {} of {}, and validation.allocatable asks for {}",
                         offered / model::one_unit, name, amount / model::one_unit);
    }
  }
  return {};
}

}  // namespace

gate::Pods validators_on(const planner::NodePass& pass, const Rollout& rollout) {
  const auto& validation = rollout.object->validation;
  if (!validation || validation->pods.empty()) return {};
  return gate::named_among(pass.pods(), [&](const model::Pod& pod) {
    return pod.ns == validation->ns && validation->pods.matches(pod.labels);
  });
}

std::string validation_fault(const planner::NodePass& pass, const Rollout& rollout,
                             const UpgradeRecord& record) {
  const auto& validation = *rollout.object->validation;
  auto fault =
      validation.pods.empty() ? "" : fault_of_validators(validators_on(pass, rollout), validation, record);
  return fault.empty() ? fault_of_resources(pass.stored, validation.allocatable) : fault;
}

gate::Pods validators_to_rerun(const planner::NodePass& pass, const Rollout& rollout,
                               const UpgradeRecord& record) {
  auto validators = validators_on(pass, rollout);
  std::erase_if(validators, [&](const model::Pod* pod) {
    return !pod->of_daemon_set() || pod->terminating || !record.old_validators.contains(pod->uid);
  });
  return validators;
}

}  // namespace refit::daemonsets
