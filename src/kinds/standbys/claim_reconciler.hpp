#pragma once

#include <string>

#include "engine/manager.hpp"
#include "kinds/standbys/claim_queue.hpp"
#include "kinds/standbys/report.hpp"

namespace refit::standbys {

// Plans the standbys of claims and sends their requests. A volume has one request under way at most, and only
// one volume is being given a standby at a time, so that each choice of a node knows of all earlier ones.
class ClaimReconciler {
 public:
  using OnReport = std::function<void(const std::string& claim, const std::optional<Report>&)>;

  ClaimReconciler(engine::Manager& manager, const Objects& objects, OnReport on_report);
  void add(const std::string& claim) { claims_.add(claim); }

 private:
  struct State {
    Memory memory;
    bool busy = false;
    engine::Alarm alarm;
  };

  // Reports on the volume, and queues it if it has a request to send.
  void reconcile(const std::string& claim);
  // The most urgent, if there is room for it.
  void send_next();
  [[nodiscard]] VolumePlan plan(const std::string& claim);
  void enqueue(const std::string& claim, const VolumePlan& plan);
  void perform(const std::string& claim, const Request& request, const engine::Done& done);
  void attach(const Attach& request, const engine::Done& done);
  void create(const Attach& request, const json::object& manifest, const engine::Done& done);
  void patch_claim(const model::Identity& claim, const json::object& patch, engine::Done done);
  void confirm(const std::string& claim, const std::string& node, const engine::Done& done);

  engine::Manager& manager_;
  const Objects& objects_;
  OnReport on_report_;
  engine::Keys& claims_;
  engine::Keys& sending_;  // Has one key while a request may be able to leave.
  planner::ByName<State> states_;
  ClaimQueue attachings_;
  ClaimQueue others_;
  bool attaching_ = false;
  int others_under_way_ = 0;
};

}  // namespace refit::standbys
