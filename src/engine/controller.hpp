#pragma once

#include "engine/explanation.hpp"
#include "engine/kind.hpp"
#include "engine/node_plan.hpp"
#include "engine/object_plan.hpp"
#include "model/metric.hpp"
#include "planner/gate/node_gate.hpp"
#include "planner/steps/runner.hpp"

namespace refit::engine {

struct NodeContext {
  planner::NodePass& pass;
  gate::NodeGate& gate;
  steps::Runner& runner;
  bool afresh = true;  // More than the node and its pods may have changed since its last pass.
};

// One kind's part in a pass over one node. Making it records what the kind's steps there have done.
class NodeWork {
 public:
  virtual ~NodeWork() = default;

  virtual void request(std::vector<gate::HoldRequest>&) {}
  // After the gate has decided: starts what its answers allow.
  virtual void advance() = 0;
  // Keeps what the kind's objects must know of the node. Returns whether they are to be reconciled.
  virtual bool report(const model::Node&, const NodePlan&) { return false; }
};

// What `why` shows of a node besides its work.
struct NodeDetails {
  json::object members;
  std::vector<std::pair<std::string, std::vector<std::string>>> sections;  // Each a heading and its lines.
};

// A kind of work. Its constructor tells the manager what to watch, and what each event queues.
class Controller : public planner::WorkKind {
 public:
  // Every cache has synced.
  virtual void start() {}
  // The gate's counts, or all the nodes' reports, have changed. Queues whatever that bears on.
  virtual void requeue() {}
  // Keep its running counts of the nodes.
  virtual void count_node(const model::Node&, bool /*standing_changed*/) {}
  // What it would take to clear a node that is in line has changed.
  virtual void weigh_node(const std::string& /*name*/, const gate::Burden&) {}
  virtual void forget_node(const std::string& /*name*/) {}
  // Called before each pass, unless some node has yet to report. It may ask for a new refresh.
  virtual void conclude() {}

  // The node with the kind's keys moved to where they now belong. Empty if they are there already.
  [[nodiscard]] virtual std::optional<model::Node> migrate(const model::Node&) const { return {}; }
  // Null if it has no business there.
  [[nodiscard]] virtual std::unique_ptr<NodeWork> work_on(const NodeContext&) { return nullptr; }
  // Empty once nothing is left of the object.
  [[nodiscard]] virtual std::optional<ObjectPlan> reconcile(const std::string& key,
                                                            const gate::ReconcileInput&) = 0;

  [[nodiscard]] virtual std::vector<Explanation> explain(const gate::ReconcileInput&, const Scope&) const {
    return {};
  }
  virtual void describe(const model::Node&, NodeDetails&) const {}
  // For the history and the inventory. Null unless the object is one of its own.
  [[nodiscard]] virtual const model::Meta* find(const model::HolderId&) const { return nullptr; }
  // Why such an object is at work on the node, if its name does not say.
  [[nodiscard]] virtual std::string reason_for(const model::HolderId&, const model::Node&) const {
    return {};
  }
  // Its objects that are changing the node, with or without a hold.
  [[nodiscard]] virtual std::vector<model::HolderId> at_work_on(const model::Node&) const { return {}; }
  // What that object, or with null any, has put on the node. Returns whether all of that is finished.
  virtual bool add_versions(const model::Node&, const model::HolderId* /*only*/, StringMap&) const {
    return true;
  }
  // Whether that object, which has let go of the node, did so without having done its work there.
  [[nodiscard]] virtual bool has_given_up(const model::HolderId&, const model::Node&) const { return false; }
  virtual void add_metrics(model::Metrics&) const {}
  // How many nodes it keeps busy.
  [[nodiscard]] virtual std::int64_t load() const { return 0; }
};

template <typename Type>
std::unique_ptr<Controller> make(Manager& manager) {
  return std::make_unique<Type>(manager);
}

}  // namespace refit::engine
