#pragma once

#include <deque>
#include <functional>
#include <string>

#include "planner/core/cluster.hpp"

namespace refit::engine {

// Names in the order in which they were marked. Repeats collapse.
class WorkQueue {
 public:
  explicit WorkQueue(std::function<void()> on_marked) : on_marked_(std::move(on_marked)) {}

  void mark(const std::string& name) {
    if (!marked_.insert(name).second) return;
    order_.push_back(name);
    on_marked_();
  }

  [[nodiscard]] bool empty() const { return order_.empty(); }
  [[nodiscard]] bool contains(std::string_view name) const { return marked_.contains(name); }

  [[nodiscard]] std::string take() {
    auto name = std::move(order_.front());
    order_.pop_front();
    marked_.erase(name);
    return name;
  }

 private:
  std::function<void()> on_marked_;
  std::deque<std::string> order_;
  planner::Names marked_;
};

// What is to be planned, in order of precedence.
struct Marks {
  explicit Marks(const std::function<void()>& on_marked)
      : survey(on_marked),
        nodes(on_marked),
        rollouts(on_marked),
        operations(on_marked),
        daemon_rollouts(on_marked),
        volumes(on_marked),
        standby_volumes(on_marked),
        holds(on_marked),
        policies(on_marked),
        backlog(on_marked) {}

  WorkQueue
      survey;  // Nodes whose reports are needed before anything is decided. Their plans are not carried out.
  WorkQueue nodes;
  WorkQueue rollouts;
  WorkQueue operations;
  WorkQueue daemon_rollouts;
  WorkQueue volumes;  // By claim.
  WorkQueue standby_volumes;
  WorkQueue holds;
  WorkQueue policies;
  WorkQueue backlog;  // Nodes where a survey found something to do. They yield to nodes with news.
};

}  // namespace refit::engine
