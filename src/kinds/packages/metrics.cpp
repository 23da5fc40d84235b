#include <algorithm>

#include "kinds/packages/rollout_plan.hpp"
#include "kinds/packages/status.hpp"

namespace refit::packages {
namespace {

using Labels = std::vector<std::pair<std::string, std::string>>;

class GaugeSet {
 public:
  GaugeSet(const Rollouts& rollouts, bool legacy_twins) : legacy_twins_(legacy_twins) {
    for (const auto& [name, rollout] : rollouts) {
      if (!rollout.all_have_reported() || rollout.cleaning) continue;
      skyhook_ = rollout.skyhook.get();
      add_nodes(rollouts, rollout);
      for (const auto& item : skyhook_->spec.packages) add_package(rollout, item.second);
      if (rollout.usable()) add_compartments(rollout);
      add_drift(rollout);
    }
  }

  std::vector<model::Gauge> all;

 private:
  void add(std::string_view suffix, std::string_view help, Labels labels, std::int64_t value) {
    if (legacy_twins_ && skyhook_->api != &model::skyhook_api)
      add_as(model::skyhook_api.singular, suffix, help, labels, value);
    add_as(skyhook_->api->singular, suffix, help, std::move(labels), value);
  }

  void add_as(std::string_view prefix, std::string_view suffix, std::string_view help, Labels labels,
              std::int64_t value) {
    const auto name = fmt::format("{}_{}", prefix, suffix);
    auto gauge = std::ranges::find(all, name, &model::Gauge::name);
    if (gauge == all.end()) gauge = all.insert(gauge, {name, std::string(help)});
    labels.emplace_back(fmt::format("{}_name", prefix), skyhook_->name);
    std::ranges::sort(labels);
    gauge->samples.push_back({std::move(labels), value});
  }

  void add_drift(const Rollout& rollout) {
    if (rollout.verifications.empty()) return;
    const std::string name = "refit_drifted_nodes";
    auto gauge = std::ranges::find(all, name, &model::Gauge::name);
    if (gauge == all.end()) gauge = all.insert(gauge, {name, "Nodes that failed their latest verification."});
    const auto has_drifted = [](const auto& item) {
      return item.second.last && !item.second.last->drift.empty();
    };
    gauge->samples.push_back({{{"kind", std::string(skyhook_->api->kind)}, {"name", skyhook_->name}},
                              std::ranges::count_if(rollout.verifications, has_drifted)});
  }

  void add_nodes(const Rollouts& rollouts, const Rollout& rollout) {
    const auto current = roll_up(rollouts, rollout);
    add("node_target_count", "Nodes that the Skyhook selects.", {}, rollout.compartments.selected());
    for (const auto status : model::all_of_enum<model::Status>()) {
      const Labels labels{{"status", std::string(model::name_of(status))}};
      add("status", "1 for the Skyhook's present status, 0 for the others.", labels,
          status == current ? 1 : 0);
      add("node_status_count", "Selected nodes by status.", labels, std::ssize(rollout.reports.with(status)));
    }
  }

  void add_package(const Rollout& rollout, const Package& package) {
    std::map<model::State, std::int64_t> states;
    std::map<model::Stage, std::int64_t> stages;
    std::int64_t restarts = 0;
    for (const auto& [text, group] : rollout.reports.states()) {
      const auto entry = group.entries.find(package.key());
      if (entry == group.entries.end()) continue;
      states[entry->second.state] += group.nodes;
      stages[entry->second.stage] += group.nodes;
      restarts += entry->second.restarts * group.nodes;
    }
    const Labels labels{{"package_name", package.name}, {"package_version", package.version}};
    const auto with = [&](std::string name, std::string_view value) {
      auto more = labels;
      more.emplace_back(std::move(name), value);
      return more;
    };
    if (!states.empty())
      add("package_restarts_count", "Restarts of the package's steps, over all nodes.", labels, restarts);
    for (const auto state : model::all_of_enum<model::State>()) {
      add("package_state_count", "Nodes by the state of the package's stage.", with("state", name_of(state)),
          states[state]);
    }
    for (const auto stage : model::all_of_enum<model::Stage>()) {
      add("package_stage_count", "Nodes by the package's stage.", with("stage", name_of(stage)),
          stages[stage]);
    }
  }

  void add_compartments(const Rollout& rollout) {
    const auto figures = compartment_figures(rollout);
    const auto& states = skyhook_->status.batches.states;
    for (std::size_t index = 0; index < figures.size(); ++index) {
      const auto& name = rollout.compartments.name(index);
      // Upstream's dashboards know an interruptionBudget as a fixed strategy.
      const auto strategy = rollout.policy ? rollout.compartments.strategy(index) : Strategy{};
      const Labels labels{{"policy_name", rollout.policy ? rollout.policy->name : "legacy"},
                          {"compartment_name", name},
                          {"strategy", std::string(strategy ? model::name_of(strategy->growth) : "unknown")}};
      const auto found = states.find(name);
      const auto state = found == states.end() ? BatchState{.current_batch = 0} : found->second;
      const auto& one = figures[index];
      add("rollout_matched_nodes", "Nodes in the compartment.", labels, one.matched);
      add("rollout_ceiling", "The most nodes that the compartment works on at once.", labels, one.ceiling);
      add("rollout_in_progress", "Nodes of the compartment that are in progress.", labels, one.in_progress);
      add("rollout_completed", "Nodes of the compartment that are complete.", labels, one.completed);
      add("rollout_progress_percent", "The complete share of the compartment.", labels, one.progress_percent);
      add("rollout_current_batch", "The number of the compartment's present batch.", labels,
          state.current_batch);
      add("rollout_consecutive_failures", "Failed batches in a row.", labels, state.consecutive_failures);
      add("rollout_should_stop", "1 if the compartment has stopped for failures.", labels,
          state.should_stop ? 1 : 0);
    }
  }

  bool legacy_twins_;
  const Skyhook* skyhook_ = nullptr;
};

}  // namespace

std::vector<model::Gauge> gauges(const Rollouts& rollouts, const model::Settings& settings) {
  return GaugeSet(rollouts, settings.legacy_metrics).all;
}

}  // namespace refit::packages
