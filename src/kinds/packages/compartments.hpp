#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kinds/packages/api/skyhook.hpp"
#include "planner/gate/ledger.hpp"

namespace refit::packages {

// Or a NodeWright, in both.
[[nodiscard]] inline bool is_skyhook(const model::Holder& holder) {
  return model::api_of_kind(holder.id.kind) != nullptr;
}
[[nodiscard]] inline bool held_by_skyhook(const gate::Standing& standing) {
  return standing.held_by(model::skyhook_api.kind) || standing.held_by(model::nodewright_api.kind);
}

// Which nodes a Skyhook selects, and the compartment of each.
class Compartments {
 public:
  // Without a policy there is one compartment, under the Skyhook's own budget.
  Compartments(const SkyhookSpec& spec, const DeploymentPolicy* policy);

  // Both return whether other nodes changed compartment as a result.
  bool update(const model::Node& node, const gate::Standing& standing);
  bool remove(const std::string& node);

  // Empty if the node is not selected.
  [[nodiscard]] std::optional<std::size_t> of(std::string_view node) const;
  [[nodiscard]] std::int64_t selected() const { return std::ssize(members_); }

  [[nodiscard]] std::size_t size() const { return all_.size(); }
  [[nodiscard]] const std::string& name(std::size_t index) const { return all_[index].rules.name; }
  [[nodiscard]] std::int64_t nodes(std::size_t index) const { return all_[index].nodes; }
  // Whether the Skyhook or its DeploymentPolicy says how many nodes may be worked on.
  [[nodiscard]] bool states_limit() const { return states_limit_; }
  // If neither does, a default bounds the holds that no MaintenancePolicy limits. Nothing bounds those on
  // nodes that serve nothing yet.
  [[nodiscard]] bool bounds(const gate::Standing& standing) const {
    return states_limit_ ? !standing.uncounted : standing.under_default();
  }
  // How many of those nodes may be held, and how many any Skyhook holds.
  [[nodiscard]] std::int64_t most_held(std::size_t index) const;
  [[nodiscard]] std::int64_t held(std::size_t index) const { return all_[index].held; }
  [[nodiscard]] std::int64_t ceiling(std::size_t index) const;
  // The ceiling, but at least 1.
  [[nodiscard]] std::int64_t limit(std::size_t index) const;
  [[nodiscard]] const std::optional<Strategy>& strategy(std::size_t index) const {
    return all_[index].rules.strategy;
  }

 private:
  struct Counted {
    Compartment rules;
    std::int64_t matching = 0;  // Nodes that its selector matches, wherever they are assigned.
    std::int64_t nodes = 0;
    std::int64_t bounded = 0;
    std::int64_t held = 0;
  };
  struct Member {
    std::vector<bool> matches;
    bool bounded = false;
    bool held = false;
    std::size_t compartment = 0;

    bool operator==(const Member&) const = default;
  };

  void count(const Member& member, int sign);
  void assign(Member& member) const;
  bool rank();

  model::Selector selector_;
  bool states_limit_;
  std::vector<Counted> all_;          // The default one comes last.
  std::vector<std::size_t> ranking_;  // The named ones, in the order in which they claim a node.
  Lookup<Member> members_;
};

}  // namespace refit::packages
