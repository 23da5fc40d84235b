#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "record.hpp"
#include "scene.hpp"

namespace refit::simulation {

// What one object may ask of the gate. It is settled when the object is made.
struct Terms {
  bool skips_policies = false;
  bool deletes_pods = false;   // In place of evicting them.
  bool protects_pods = false;  // Those with the protected label.
  bool forces = false;         // It may evict pods that will not come back.
};

// Something that needs a hold is starting.
struct Use {
  std::string node;
  std::string holder_uid;
  bool needs_drain = true;
  bool restarts = false;                     // A reboot or a restart of services.
  std::function<bool(const Object&)> harms;  // Pods that must be gone, whatever a drain would leave.
};

// One kind of work: its objects, what admins do to them, and what the promises mean for it. Its constructor
// takes the Scene, makes the first objects and offers its acts. A new kind is one file in work/.
class Work {
 public:
  virtual ~Work() = default;

  [[nodiscard]] virtual Terms terms(const Holder& holder) const = 0;
  // For each write of an operator's.
  [[nodiscard]] virtual std::optional<Use> use_begun_by(const sim::Change& change) const = 0;
  // Promise 1, for limits of its own. `node` is as it was before the grant.
  virtual void check_grant(const Holder& /*holder*/, const Object& /*node*/) {}
  // Promise 4: why the holder cannot have let go of a node that is being uncordoned, or nothing.
  [[nodiscard]] virtual std::string reason_to_stay(const Holder& holder, const Object& node,
                                                   bool has_used_hold) const = 0;
  // Promise 4: whether the cordon is to stay, as the admin's, now that this holder has left the record.
  [[nodiscard]] virtual bool hands_over(const Holder& /*holder*/, const Object& /*node*/) const {
    return false;
  }
  // For what only its own model of the hosts can say. Faults may spoil that afterwards.
  virtual void behave(const sim::Launch& /*launch*/, sim::Fate& /*fate*/) {}
  // Promise 5. It hears of every container that starts.
  virtual void check_launch(const sim::Launch& /*launch*/, const sim::Fate& /*fate*/) {}
  // Promise 7, once nothing has moved for a while.
  virtual void check_reasons() = 0;

  // What its admin does from time to time once faults have stopped.
  virtual void tend() = 0;
  // Promises 6 and 8: some work that is left, or nothing. While there is a sick node, that is left out.
  [[nodiscard]] virtual std::string unfinished() const = 0;
};

// By the kind that hold records name.
using Works = std::map<std::string, std::unique_ptr<Work>, std::less<>>;
using WorkMakers = std::map<std::string, std::unique_ptr<Work> (*)(Scene&)>;

inline WorkMakers& work_makers() {
  static WorkMakers makers;
  return makers;
}

// To initialise a constant in the kind's file.
template <typename Kind>
bool add_work(const std::string& kind) {
  return work_makers()
      .emplace(kind, [](Scene& scene) -> std::unique_ptr<Work> { return std::make_unique<Kind>(scene); })
      .second;
}

}  // namespace refit::simulation
