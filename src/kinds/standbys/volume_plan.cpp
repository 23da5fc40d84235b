#include "kinds/standbys/volume_plan.hpp"

#include <algorithm>

#include "kinds/standbys/node_chooser.hpp"
#include "kinds/standbys/scorers.hpp"
#include "model/names.hpp"

namespace refit::standbys {
namespace {

// For a pod that was steered by the label to be bound, and seen.
constexpr Duration release_delay = 30s;
constexpr Duration oldest_reading = 2s;
constexpr Duration unfit_patience = 60s;
constexpr Duration error_patience = 120s;
constexpr Duration silence_patience = 300s;
constexpr Duration failure_pause = 300s;
constexpr std::size_t nodes_to_try = 3;
constexpr std::string_view failed_to_attach = "AttachFailed";

json::object patch_of(const model::Identity& object) {
  return {{"metadata", json::object{{"resourceVersion", object.resource_version}}}};
}

json::object claim_patch(const model::PersistentVolumeClaim& claim, bool finalizer,
                         const json::value& pending) {
  auto patch = patch_of(claim);
  object_at(patch, {"metadata", "annotations"})[model::PendingStandby::annotation] = pending;
  if (finalizer != claim.has_standby_finalizer())
    planner::set_finalizer(patch, *claim.finalizers, claim.standby_finalizer, finalizer);
  return patch;
}

class VolumePass {
 public:
  VolumePass(const Objects& objects, const planner::Names& held, const std::string& claim, Memory& memory,
             Instant now)
      : objects_(objects),
        cluster_(objects.cluster),
        held_(held),
        volume_(objects, claim),
        memory_(memory),
        now_(now) {}

  VolumePlan plan() && {
    const auto* claim = volume_.claim;
    const bool is_marked = claim != nullptr && (claim->has_standby_finalizer() || pending());
    if (volume_.owner == nullptr && !is_marked && cluster_.attachments_for(volume_.key).empty()) return {};
    auto& report = plan_.report.emplace(Report::of(volume_));
    if (volume_.is_served()) chooser_.emplace(cluster_, held_, volume_);
    const auto lull = reason_to_have_none();
    std::tie(report.verdict, report.message) =
        lull.value_or(Lull(Verdict::Ready, "its standbys are attached"));
    release_standbys(lull.has_value());
    if (!lull) add_standby();
    if (claim != nullptr) keep_claim(*claim);
    std::erase_if(memory_.retries, [&](const auto& item) {
      return !asked_of_.contains(item.first) && now_ >= item.second.due() + failure_pause;
    });
    return std::move(plan_);
  }

 private:
  using Lull = std::pair<Verdict, std::string>;

  bool reached(Instant time) {
    if (now_ < time) keep_earliest(plan_.wake_at, time);
    return now_ >= time;
  }

  void tell(Verdict verdict, std::string message) {
    if (verdict < plan_.report->verdict)
      std::tie(plan_.report->verdict, plan_.report->message) = Lull(verdict, std::move(message));
  }

  // The first that is due is taken.
  void propose(Request request) {
    asked_of_.insert(request.node);
    const auto& retry = memory_.retries[request.node];
    if (!retry.error().empty()) tell(Verdict::WriteRefused, retry.error());
    if (!plan_.request && reached(retry.due())) plan_.request = std::move(request);
  }

  [[nodiscard]] const model::PendingStandby* pending() const {
    return volume_.claim != nullptr && *volume_.claim->pending_standby ? &**volume_.claim->pending_standby
                                                                       : nullptr;
  }

  [[nodiscard]] bool is_being_drained() const {
    return std::ranges::any_of(volume_.used_on, [&](const std::string& name) {
      if (!held_.contains(name)) return false;
      const auto hold = model::Hold::readable(cluster_.nodes.get(name)->annotations);
      return hold && hold->standbys && std::ranges::count(hold->standbys->claims, volume_.key) > 0;
    });
  }

  std::optional<Lull> reason_to_have_none() {
    const bool is_unused = cluster_.users_of(volume_.key).empty();
    memory_.unused_since = is_unused ? std::optional(memory_.unused_since.value_or(now_)) : std::nullopt;
    if (volume_.owner == nullptr) return Lull(Verdict::Unused, "no StandbyVolume selects it");
    if (volume_.claim->deleting) return Lull(Verdict::Unused, "it is being deleted");
    if (!volume_.terms) return Lull(Verdict::NotShareable, volume_.terms.error().message);
    if (volume_.claim->resizing) return Lull(Verdict::Unused, "it is being resized");
    if (is_unused && (volume_.standbys.empty() || reached(*memory_.unused_since + volume_.owner->idle)))
      return Lull(Verdict::Unused, "no pod uses it");
    plan_.urgency.delays_pods = is_being_drained();
    if (volume_.owner->always || plan_.urgency.delays_pods) return std::nullopt;
    // A move is over once its pod has a node again.
    if (!volume_.standbys.empty() && std::ranges::all_of(volume_.users, &model::Pod::terminating))
      return std::nullopt;
    return Lull(Verdict::AwaitingDrain, "it gets a standby when its node is drained");
  }

  // How many slots its node would lack with this standby, if those that should go before it were gone.
  [[nodiscard]] std::optional<std::int64_t> slots_lacking(const model::Attachment& standby) const {
    const auto free = free_slots(cluster_, standby.node, standby.driver);
    if (!free || *free > 0) return std::nullopt;
    const auto turn = [](const model::Attachment& each) {
      return std::tuple(!each.deleted, each.release_reason.empty(), std::string_view(each.name));
    };
    return -*free -
           std::ranges::count_if(cluster_.attachments_on(standby.node), [&](const model::Attachment* other) {
             return other->driver == standby.driver && turn(*other) < turn(standby) &&
                    (other->deleted || (other->is_own() && !is_in_use(cluster_, *other)));
           });
  }

  // Why a pod is waiting for it to go. `rest` counts it and the standbys that would go after it.
  [[nodiscard]] std::string_view reason_to_hurry(const Standby& standby, std::int64_t rest) const {
    const auto fails = [&](const model::Attachment* each) {
      return !each->attach_error.empty() && volume_.used_on.contains(each->node);
    };
    if (std::ranges::any_of(volume_.others, fails)) return "PrimaryFailed";
    if (volume_.terms && std::ssize(volume_.used_on) + rest > volume_.terms->most_attachments)
      return "AttachmentNeeded";
    return slots_lacking(*standby.attachment) > 0 ? "SlotNeeded" : "";
  }

  std::string_view reason_to_release(const Standby& standby, std::int64_t rest,
                                     planner::ByName<Instant>& unfit_since) {
    const auto& attachment = *standby.attachment;
    if (attachment.volume != volume_.disk->name || rest > volume_.quota()) return "NotWanted";
    if (held_.contains(attachment.node)) return "NodeHeld";
    if (standby.state != State::Ready &&
        reached(attachment.created + (standby.state == State::Failed ? error_patience : silence_patience)))
      return failed_to_attach;
    if (chooser_->suits(attachment.node) && slots_lacking(attachment).value_or(-1) < 0) return "";
    const auto since = unfit_since[attachment.uid] =
        memory_.unfit_since.try_emplace(attachment.uid, now_).first->second;
    return reached(since + unfit_patience) ? "NodeUnfit" : "";
  }

  void release_standbys(bool all) {
    planner::ByName<Instant> unfit_since;
    planner::ByName<Instant> unlabelled_since;
    auto rest = std::ssize(volume_.standbys);
    for (const auto& standby : volume_.standbys) {
      auto reason = reason_to_hurry(standby, rest);
      const bool hurries = !reason.empty();
      plan_.urgency.delays_pods = plan_.urgency.delays_pods || hurries;
      if (standby.state == State::Releasing) {
        continue_release(*standby.attachment, hurries, unlabelled_since);
      } else {
        if (!hurries) reason = all ? "NotWanted" : reason_to_release(standby, rest, unfit_since);
        if (!reason.empty()) announce(*standby.attachment, reason);
      }
      --rest;
    }
    memory_.unfit_since = std::move(unfit_since);
    memory_.unlabelled_since = std::move(unlabelled_since);
  }

  void announce(const model::Attachment& attachment, std::string_view reason) {
    auto patch = patch_of(attachment);
    object_at(patch, {"metadata", "annotations"})[attachment.release_annotation] = reason;
    propose({attachment.node, Announce{attachment, std::move(patch)}});
  }

  void continue_release(const model::Attachment& attachment, bool hurries,
                        planner::ByName<Instant>& unlabelled_since) {
    const auto& name = attachment.node;
    if (attachment.release_reason == failed_to_attach &&
        memory_.failures[name].attachment_uid != attachment.uid) {
      memory_.failures[name] = {
          attachment.uid, now_,
          attachment.attach_error.empty() ? "the driver did not answer" : attachment.attach_error};
    }
    if (attachment.deleted) {
      if (attachment.detach_error.empty() && !reached(*attachment.deleted + silence_patience)) return;
      return tell(
          Verdict::DetachStuck,
          fmt::format(
              "VolumeAttachment {} on node {} has yet to be detached: {}", attachment.name, name,
              attachment.detach_error.empty() ? "the driver does not answer" : attachment.detach_error));
    }
    const auto* node = cluster_.nodes.get(name);
    if (node != nullptr && node->labels.contains(model::own::steering_label(attachment.volume))) return;
    const auto since = unlabelled_since[attachment.uid] =
        memory_.unlabelled_since.try_emplace(attachment.uid, now_).first->second;
    if (!hurries && !reached(since + release_delay)) return;
    const auto& read = memory_.just_read;
    const bool is_confirmed = read && read->node == name && now_ - read->asked < oldest_reading;
    propose(is_confirmed ? Request{name, Detach{attachment}} : Request{name, Confirm{}});
  }

  void add_standby() {
    const auto count = [&](State state) {
      return std::ranges::count(volume_.standbys, state, &Standby::state);
    };
    if (count(State::Ready) >= volume_.quota()) memory_.failures.clear();
    if (volume_.quota() == 0)
      return tell(Verdict::NoEligibleNode, "its pods take all the attachments that the disk allows");
    for (const auto& each : volume_.standbys) {
      if (each.state != State::Attaching && each.state != State::Failed) continue;
      tell(Verdict::Attaching, fmt::format("it is being attached to node {}{}{}", each.node(),
                                           each.error().empty() ? "" : ": ", each.error()));
    }
    const bool gave_up = is_pausing_after_failures();
    plan_.urgency.missing = volume_.quota() - (std::ssize(volume_.standbys) - count(State::Releasing));
    if (plan_.urgency.missing <= 0 || gave_up) return;
    if (volume_.users.empty() || !volume_.is_settled())
      return tell(Verdict::AwaitingPrimary,
                  "a standby is placed once the disk is attached for a pod, and to no former node");
    if (std::ssize(volume_.others) + std::ssize(volume_.standbys) >= volume_.terms->most_attachments)
      return tell(Verdict::Attaching, "an earlier standby has yet to be detached");
    const auto node = next_node();
    if (!node)
      return tell(pending() != nullptr ? Verdict::Attaching : Verdict::NoEligibleNode, node.error().message);
    tell(Verdict::Attaching, "it is being attached to node " + *node);
    model::PendingStandby next{*node, std::chrono::floor<std::chrono::seconds>(now_)};
    // The note is about to be replaced, so its doubt is taken over.
    if (pending() != nullptr) memory_.creations_settle = settles_at(*pending());
    propose({*node, Attach{*volume_.claim, claim_patch(*volume_.claim, true, json::value(next.text())),
                           *volume_.disk, next, *volume_.terms}});
  }

  bool is_pausing_after_failures() {
    if (memory_.failures.empty()) return false;
    const auto& [node, last] =
        *std::ranges::max_element(memory_.failures, {}, [](const auto& item) { return item.second.time; });
    const bool all_failed =
        !chooser_->pick([&](const std::string& each) { return !memory_.failures.contains(each); });
    if (memory_.failures.size() < nodes_to_try && !all_failed) return false;
    tell(Verdict::AttachFailed, fmt::format("{} of the nodes failed to attach it, the last being {}: {}",
                                            memory_.failures.size(), node, last.error));
    return !reached(last.time + failure_pause);
  }

  [[nodiscard]] Result<std::string> next_node() const {
    if (const auto* earlier = pending()) {
      auto same = chooser_->pick([&](const std::string& node) { return node == earlier->node; });
      return same ? same : invalid("a request to attach it to node {} may still arrive", earlier->node);
    }
    auto untried = chooser_->pick([&](const std::string& node) { return !memory_.failures.contains(node); });
    return untried ? untried : chooser_->pick([](const std::string&) { return true; });
  }

  [[nodiscard]] Instant settles_at(const model::PendingStandby& note) const {
    if (note == memory_.own_pending) return memory_.creations_settle;
    return std::max(memory_.creations_settle, note.since + creation_afterlife);
  }

  // Nothing else keeps a disk from being deleted under an inline attachment, even one that a pod has taken
  // over.
  void keep_claim(const model::PersistentVolumeClaim& claim) {
    if (const auto* note = pending()) {
      if (!reached(settles_at(*note))) return;
      const auto* disk = volume_.disk;
      return propose(
          {"", PatchClaim{
                   claim, claim_patch(claim, claim.has_standby_finalizer(), nullptr),
                   disk != nullptr ? model::attachment_name(disk->handle, disk->driver, note->node) : ""}});
    }
    const bool is_needed =
        objects_.is_winding_up() ? !volume_.standbys.empty() : !cluster_.attachments_for(volume_.key).empty();
    if (is_needed != claim.has_standby_finalizer() && !(is_needed && claim.deleting))
      propose({"", PatchClaim{claim, claim_patch(claim, is_needed, nullptr)}});
  }

  const Objects& objects_;
  const planner::Cluster& cluster_;
  const planner::Names& held_;
  const Volume volume_;
  Memory& memory_;
  Instant now_;
  std::optional<NodeChooser> chooser_;  // If the volume is served.
  planner::Names asked_of_;             // The nodes of the requests that were proposed.
  VolumePlan plan_;
};

}  // namespace

VolumePlan plan_volume(const Objects& objects, const planner::Names& held, const std::string& claim,
                       Memory& memory, Instant now) {
  return VolumePass(objects, held, claim, memory, now).plan();
}

}  // namespace refit::standbys
