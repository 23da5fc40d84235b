#pragma once

#include "engine/controller.hpp"
#include "engine/retries.hpp"
#include "engine/work_queue.hpp"

namespace refit::engine {

// Has a controller plan its objects, and carries the plans out, one plan at a time for each.
class ObjectReconciler {
 public:
  ObjectReconciler(Manager& manager, Controller& controller, Priority priority);

  [[nodiscard]] bool contains(std::string_view key) const { return keys_.contains(key); }
  void add(const std::string& key) { keys_.add(key); }
  // By object: its nodes that wait at the gate.
  [[nodiscard]] const auto& queues() const { return queues_; }
  // Pods or nodes have changed, so what was found undrainable is checked again in a while.
  void room_changed();
  // A new order matters at once only where a share is to spare. Others find it at their next pick.
  void line_changed();
  void forget_undrainable() { undrainable_.clear(); }
  void forget_queues() { queues_.clear(); }

 private:
  struct State {
    Instant status_due;
    int in_flight = 0;
    Retries status;
    Retries others;
    Alarm alarm;
  };

  void reconcile(const std::string& key);
  void keep_choice(const std::string& key, ObjectPlan& plan);
  void send_status(const std::string& key, State& state, ObjectPlan& plan);
  void send_others(const std::string& key, State& state, ObjectPlan& plan);
  void rest_after_round(Duration rest);

  Manager& manager_;
  Controller& controller_;
  Keys& keys_;
  planner::ByName<State> states_;
  planner::ByName<std::vector<gate::WaitingNodes>> queues_;
  planner::ByName<planner::ByName<gate::Wait>> undrainable_;
  planner::Names refusing_;  // The objects that had room, and refused a node.
  std::unique_ptr<kube::Call> recheck_;
  std::size_t left_in_round_ = 0;
  std::unique_ptr<kube::Call> rest_;
};

}  // namespace refit::engine
