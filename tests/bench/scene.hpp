#pragma once

#include <random>

#include "sim/world.hpp"

namespace refit::bench {

// A busy cluster with 30 pods a node, on which 5 Skyhooks of 5 packages are complete. All its parts grow in
// step with the number of nodes.
class Scene {
 public:
  explicit Scene(int node_count);

  [[nodiscard]] sim::World& world() { return world_; }

  // Deletes pods, which are replaced, and posts heartbeats, as much as in one second.
  void churn();
  // Gives each Skyhook a new version of one package. The first Skyhook's needs a reboot.
  void upgrade();
  [[nodiscard]] int reboots() const;

 private:
  void set_up_first_node();
  void add_node_like_first(int number);
  void add_workload(int number);
  void add_volume(const std::string& claim, const std::string& ns, int node);
  void add_daemon_set(int number);
  void import(std::string_view text);
  [[nodiscard]] std::string next_open_node();

  int node_count_;
  sim::World world_{{}, sim::NewPods::AsSuccessors};
  std::minstd_rand random_;
  int last_placed_ = 0;
  int seconds_ = 0;
};

}  // namespace refit::bench
