#pragma once

#include "model/daemon_set.hpp"
#include "model/hold.hpp"
#include "planner/core/pod_index.hpp"

namespace refit::planner {

struct NodePass;

// What the gate may ask of any kind of work, besides hearing its requests. Most kinds have no answer to most.
class WorkKind {
 public:
  virtual ~WorkKind() = default;

  // Whether its objects choose nodes by this label, which a hold then must not set.
  [[nodiscard]] virtual bool selects_by(std::string_view /*label*/) const { return false; }
  // Adds the holders that it knows of from elsewhere than the node's record.
  virtual void adopt_holds(const model::Node&, Instant /*now*/, std::optional<model::Hold>&) const {}
  // Whether the holder is one of its own, and a person. A person's drain is never given up.
  [[nodiscard]] virtual bool works_by_hand(const model::HolderId&) const { return false; }
  // Its holder of the node that lends it to other work of this author's.
  [[nodiscard]] virtual std::optional<model::HolderId> lender(std::string_view /*author*/,
                                                              std::string_view /*node*/) const {
    return {};
  }

  // Notes in the hold what it does for pods that are about to leave, and has their eviction wait for that.
  // It has been at it `since`, and no wait outlasts `latest`.
  [[nodiscard]] virtual std::optional<model::Wait> prepare_moves(NodePass&, const Pods& /*leaving*/,
                                                                 model::Hold&, Instant /*since*/,
                                                                 Instant /*latest*/) const {
    return {};
  }

  // Whether one of its objects asks for this entry of waitForDaemonSets, or is what the entry names.
  [[nodiscard]] virtual bool knows_release_check(std::string_view /*entry*/) const { return false; }
  // For an entry that is no DaemonSet's own name: what is not ready on the node, if it knows of anything.
  [[nodiscard]] virtual std::string release_fault(NodePass&, const model::Hold&,
                                                  const std::string& /*entry*/) const {
    return {};
  }
  // Those that such an entry may come to stand for, so that a hold notes their pods before a reboot.
  [[nodiscard]] virtual std::vector<const model::DaemonSet*> daemon_sets() const { return {}; }
  // The last check before a disturbed node is uncordoned: what the kind has yet to do there.
  [[nodiscard]] virtual std::optional<model::Wait> release_wait(const NodePass&) const { return {}; }
};

}  // namespace refit::planner
