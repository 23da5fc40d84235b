#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/forecast/forecast.hpp"
#include "sim/world.hpp"

// How the simulated parts of a copied cluster behave.
namespace refit::cli {

// Stores the objects, and has the kubelets carry on from the state that they are in: a pod that is stuck
// stays stuck, as do its replacements, and a reboot that is under way ends.
[[nodiscard]] Result<> bring_to_life(sim::World& world, std::vector<json::value> objects,
                                     const Assumptions& assumptions);

// Places a world's pods with the placement engine.
class StandInScheduler {
 public:
  using NoRoom = std::function<void(const sim::Object& pod, const std::function<std::string()>& why)>;

  // The world must be empty yet.
  StandInScheduler(sim::World& world, NoRoom on_no_room);

 private:
  template <typename AnyStore>
  void mirror(const kube::Resource& resource, AnyStore& store);
  [[nodiscard]] std::optional<std::string> place(const sim::Object& pod);

  sim::World& world_;
  NoRoom on_no_room_;
  planner::Cluster cluster_;
  std::size_t next_site_ = 0;
  // Most changes are overtaken before the next pod is placed, so they are decoded only then.
  std::vector<std::function<void()>> catch_ups_;
  std::vector<sim::Subscription> subscriptions_;
};

}  // namespace refit::cli
