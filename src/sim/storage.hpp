#pragma once

#include "sim/controllers.hpp"

namespace refit::sim {

// What becomes of one call to attach, or to detach if the VolumeAttachment is terminating.
struct DriverAnswer {
  Duration takes = 4s;
  std::string error;  // The call is repeated some time after one.
};
// It may read the world, but not write to it.
using Driver = std::function<DriverAnswer(const Object& attachment)>;

// Attaches the CSI volumes of bound pods, adopting an attachment that is there already. A volume without a
// multi-node access mode is detached from one node before it is attached to the next. Pods do not wait for
// it.
[[nodiscard]] std::unique_ptr<Controller> make_attach_detach_controller(ApiServer& api, const Timing& timing);
[[nodiscard]] std::unique_ptr<Controller> make_attacher(ApiServer& api, const Timing& timing, Driver driver);

}  // namespace refit::sim
