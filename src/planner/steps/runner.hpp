#pragma once

#include "planner/core/plan.hpp"
#include "planner/steps/spec.hpp"
#include "planner/steps/step.hpp"

namespace refit::steps {

// The steps' part in a pass over one node. It alone creates their pods and Jobs.
class Runner {
 public:
  explicit Runner(planner::NodePass& pass) : pass_(pass), steps_(steps_on(pass.cluster, pass.stored)) {}

  // Of every kind of work.
  [[nodiscard]] const std::vector<Step>& all() const { return steps_; }
  [[nodiscard]] bool has_started_one() const {
    return std::ranges::any_of(pass_.actions, planner::starts_step);
  }

  // `reads_first` is a must for a hold's first step, and for any that restarts something: the cache may lack
  // a pod or an uncordon. Gives the key of an old pod or Job of that name, if it must wait for one to go.
  std::string start(const StepSpec& spec, bool reads_first);
  // Has the server try its pod as a dry run. Pod Security, a quota or a webhook would otherwise refuse it
  // only once the node was drained. Empty once it is known to pass.
  [[nodiscard]] std::optional<model::Wait> dry_run(const StepSpec& spec);
  void stop(const Step& step, std::optional<std::int64_t> grace_seconds = {});
  // Lets the parts of a visit that have begun finish, and has the others leave.
  void close(const Step& visit);
  // For one whose result is stored. A Job is kept a while, for its logs.
  void retire(const Step& step);
  void suspend(const Step& job, bool suspended);
  // Prunes a Job's failed pods, and keeps it to its number of tries.
  void tend(const Step& job);

  // Whether one that has lost a ConfigMap can be taken to be waiting for it, which it would do for ever.
  [[nodiscard]] bool awaits_mount(const Step& step);
  // For one whose owner has gone, and its ConfigMaps with it: whether there is no use in waiting for its end.
  [[nodiscard]] bool is_past_hope(const Step& step) { return !step.working() || awaits_mount(step); }

 private:
  void act_on(const model::Identity& object, planner::Action action);
  void patch_job(const Step& job, json::object spec, const std::string& mark = {});

  planner::NodePass& pass_;
  std::vector<Step> steps_;
  planner::Names acted_on_;  // By UID.
};

// For a node that has been deleted. A new machine that took its name would run the pods that are still bound
// to it, with no hold.
[[nodiscard]] std::vector<planner::Action> stop_all_on(const planner::Cluster& cluster,
                                                       std::string_view node);

}  // namespace refit::steps
