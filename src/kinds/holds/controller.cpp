// NodeHold: the kind of work that a person does.

#include "engine/manager.hpp"
#include "kinds/holds/node_hold.hpp"

namespace refit::holds {
namespace {

using engine::Outlook;
using Answers = planner::ByName<gate::Answer>;  // By NodeHold.

class NodeHolds final : public engine::NodeWork {
 public:
  NodeHolds(const engine::NodeContext& context, std::vector<const NodeHold*> holds, Answers& known,
            engine::ObjectReconciler& keys)
      : pass_(context.pass), gate_(context.gate), holds_(std::move(holds)), known_(known), keys_(keys) {}

  void request(std::vector<gate::HoldRequest>& requests) override {
    for (const auto* hold : holds_)
      requests.push_back(
          {.id = hold->holder_id(), .mode = hold->mode, .by_hand = true, .urgent = hold->urgent});
  }

  // An answer is cleared only once the person may safely begin.
  void advance() override {
    for (const auto* hold : holds_) {
      auto& answer = answers_[hold->name] = gate_.answer(hold->holder_id());
      if (!answer.cleared) continue;
      gate_.disturb(hold->holder_id());
      const bool was_ready = hold->ready_condition()["status"].text() == "True";
      answer.cleared =
          pass_.stored.unschedulable && (was_ready || pass_.memory.read_since_cordon || pass_.freshly_read());
    }
  }

  bool report(const model::Node& /*node*/, const engine::NodePlan& plan) override {
    for (auto& [name, answer] : answers_) {
      if (!plan.changes_records) known_[name] = std::move(answer);
      keys_.add(name);
    }
    return false;
  }

 private:
  planner::NodePass& pass_;
  gate::NodeGate& gate_;
  std::vector<const NodeHold*> holds_;
  Answers answers_;
  Answers& known_;
  engine::ObjectReconciler& keys_;
};

class Controller final : public engine::Controller {
 public:
  explicit Controller(engine::Manager& manager)
      : manager_(manager), keys_(manager, *this, engine::Priority::Status) {
    manager.informers.watch(NodeHold::kind, {engine::resource_of<NodeHold>}, *this, holds_);
    manager.informers.on_change(holds_, [this](const auto& change) {
      if (!change.keeps_spec()) answers_.erase(change.object().name);
      if (change.before != nullptr) manager_.nodes.add(change.before->node);
      queue(change.object());
    });
    manager.informers.on_change(manager.cluster.nodes, [this](const auto& change) {
      if (change.is_update()) return;
      for (const auto* hold : holds_of(change.object().name)) {
        answers_.erase(hold->name);
        queue(*hold);
      }
    });
  }

  void start() override {
    for (const auto& item : holds_) queue(*item.second);
  }

  // Their nodes go before any other.
  void requeue() override {
    const auto waits = [&](const NodeHold& hold) { return !manager_.gate.ledger.standing(hold.node).held; };
    for (const auto* hold : holds_.oldest_first(waits)) manager_.nodes.add(hold->node);
  }

  std::unique_ptr<engine::NodeWork> work_on(const engine::NodeContext& context) override {
    auto holds = holds_of(context.pass.stored.name);
    std::erase_if(holds, [](const NodeHold* hold) { return hold->deleting; });
    return holds.empty() ? nullptr : std::make_unique<NodeHolds>(context, std::move(holds), answers_, keys_);
  }

  std::optional<engine::ObjectPlan> reconcile(const std::string& name,
                                              const gate::ReconcileInput& input) override {
    const auto* hold = holds_.get(name);
    if (hold == nullptr) return std::nullopt;
    engine::ObjectPlan plan;
    if (const auto ready = readiness(*hold)) {
      const auto conditions = model::conditions_to_json({*ready}, JsonView(hold->status)["conditions"],
                                                        hold->generation, input.now);
      plan.set_status(*hold, {{"observedGeneration", hold->generation}, {"conditions", conditions}},
                      input.now);
    }
    return plan;
  }

  [[nodiscard]] std::vector<engine::Explanation> explain(const gate::ReconcileInput& /*input*/,
                                                         const engine::Scope& scope) const override {
    std::vector<engine::Explanation> all;
    for (const auto& [name, hold] : holds_) {
      if (hold->deleting || !scope.takes_object(name) || !scope.takes_node(hold->node)) continue;
      auto finding = finding_of(*hold);
      finding.work = hold->holder_id();
      finding.node = hold->node;
      if (!finding.since)
        finding.since =
            parse_time(hold->ready_condition()["lastTransitionTime"].text()).value_or(hold->created);
      all.push_back({hold->holder_id(), hold->granted(), "", {std::move(finding)}});
    }
    return all;
  }

  [[nodiscard]] const model::Meta* find(const model::HolderId& id) const override {
    return id.kind == NodeHold::kind ? holds_.get(id.name) : nullptr;
  }

  [[nodiscard]] std::string reason_for(const model::HolderId& id,
                                       const model::Node& /*node*/) const override {
    return holds_.get(id.name)->reason;
  }

  [[nodiscard]] bool works_by_hand(const model::HolderId& holder) const override {
    return holder.kind == NodeHold::kind;
  }

  [[nodiscard]] std::optional<model::HolderId> lender(std::string_view author,
                                                      std::string_view node) const override {
    for (const auto& [name, hold] : holds_) {
      if (hold->node == node && model::value_of(hold->annotations, model::own::requested_by) == author)
        return hold->holder_id();
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] std::vector<const NodeHold*> holds_of(const std::string& node) const {
    return holds_.oldest_first([&](const NodeHold& hold) { return hold.node == node; });
  }

  void queue(const NodeHold& hold) {
    manager_.nodes.add(hold.node);
    keys_.add(hold.name);
  }

  // Empty until the node's next plan, which queues the hold again.
  [[nodiscard]] std::optional<model::Condition> readiness(const NodeHold& hold) {
    if (const auto error = model::value_of(manager_.gate.write_errors, hold.node);
        !error.empty() && !hold.granted())
      return {{"Ready", false, std::string(engine::write_refused_reason), std::string(error)}};
    if (!manager_.cluster.nodes.contains(hold.node))
      return {
          {"Ready", false, "NodeNotFound", fmt::format("spec.nodeName: there is no node \"{}\"", hold.node)}};
    const auto found = answers_.find(hold.name);
    if (found == answers_.end()) return std::nullopt;
    if (const auto& wait = found->second.wait; !found->second.cleared) {
      if (!wait) return {{"Ready", false, "Pending", "The node is being cleared"}};
      return {{"Ready", false, std::string(name_of(wait->reason)),
               fmt::format("{}. {}", wait->cause, remedy(wait->reason))}};
    }
    // A person starts work on this word, so an old one will not do.
    if (!manager_.nodes.is_settled(hold.node)) {
      answers_.erase(found);
      return std::nullopt;
    }
    const bool drained = hold.mode != model::HoldMode::Cordon;
    return {{"Ready", true, drained ? "Drained" : "Cordoned",
             fmt::format("The node is {} until this NodeHold is deleted",
                         drained ? "cordoned and empty" : "cordoned")}};
  }

  [[nodiscard]] engine::Finding finding_of(const NodeHold& hold) const {
    const model::Node* node = manager_.cluster.nodes.get(hold.node);
    if (node == nullptr)
      return {Outlook::Blocked, "NodeNotFound", fmt::format(R"(there is no node "{}")", hold.node),
              "Delete the NodeHold."};
    if (const JsonView told = hold.ready_condition(); told["reason"].text() == engine::write_refused_reason)
      return engine::refused_write(told["message"].string());
    if (const auto answer = answers_.find(hold.name); answer != answers_.end() && answer->second.wait)
      return engine::finding_at_gate(*answer->second.wait, *node);
    if (!hold.granted()) return {Outlook::Working, "Starting", "the operator has yet to hand the node over"};
    return {Outlook::Done, "Held", hold.reason.empty() ? "no reason was given" : hold.reason,
            hold.name == hold.node
                ? fmt::format("When the job is done: kubectl refit node release {}", hold.node)
                : fmt::format("When the job is done: kubectl delete nodehold {}", hold.name)};
  }

  engine::Manager& manager_;
  engine::ObjectReconciler keys_;
  planner::Store<NodeHold> holds_;
  Answers answers_;
};

}  // namespace

engine::Kind kind() {
  return {engine::make<Controller>, {{NodeHold::kind, engine::resource_of<NodeHold>}}, {}};
}

}  // namespace refit::holds
