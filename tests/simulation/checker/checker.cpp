#include "checker/checker.hpp"

namespace refit::simulation {

Checker::Checker(Scene& scene, Works& works) : scene_(scene), works_(works) {
  for (const auto* name : {"holds granted", "holds joined", "late grants stored", "late grants used",
                           "late grants withdrawn", "uses of a hold", "nodes reserved", "shares given away",
                           "protected pods evicted at a deadline", "first uses with peers to wait for"})
    scene.witness(name, 0);
  scene.witness(evictions, 0);
  scene.world.observe([this](const sim::Change& change) { on_change(change); });
}

void Checker::on_change(const sim::Change& change) {
  if (change.kind->is(kube::nodes)) return on_node(change);
  const bool is_pod = change.kind->is(kube::pods);
  if (is_pod && change.before.node_name().empty())
    bound_[std::string(change.object().uid())] = change.version;
  if (!by_operator(change)) return;
  invariant(scene_.arriving && scene_.arriving->client == change.writer,
            "each write is announced as it arrives");
  for (const auto& [kind, work] : works_) {
    if (const auto use = work->use_begun_by(change)) return check_use(*use);
  }
  if (is_pod && change.object().ns() != operator_namespace) check_eviction(change.before);
}

void Checker::on_node(const sim::Change& change) {
  if (!change.after) {
    nodes_.erase(change.before.key());
    return;
  }
  NodeFacts& facts = nodes_[change.after.key()];
  if (!by_operator(change)) {
    if (change.before.cordoned() == change.after.cordoned()) return;
    facts.cordon = change.after.cordoned() ? Owner::Admin : Owner::Nobody;
    facts.cordon_replaced = Record(change.after).open || Record(change.after).reserved;
    return;
  }
  if (facts.grant && change.before.annotation("refit.dev/verdict") == "return")
    facts.grant->is_returned = true;
  const Record before(change.before);
  const Record after(change.after);
  for (const Holder& holder : after.holders) {
    if (before.lists(holder.uid)) continue;
    const auto older =
        std::ranges::find_if(before.holders, [&](const Holder& each) { return holder.succeeds(each); });
    if (older == before.holders.end()) {
      // What it began under an earlier cordon, the admin has put back in service.
      if (facts.grant && !change.before.cordoned()) facts.grant->users.erase(holder.uid);
      check_grant(change, before, holder);
    } else if (facts.grant && facts.grant->users.contains(older->uid)) {
      facts.grant->users.insert(holder.uid);
    }
  }
  check_first_touch(change, before, after);
  check_making_way(change, before, after);
  if (change.before.cordoned() && !change.after.cordoned()) check_uncordon(change, before);
  note_cordon(change, after);
  if (!after.open && !after.reserved) facts.cordon_replaced = false;
  if (after.takes_share) return;
  if (facts.grant && facts.grant->unproven) scene_.witness("late grants withdrawn");
  facts.grant.reset();
}

void Checker::note_cordon(const sim::Change& change, const Record& after) {
  Owner& owner = nodes_[change.after.key()].cordon;
  const Record before(change.before);
  const bool handed_over =
      (before.reserved && is_quarantined(change.before)) ||
      (before.open && (change.before.label(ignore_label) == "true" || is_quarantined(change.before))) ||
      std::ranges::any_of(before.holders, [&](const Holder& holder) {
        return !after.lists(holder.uid) && work_of(holder).hands_over(holder, change.after);
      });
  if (!change.after.cordoned()) {
    owner = Owner::Nobody;
  } else if (!change.before.cordoned()) {
    owner = Owner::Refit;
    if (!after.open && !after.reserved)
      scene_.violate(1, "a node was cordoned without a hold", change.after.key());
  } else if (handed_over && (after.foreign_cordon || (!after.open && !after.reserved))) {
    owner = Owner::Admin;
  }
}

void Checker::check_uncordon(const sim::Change& change, const Record& before) {
  const std::string& name = change.after.key();
  const NodeFacts& facts = nodes_[name];
  // A cordon that is lifted and put back before the operator hears of either looks like its own.
  const bool unseen = facts.cordon_replaced && (before.open || before.reserved) && !before.foreign_cordon;
  if ((!facts.grant && !before.reserved) || (facts.cordon == Owner::Admin && !unseen))
    return scene_.violate(4, "someone else's cordon was lifted", name);
  if (is_quarantined(change.before) && (before.reserved || !is_quarantined(facts.grant->node)))
    scene_.violate(4, "a node that another tool had claimed was uncordoned", name);
  if (before.reserved) return;

  const auto& users = facts.grant->users;
  for (const Holder& holder : before.holders) {
    const auto reason = work_of(holder).reason_to_stay(holder, change.after, users.contains(holder.uid));
    if (reason.empty()) continue;
    scene_.violate(4, "a node was uncordoned while " + reason,
                   fmt::format("{}, held by {}", name, holder.name));
  }
  if (facts.grant->is_returned) return;
  if (!users.empty() && facts.grant->node.ready() && !change.after.ready())
    scene_.violate(4, "a node was released before it was Ready again", name);
  if (!users.empty() && lacks_network(change.after) && !lacks_network(facts.grant->node))
    scene_.violate(4, "a node was released in a worse state than at its grant", name);
}

bool Checker::is_admins_cordon(const std::string& node) const {
  const auto found = nodes_.find(node);
  return found != nodes_.end() && found->second.cordon == Owner::Admin;
}

std::string Checker::leftover() const {
  for (const auto& [name, node] : scene_.all(kube::nodes)) {
    if (node.cordoned()) return fmt::format("a node is still cordoned: {}", name);
    for (const auto& [key, value] : node.metadata()["annotations"].members()) {
      if (key == hold_annotation || key.contains("/cordon_") || key.contains("scale-down") ||
          key.contains("karpenter"))
        return fmt::format("a node still has a hold's annotation: {} on {}", key, name);
    }
    if (to_text(node["spec"].value()).contains("refit.dev"))
      return fmt::format("a node still has the gate's taint: {}", name);
    if (node.labels().contains(held_label)) return fmt::format("a node still has a hold's label: {}", name);
    for (const auto* type : {"MaintenancePlanned", "MaintenanceInProgress", "DrainInProgress", "Drained"}) {
      if (node.condition(type))
        return fmt::format("a node still has a hold's condition: {} on {}", type, name);
    }
  }
  for (const Object& pod : scene_.world.list(kube::pods, operator_namespace)) {
    if (is_live_step(pod)) return fmt::format("a pod of the operator's is still there: {}", pod.key());
  }
  for (const auto& [key, job] : scene_.all(kube::jobs)) {
    if (!is_over(job) || !job["spec"]["ttlSecondsAfterFinished"])
      return fmt::format("a Job will never expire: {}", key);
  }
  return "";
}

}  // namespace refit::simulation
