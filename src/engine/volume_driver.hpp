#pragma once

#include <string>

#include "engine/executor.hpp"
#include "engine/retries.hpp"
#include "engine/volume_queue.hpp"

namespace refit::engine {

// Plans the standbys of claims and sends their requests. A volume has one request under way at most, and only
// one volume is being given a standby at a time, so that each choice of a node knows of all earlier ones.
class VolumeDriver {
 public:
  VolumeDriver(kube::Clock& clock, Fleet& fleet, Marks& marks, Executor& executor)
      : clock_(clock), fleet_(fleet), marks_(marks), executor_(executor) {}

  // Reports on the volume, and queues it if it has a request to send.
  void survey(const std::string& claim);
  // Sends the most urgent request. Returns whether there was one, and room for it.
  bool start_next();

 private:
  struct State {
    standbys::Memory memory;
    bool busy = false;
    Alarm alarm;
  };

  [[nodiscard]] standbys::VolumePlan plan(const std::string& claim);
  void enqueue(const std::string& claim, const standbys::VolumePlan& plan);
  void perform(const std::string& claim, const standbys::Request& request, const Executor::Done& done);
  void attach(const standbys::Attach& request, const Executor::Done& done);
  void create(const standbys::Attach& request, const json::object& manifest, const Executor::Done& done);
  void patch_claim(const model::Identity& claim, const json::object& patch, Executor::Done done);
  void confirm(const std::string& claim, const std::string& node, const Executor::Done& done);

  kube::Clock& clock_;
  Fleet& fleet_;
  Marks& marks_;
  Executor& executor_;
  planner::ByName<State> states_;
  VolumeQueue attachings_;
  VolumeQueue others_;
  bool attaching_ = false;
  int others_under_way_ = 0;
};

}  // namespace refit::engine
