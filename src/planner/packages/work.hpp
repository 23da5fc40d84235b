#pragma once

#include <optional>
#include <string>
#include <vector>

#include "planner/gate/visit.hpp"
#include "planner/packages/manifests.hpp"
#include "planner/packages/rollout.hpp"
#include "planner/step_trouble.hpp"

namespace refit::packages {

// One Skyhook's part in a pass over one node. It goes through three phases, a file each:
// observe.cpp records what the pods have done, advance.cpp asks the gate and starts what may start,
// and publish.cpp writes the outcome to the node and reports it to the rollout.
class Work {
 public:
  Work(planner::NodePass& pass, gate::Visit& visit, const gate::Ledger& ledger, const Rollout& rollout);

  // What the node's other Skyhooks mean for this one. Set before want().
  std::string behind;  // The Skyhook that it waits for.
  bool tolerates_runtime_taint = false;

  [[nodiscard]] const Rollout& rollout() const { return rollout_; }
  [[nodiscard]] const model::Skyhook& skyhook() const { return skyhook_; }
  [[nodiscard]] bool selected() const { return compartment_.has_value(); }
  [[nodiscard]] bool complete() const;
  [[nodiscard]] bool holder() const { return visit_.holds(skyhook_.holder_id()); }
  // It holds the node and is getting on with it.
  [[nodiscard]] bool busy_holder() const;

  [[nodiscard]] std::optional<gate::Want> want();
  void advance();
  [[nodiscard]] Filing publish();

 private:
  using Packages = std::vector<const model::Package*>;
  using Run = planner::Run;

  // observe.cpp
  [[nodiscard]] bool forsakes_unseen_interrupt();
  void migrate();
  void notice_reboot();
  void judge(const Run& run);
  void judge_unspecified(const Run& run);
  void adopt(const Run& run, const model::Package& package);
  void follow(const Run& run, const model::Package& package);
  void note_stuck(const model::Package& package, planner::Trouble trouble);
  void discard(const Run& run);

  // advance.cpp
  [[nodiscard]] bool halted() const;
  [[nodiscard]] bool admitted() const;
  [[nodiscard]] bool is_erroring(const model::Package& package) const;
  [[nodiscard]] bool failed() const;
  [[nodiscard]] bool ignored() const;
  [[nodiscard]] bool leaving() const { return !selected() || rollout_.cleaning; }
  [[nodiscard]] bool can_start() const;
  [[nodiscard]] bool needs_hold() const;
  [[nodiscard]] Packages runnable() const;
  [[nodiscard]] bool has_runnable() const;
  [[nodiscard]] bool rebooting() const;
  [[nodiscard]] bool tolerates(const model::Taint& taint) const;
  // The taints that its own reboot brings delay the next pod, but do not make the node blocked.
  [[nodiscard]] const model::Taint* blocking_taint() const;
  [[nodiscard]] std::optional<gate::Wait> unfit() const;
  [[nodiscard]] std::optional<gate::Stance> stance() const;
  [[nodiscard]] std::optional<gate::Wait> own_limit() const;
  [[nodiscard]] const model::Package* carrier() const;
  [[nodiscard]] model::Interrupt merged_interrupt(const model::Package& carrier) const;
  [[nodiscard]] StepOrder order_for(const model::Package& package, model::Stage stage) const;
  [[nodiscard]] std::vector<const Run*> failing_disruptive_runs() const;
  void stop_uncleared_failures();
  void forget_stuck_starts();
  bool advance_stages();
  void advance_interrupt(const model::Package& package);
  [[nodiscard]] const model::Package* gather_group();
  void begin(const model::Package& package, model::Stage stage);
  void restore_node_config_map();
  void start_run(const model::Package& package, model::Stage stage);
  void tell_node(std::string reason, std::string message);

  // jobs.cpp
  void suspend_jobs();
  void tend_job(const Run& run, const model::Package& package);
  void record_job(const Run& run);
  void drop_overtaken_jobs();
  void resume(const Run& run, const model::Package& package);
  // Whether the package's Job has attempts left, so that a failed one does not yet count against the node.
  [[nodiscard]] bool has_attempts_left(const model::Package& package) const;

  // prepull.cpp
  [[nodiscard]] bool checks_first() const;
  // Rehearses the pods, then pulls the images. Returns the wait for either, if any.
  [[nodiscard]] std::optional<gate::Wait> check_before_cordon();
  // Keeps the pod that pulls them for as long as it is wanted.
  [[nodiscard]] std::optional<gate::Wait> pull_images(bool pulls);

  // publish.cpp
  [[nodiscard]] bool is_failing() const;
  [[nodiscard]] model::Status status() const;
  [[nodiscard]] bool has_working_run() const;
  [[nodiscard]] NodeReport report(model::Status status) const;
  void explain();
  void note_trouble(const std::string& subject, const planner::Trouble& trouble);
  void store_progress();
  void store_drain();
  void store_status(model::Status status);
  void clean_up();

  planner::NodePass& pass_;
  gate::Visit& visit_;
  const gate::Ledger& ledger_;
  const Rollout& rollout_;
  const model::Skyhook& skyhook_;
  const model::Api& api_;
  std::optional<std::size_t> compartment_;
  Result<model::NodeState> stored_state_;
  model::PackageRecord stored_record_;
  Progress progress_;
  bool was_complete_;
  bool awaits_lost_interrupt_ = false;  // Meanwhile nothing begins, and no progress is stored.

  std::multimap<std::string, const Run*, std::less<>> runs_;  // All that it owns here, by package.
  planner::ByName<const Run*> current_runs_;                  // Those whose result would count.
  planner::ByName<planner::Trouble> troubles_;
  std::vector<const Run*> pull_pods_;
  std::optional<planner::Trouble> pull_trouble_;
  bool pull_failed_ = false;
  std::string obstruction_;  // What its next pod waits for, apart from the gate.
  gate::Answer answer_;
};

// For a run whose package or owner has gone: whether there is no use in waiting for it to end.
[[nodiscard]] bool is_past_hope(planner::NodePass& pass, const planner::Run& run);

}  // namespace refit::packages
