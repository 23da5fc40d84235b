#pragma once

#include <string>

#include "cli/forecast/forecast.hpp"
#include "cli/forecast/jobs.hpp"
#include "engine/engine.hpp"
#include "sim/world.hpp"

namespace refit::cli {

// Writes down what happens to the nodes of a world, from its construction on.
class Recorder {
 public:
  Recorder(sim::World& world, std::string_view operator_client, const std::optional<engine::Engine>& engine);

  // When the work last got further than it had been. Trying a drain again does not count, and nor
  // does anything that a node has been through several times already. So it cannot advance for ever.
  [[nodiscard]] Instant last_progress() const { return last_progress_; }
  [[nodiscard]] std::size_t nodes_begun() const { return work_done_.size(); }
  void note_no_room(const sim::Object& pod, const std::function<std::string()>& why);
  void finish(Forecast& forecast);

 private:
  struct OpenVisit {
    std::size_t index = 0;
    int reboots_before = 0;
  };
  struct MoveAt {
    std::size_t visit = 0;
    std::size_t move = 0;
  };

  void on_node(const sim::Object& node);
  void on_pod(const sim::Change& change);
  void on_stages(const sim::Change& change);
  void on_command(const sim::Change& change);
  void on_daemon_pod(const sim::Change& change);
  void on_eviction(const sim::Object& pod);
  void on_attachment(const sim::Object& object, bool exists);
  [[nodiscard]] planner::Names standby_nodes_of(const sim::Object& pod) const;
  OpenVisit& open(const sim::Object& node);
  void count_reboots(const OpenVisit& open);
  [[nodiscard]] PodMove* move_that_made(const sim::Object& pod);
  void progress(std::string_view node);
  [[nodiscard]] bool is_new_work(std::string_view node, const std::string& what);
  void note_preparation(std::string_view node, const std::string& what);

  sim::World& world_;
  std::string operator_client_;
  const std::optional<engine::Engine>& engine_;
  JobRestarts restarts_;
  std::vector<NodeVisit> visits_;
  Lookup<OpenVisit> open_;                           // By node.
  Lookup<MoveAt> moves_;                             // By the evicted pod's UID.
  planner::ByName<planner::Names> own_attachments_;  // By claim: the nodes where they are attached.
  // By node, how often each thing has happened there: steps in all, and holds and evictions since the last
  // step.
  Lookup<planner::ByName<int>> work_done_;
  Lookup<planner::ByName<int>> preparations_;
  planner::Names held_;
  planner::Names given_up_;
  std::size_t most_held_ = 0;
  Instant start_;
  Instant last_progress_;
  std::vector<sim::Subscription> subscriptions_;
};

}  // namespace refit::cli
