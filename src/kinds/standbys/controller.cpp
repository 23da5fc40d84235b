#include "engine/manager.hpp"
#include "kinds/standbys/claim_reconciler.hpp"
#include "kinds/standbys/node_part.hpp"

namespace refit::standbys {
namespace {

using engine::Change;

struct SteeringLabels final : engine::NodeWork {
  SteeringLabels(const Objects& its_objects, planner::NodePass& its_pass)
      : objects(its_objects), pass(its_pass) {}
  void advance() override { keep_steering_labels(objects, pass); }

  const Objects& objects;
  planner::NodePass& pass;
};

// Its own keys are StandbyVolumes, whose status only sums their claims up. With the feature off it watches
// nothing, and only takes steering labels away.
class Controller final : public engine::Controller {
 public:
  explicit Controller(engine::Manager& manager)
      : manager_(manager),
        keys_(manager, *this, engine::Priority::Status),
        claims_(manager, objects_, std::bind_front(&Controller::keep_report, this)) {
    if (!cluster_.settings.standby_volumes) return;
    auto& informers = manager.informers;
    informers.watch(StandbyVolume::kind, {engine::resource_of<StandbyVolume>}, objects_,
                    objects_.standby_volumes);
    informers.watch("VolumeAttachment", {kube::attachments}, cluster_, cluster_.attachments);
    informers.watch("StorageClass", {kube::storage_classes}, cluster_, cluster_.storage_classes);
    informers.watch("CSIDriver", {kube::csi_drivers}, cluster_, cluster_.csi_drivers);
    const auto on_change = [this](const auto& change) { changed(change); };
    informers.on_change(objects_.standby_volumes, on_change);
    informers.on_change(cluster_.attachments, on_change);
    informers.on_change(cluster_.nodes, on_change);
    informers.on_change(cluster_.pods, on_change);
    informers.on_change(cluster_.config_maps, on_change);
    informers.on_change(cluster_.storage_classes, [this](const auto&) { start(); });
    informers.on_change(cluster_.csi_drivers, [this](const auto&) { start(); });
    informers.on_change(cluster_.claims, [this](const auto& change) { queue_claim(change.object().key()); });
    informers.on_change(cluster_.volumes, [this](const auto& change) { queue_claim(change.object().claim); });
    informers.on_change(cluster_.csi_nodes,
                        [this](const auto& change) { queue_claims_on(change.object().name); });
  }

  void start() override {
    if (!cluster_.settings.standby_volumes) return;
    cluster_.claims.for_each([this](const auto& claim) { queue_claim(claim->key()); });
    for (const auto& item : cluster_.attachments) queue_claim(item.second->claim);
    for (const auto& item : objects_.standby_volumes) keys_.add(item.first);
  }

  void count_node(const model::Node& node, bool standing_changed) override {
    if (standing_changed) queue_claims_on(node.name);
  }

  std::unique_ptr<engine::NodeWork> work_on(const engine::NodeContext& context) override {
    return std::make_unique<SteeringLabels>(objects_, context.pass);
  }

  std::optional<engine::ObjectPlan> reconcile(const std::string& key,
                                              const gate::ReconcileInput& input) override {
    const auto* object = objects_.standby_volumes.get(key);
    if (object == nullptr) return std::nullopt;
    if (input.now < input.status_due) return engine::ObjectPlan{.wake_at = input.status_due};
    engine::ObjectPlan plan;
    plan.set_status(*object, render_status(*object, reports_, input.now), input.now + 1s);
    return plan;
  }

  // The standbys that are on the node, and those of its pods.
  void describe(const model::Node& node, engine::NodeDetails& details) const override {
    std::vector<std::string> lines;
    for (const auto& claim : claims_on(cluster_, node.name)) {
      const auto report = Report::of({objects_, claim});
      for (const auto& each : report.standbys) {
        if (each.node != node.name && !report.primaries.contains(node.name)) continue;
        array_at(details.members, "standbys").emplace_back(each.to_json()).get_object()["claim"] = claim;
        lines.push_back(fmt::format("{}: {} {}{}{}", claim, model::name_of(each.state),
                                    each.node == node.name ? "here" : "on node " + each.node,
                                    each.error.empty() ? "" : ": ", each.error));
      }
    }
    if (!lines.empty()) details.sections.emplace_back("Standby volumes", std::move(lines));
  }

  [[nodiscard]] std::optional<model::Wait> prepare_moves(planner::NodePass& pass,
                                                         const planner::Pods& leaving, model::Hold& hold,
                                                         Instant since, Instant latest) const override {
    if (objects_.standby_volumes.empty()) return std::nullopt;
    return await_standbys(objects_, pass, manager_.gate.ledger.held(), leaving, hold, since, latest);
  }

 private:
  void changed(const Change<StandbyVolume>& change) {
    keys_.add(change.object().key());
    if (change.keeps_spec()) return;
    for (const auto* claim : cluster_.claims.in_namespace(change.object().ns)) queue_claim(claim->key());
  }

  void changed(const Change<model::Attachment>& change) {
    const auto& attachment = change.object();
    queue_claim(attachment.claim);
    if (const auto* disk = cluster_.volumes.get(attachment.volume)) queue_claim(disk->claim);
    queue_claims_on(attachment.node);
  }

  void changed(const Change<model::Node>& change) {
    if (!change.is_update() || change.after->differs_from(*change.before) ||
        change.after->volumes != change.before->volumes)
      queue_claims_on(change.object().name);
  }

  void changed(const Change<model::Pod>& change) {
    const auto& pod = change.object();
    look_again_later();
    for (const auto& claim : pod.claims) queue_claim(claim);
    if (!pod.claims->empty() && !pod.node->empty()) queue_claims_on(pod.node);
  }

  // Helm takes the request away a moment before it stops this operator, which must not begin again in
  // between.
  void changed(const Change<model::ConfigMap>& change) {
    if (change.object().name != model::own::release_standbys) return;
    start();
    if (change.after != nullptr) return;
    objects_.was_just_winding_up = true;
    winding_up_ = manager_.clock.after(2min, [this] {
      objects_.was_just_winding_up = false;
      start();
    });
  }

  void queue_claim(const std::string& claim) {
    if (!claim.empty()) claims_.add(claim);
  }

  void queue_claims_on(const std::string& node) {
    for (const auto& claim : claims_on(cluster_, node)) queue_claim(claim);
    look_again_later();
  }

  // Any pod or node can make a standby's node fit or unfit. The more volumes there are, the less often they
  // look.
  void look_again_later() {
    if (next_look_ || reports_.empty()) return;
    next_look_ = manager_.clock.after(5s + 50ms * std::ssize(reports_), [this] {
      for (const auto& item : reports_) queue_claim(item.first);
      next_look_.reset();
    });
  }

  void keep_report(const std::string& claim, const std::optional<Report>& report) {
    // A drain there may be waiting for a standby.
    for (const auto* pod : cluster_.users_of(claim)) {
      if (report && manager_.gate.ledger.standing(*pod->node).held) manager_.nodes.add(*pod->node);
    }
    const auto had = reports_.extract(claim);
    if (report) reports_.emplace(claim, *report);
    if (had && had.mapped() == report) return;
    for (const auto* each : {had ? &std::as_const(had.mapped()) : nullptr, report ? &*report : nullptr}) {
      if (each == nullptr) continue;
      if (!each->owner.empty()) keys_.add(each->owner);
      for (const auto& node : each->steered_to) manager_.nodes.add(node);
      for (const auto& standby : each->standbys) manager_.nodes.add(standby.node);
    }
  }

  engine::Manager& manager_;
  planner::Cluster& cluster_ = manager_.cluster;
  Objects objects_{cluster_};
  engine::ObjectReconciler keys_;
  ClaimReconciler claims_;
  Reports reports_;
  std::unique_ptr<kube::Call> next_look_;
  std::unique_ptr<kube::Call> winding_up_;
};

}  // namespace

engine::Kind kind() { return {engine::make<Controller>, {}, {engine::resource_of<StandbyVolume>}}; }

}  // namespace refit::standbys
