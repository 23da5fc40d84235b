#pragma once

#include <string>

#include "engine/executor.hpp"
#include "engine/retries.hpp"

namespace refit::engine {

// Keeps up the status of a kind whose status holds no decisions.
class StatusDriver {
 public:
  StatusDriver(kube::Clock& clock, Executor& executor, const kube::Resource& resource, WorkQueue& queue,
               Duration interval)
      : clock_(clock), executor_(executor), resource_(resource), queue_(queue), interval_(interval) {}

  // Whether a status could be written now. If not, the object is marked again when it can.
  [[nodiscard]] bool due(const std::string& name);
  void write(const model::Meta& object, JsonView stored, const json::object& status,
             std::optional<Instant> changes);
  void forget(const std::string& name) { states_.erase(name); }

 private:
  struct State {
    bool in_flight = false;
    Instant next_write;
    Retries backoff;
    Alarm alarm;
  };

  kube::Clock& clock_;
  Executor& executor_;
  kube::Resource resource_;
  WorkQueue& queue_;
  Duration interval_;
  planner::ByName<State> states_;
};

}  // namespace refit::engine
