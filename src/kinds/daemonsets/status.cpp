#include <algorithm>

#include "base/text.hpp"
#include "kinds/daemonsets/readiness.hpp"
#include "kinds/daemonsets/rollout_plan.hpp"
#include "model/sparse.hpp"

namespace refit::daemonsets {
namespace {

constexpr std::size_t most_troubled_nodes = 20;

struct Explained {
  std::string_view node;
  UpgradeState state;
  Note note;

  [[nodiscard]] bool is_under_way() const {
    return state != UpgradeState::Required && state != UpgradeState::Done && state != UpgradeState::Failed;
  }
  [[nodiscard]] bool is_troubled() const {
    const auto* at_gate = std::get_if<gate::Reason>(&note.reason);
    if (at_gate != nullptr) return model::is_trouble(*at_gate) || model::is_refusal(*at_gate);
    return note.is_among(Reason::JobsTimeout, Reason::WriteRefused) ||
           note.is_among(Reason::Skipped, Reason::Skipped);
  }
};

class StatusWriter {
 public:
  StatusWriter(const Rollout& rollout, const Picks& picks) : rollout_(rollout), spec_(*rollout.object) {
    for (const auto& [node, report] : rollout.reports) {
      ++counts_[report.state];
      if (auto note = picks.explain(node, report)) nodes_.push_back({node, report.state, std::move(*note)});
    }
    std::ranges::stable_partition(nodes_, [](const Explained& each) { return each.note.is_failure(); });
  }

  [[nodiscard]] json::object render(Instant now) const {
    std::vector conditions{ready(), progressing(), degraded()};
    if (auto warning = unprotected()) conditions.push_back(std::move(*warning));
    json::object status{
        {"observedGeneration", spec_.generation},
        {"conditions",
         model::conditions_to_json(conditions, JsonView(spec_.status)["conditions"], spec_.generation, now)}};
    status["components"] = components();
    auto& states = status["nodeStates"].emplace_object();
    for (const auto state : model::all_of_enum<UpgradeState>())
      states[model::name_of(state)] = counts_.contains(state) ? counts_.at(state) : 0;
    model::put(status, "troubledNodes", troubled_nodes());
    return status;
  }

 private:
  template <typename Test>
  [[nodiscard]] std::optional<model::Condition> about_nodes(const char* type, bool status, Test test) const {
    const Explained* first = nullptr;
    std::vector<std::string> lines;
    for (const auto& each : nodes_) {
      if (!test(each)) continue;
      if (first == nullptr) first = &each;
      const bool is_shown = lines.size() < nodes_explained;
      lines.push_back(is_shown ? fmt::format("node {}: {}", each.node, each.note.cause) : "");
    }
    if (first == nullptr) return std::nullopt;
    const auto remedy = first->note.remedy(spec_.name, first->node);
    return model::Condition{type, status, first->note.word(),
                            some_lines(std::move(lines)) + (remedy.empty() ? "" : ". " + remedy)};
  }

  // An empty pool is legal, but so is a typo.
  [[nodiscard]] model::Condition ready() const {
    auto condition = readiness_of(rollout_);
    if (spec_.problem.empty() && rollout_.selects_no_node())
      condition.message += ", and " + model::matches_no_node(spec_.node_selector);
    return condition;
  }

  [[nodiscard]] model::Condition progressing() const {
    if (spec_.deleting) return {"Progressing", false, "Deleting", "It starts no more nodes"};
    const auto moves = [](const Explained& each) { return each.is_under_way() || each.note.is_progress(); };
    if (auto condition = about_nodes("Progressing", true, moves)) return *condition;
    if (const auto halt = rollout_.halt())
      return {"Progressing", false, halt->word(),
              fmt::format("{}. {}", halt->cause, halt->remedy(spec_.name, ""))};
    if (rollout_.selects_no_node())
      return {"Progressing", false, "NoNodeSelected", model::matches_no_node(spec_.node_selector)};
    const auto waits = [](const Explained& each) { return each.state == UpgradeState::Required; };
    return about_nodes("Progressing", false, waits)
        .value_or(model::Condition{"Progressing", false, "NothingToDo", "No node needs an upgrade"});
  }

  [[nodiscard]] model::Condition degraded() const {
    if (const auto halt = rollout_.halt(); halt && halt->is_among(Reason::InvalidSpec, Reason::Conflict))
      return {"Degraded", true, halt->word(), halt->cause};
    const auto is_stuck = [](const Explained& each) {
      return each.note.is_among(Reason::JobsTimeout, Reason::WriteRefused);
    };
    return about_nodes("Degraded", true, is_stuck)
        .value_or(model::Condition{"Degraded", false, "NoFailure", "No node has failed"});
  }

  [[nodiscard]] std::optional<model::Condition> unprotected() const {
    std::vector<std::string> sets;
    for (const auto& [spec, members] : rollout_.components) {
      for (const auto& member : members) {
        if (!member.set->on_delete && spec->restart != RestartRule::Never) sets.push_back(member.set->key());
      }
    }
    if (sets.empty()) return std::nullopt;
    return model::Condition{
        std::string(unprotected_condition), true, "RollingUpdate",
        fmt::format("Kubernetes replaces the pods of {} by itself, without clearing the node. To "
                    "prevent that, set updateStrategy.type to OnDelete.",
                    some_of(sets, 5))};
  }

  [[nodiscard]] json::array components() const {
    json::array all;
    for (std::size_t index = 0; index < rollout_.components.size(); ++index) {
      const auto found = readiness_of(rollout_, index);
      all.push_back(json::object{{"name", rollout_.components[index].spec->name},
                                 {"revision", found.revision},
                                 {"reason", found.reason},
                                 {"desired", found.desired},
                                 {"updated", found.updated},
                                 {"ready", found.available}});
    }
    return all;
  }

  [[nodiscard]] json::array troubled_nodes() const {
    json::array all;
    for (const auto& each : nodes_) {
      if (!each.is_troubled() || all.size() == most_troubled_nodes) continue;
      all.push_back(json::object{{"name", each.node},
                                 {"state", model::name_of(each.state)},
                                 {"reason", each.note.word()},
                                 {"message", each.note.cause}});
    }
    return all;
  }

  const Rollout& rollout_;
  const DaemonSetRollout& spec_;
  std::vector<Explained> nodes_;  // Those that are not done, the failed first.
  std::map<UpgradeState, std::int64_t> counts_;
};

}  // namespace

json::object render_status(const Rollout& rollout, const Picks& picks, Instant now) {
  return StatusWriter(rollout, picks).render(now);
}

}  // namespace refit::daemonsets
