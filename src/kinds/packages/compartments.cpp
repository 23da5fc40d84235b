#include "kinds/packages/compartments.hpp"

#include <algorithm>
#include <numeric>

namespace refit::packages {

Compartments::Compartments(const SkyhookSpec& spec, const DeploymentPolicy* policy)
    : selector_(spec.node_selector),
      states_limit_(policy != nullptr || spec.interruption_budget != model::Budget{}) {
  if (policy == nullptr) {
    all_.push_back({{.name = std::string(model::default_compartment), .budget = spec.interruption_budget}});
  } else {
    for (const auto& rules : policy->compartments) all_.push_back({rules});
  }
  rank();
}

bool Compartments::update(const model::Node& node, const gate::Standing& standing) {
  if (!selector_.matches(node.labels)) return members_.contains(node.name) && remove(node.name);
  Member member{.bounded = bounds(standing), .held = bounds(standing) && held_by_skyhook(standing)};
  for (const auto& each : all_) member.matches.push_back(each.rules.selector.matches(node.labels));
  assign(member);
  const auto [known, is_new] = members_.try_emplace(node.name);
  if (!is_new && known->second == member) return false;
  if (!is_new) count(known->second, -1);
  count(member, +1);
  known->second = std::move(member);
  return rank();
}

bool Compartments::remove(const std::string& node) {
  if (const auto member = members_.extract(node)) count(member.mapped(), -1);
  return rank();
}

void Compartments::count(const Member& member, int sign) {
  for (std::size_t i = 0; i < all_.size(); ++i) all_[i].matching += member.matches[i] ? sign : 0;
  all_[member.compartment].nodes += sign;
  all_[member.compartment].bounded += member.bounded ? sign : 0;
  all_[member.compartment].held += member.held ? sign : 0;
}

void Compartments::assign(Member& member) const {
  const auto first = std::ranges::find_if(ranking_, [&](std::size_t index) { return member.matches[index]; });
  member.compartment = first == ranking_.end() ? all_.size() - 1 : *first;
}

bool Compartments::rank() {
  std::vector<std::size_t> ranking(all_.size() - 1);
  std::iota(ranking.begin(), ranking.end(), 0);
  std::ranges::sort(ranking, {}, [&](std::size_t index) {
    const auto& rules = all_[index].rules;
    return std::tuple(!rules.strategy, rules.strategy ? rules.strategy->growth : Growth{},
                      rules.budget.ceiling(all_[index].matching), std::string_view(rules.name));
  });
  if (ranking == ranking_) return false;
  ranking_ = std::move(ranking);
  bool moved = false;
  for (auto& [node, member] : members_) {
    const auto before = member.compartment;
    count(member, -1);
    assign(member);
    count(member, +1);
    moved = moved || member.compartment != before;
  }
  return moved;
}

std::optional<std::size_t> Compartments::of(std::string_view node) const {
  const auto found = members_.find(node);
  return found == members_.end() ? std::nullopt : std::optional(found->second.compartment);
}

std::int64_t Compartments::ceiling(std::size_t index) const {
  return all_[index].rules.budget.ceiling(nodes(index));
}

std::int64_t Compartments::limit(std::size_t index) const {
  return std::max<std::int64_t>(1, ceiling(index));
}

std::int64_t Compartments::most_held(std::size_t index) const {
  return states_limit_ ? limit(index) : gate::most_held_by_default(all_[index].bounded);
}

}  // namespace refit::packages
