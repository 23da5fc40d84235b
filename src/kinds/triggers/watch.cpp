#include "kinds/triggers/watch.hpp"

#include "base/sets.hpp"
#include "kinds/triggers/api/repair_record.hpp"

namespace refit::triggers {
namespace {

bool is_affected(const Trigger& trigger, const model::Node& node) {
  if (trigger.condition) {
    return trigger.condition->sign_on(node) == host::Sign::Present &&
           !is_in_other_hands(model::Hold::readable(node.annotations), trigger.holder_id());
  }
  const auto record = RepairRecord::of(node.annotations, trigger.name).value_or(std::nullopt);
  return record && record->trigger_uid == trigger.uid && record->answer.sign == host::Sign::Present;
}

}  // namespace

bool is_in_other_hands(const std::optional<model::Hold>& hold, const model::HolderId& trigger) {
  return hold && hold->in<model::Holding>() != nullptr &&
         std::ranges::any_of(hold->holders, &model::Holder::disturbed) &&
         std::ranges::none_of(
             hold->holders, [&](const model::Holder& each) { return each.id == trigger && each.disturbed; });
}

bool Watch::count(const model::Node& node, const model::Node* granted) {
  const auto holds = [&](const model::Node* version) {
    const auto hold = version != nullptr ? model::Hold::readable(version->annotations) : std::nullopt;
    return hold && hold->takes_share() &&
           std::ranges::count(hold->holders, trigger->holder_id(), &model::Holder::id) > 0;
  };
  const auto sizes = [&] { return std::tuple(selected.size(), affected.size(), held.size()); };
  const auto before = sizes();
  const bool selects = trigger->problem.empty() && trigger->node_selector.matches(node.labels);
  set_membership(selected, node.name, selects);
  set_membership(affected, node.name, selects && is_affected(*trigger, node));
  set_membership(held, node.name, holds(&node) || holds(granted));
  return sizes() != before;
}

bool Watch::forget(const std::string& node) {
  auto erased = reports.erase(node);
  for (auto* names : {&selected, &affected, &held, &picked, &residue}) erased += names->erase(node);
  return erased > 0;
}

std::string Watch::breaker() const {
  const auto& limit = trigger->stop_above;
  if (!limit || std::ssize(affected) <= std::max<std::int64_t>(1, limit->ceiling(std::ssize(selected))))
    return {};
  return fmt::format("the cause holds on more nodes than spec.stopAbove allows ({}), so nothing starts",
                     limit->percent ? fmt::format("{}%", *limit->percent) : std::to_string(*limit->count));
}

std::int64_t Watch::room(bool under_default) const {
  return trigger->max_parallel.value_or(under_default ? gate::most_held_by_default(std::ssize(selected))
                                                      : INT32_MAX) -
         std::ssize(held);
}

}  // namespace refit::triggers
