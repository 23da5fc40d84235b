#include "engine/volume_driver.hpp"

#include "base/log.hpp"
#include "base/overloaded.hpp"
#include "engine/resources.hpp"

namespace refit::engine {
namespace {

constexpr int most_other_steps = 4;

bool attaches(const standbys::Step& step) { return std::holds_alternative<standbys::Attach>(step.action); }

}  // namespace

standbys::VolumePlan VolumeDriver::plan(const std::string& claim) {
  auto& state = states_[claim];
  auto found = standbys::plan_volume(fleet_.cluster, fleet_.ledger.held(), claim, state.memory, clock_.now());
  state.memory.just_read.reset();
  state.alarm.set(clock_, found.wake_at, marks_.volumes, claim);
  fleet_.file_volume(claim, found.report);
  if (!found.report && !state.busy) states_.erase(claim);
  return found;
}

void VolumeDriver::enqueue(const std::string& claim, const standbys::VolumePlan& plan) {
  for (auto* queue : {&attachings_, &other_steps_}) {
    const bool belongs = plan.step && attaches(*plan.step) == (queue == &attachings_);
    belongs ? queue->put(claim, plan.urgency) : queue->remove(claim);
  }
}

void VolumeDriver::survey(const std::string& claim) {
  if (!states_[claim].busy)
    enqueue(claim, plan(claim));  // Otherwise it is marked again when its step is over.
}

bool VolumeDriver::start_next() {
  const bool to_attach = !attaching_ && !attachings_.empty();
  if (!to_attach && (others_under_way_ >= most_other_steps || other_steps_.empty())) return false;
  const auto claim = (to_attach ? attachings_ : other_steps_).take();
  const auto next = plan(claim);
  if (!next.step || attaches(*next.step) != to_attach) {
    enqueue(claim, next);
    return true;
  }
  states_.at(claim).busy = true;
  to_attach ? void(attaching_ = true) : void(++others_under_way_);
  perform(claim, *next.step, [this, claim, to_attach, node = next.step->node](const Result<>& outcome) {
    to_attach ? void(attaching_ = false) : void(--others_under_way_);
    auto& state = states_.at(claim);
    state.busy = false;
    state.memory.retries[node].note(outcome, claim + node, clock_.now());
    marks_.volumes.mark(claim);
  });
  return true;
}

void VolumeDriver::perform(const std::string& claim, const standbys::Step& step, const Executor::Done& done) {
  std::visit(Overloaded{
                 [&](const standbys::Attach& action) { attach(action, done); },
                 [&](const standbys::PatchClaim& action) {
                   if (action.read_first.empty()) return patch_claim(action.claim, action.patch, done);
                   executor_.read(kube::attachments, {action.read_first},
                                  [this, action, done](const Result<>& outcome) {
                                    outcome ? patch_claim(action.claim, action.patch, done) : done(outcome);
                                  });
                 },
                 [&](const standbys::Announce& action) {
                   executor_.write(
                       kube::merge_patch(kube::attachments.path("", action.attachment.name), action.patch),
                       kube::attachments, action.attachment, done);
                 },
                 [&](const standbys::Confirm&) { confirm(claim, step.node, done); },
                 [&](const standbys::Detach& action) {
                   const auto& attachment = action.attachment;
                   log::info("detaching the standby of claim {} from node {} ({})", claim, step.node,
                             fleet_.cluster.attachments.get(attachment.name)->release_reason);
                   auto request = kube::remove(kube::attachments.path("", attachment.name), attachment.uid);
                   request.perishable = true;
                   executor_.write(std::move(request), kube::attachments, attachment, done);
                 },
             },
             step.action);
}

// The cache keeps too little of a PersistentVolume to copy it.
void VolumeDriver::attach(const standbys::Attach& step, const Executor::Done& done) {
  executor_.send(
      kube::get(kube::volumes.path("", step.disk.name)),
      [this, step, done](const Result<kube::Response>& answer) {
        const auto disk = about("cannot read PersistentVolume " + step.disk.name, kube::body_of(answer));
        if (!disk) return done(std::unexpected(disk.error()));
        if (model::Identity::from_json(*disk).resource_version != step.disk.resource_version) {
          fleet_.cache(kube::volumes).accept(*disk);
          return done(fail(ErrorKind::Conflict, "PersistentVolume {} keeps changing", step.disk.name));
        }
        auto manifest =
            model::standby_manifest(*disk, step.claim.key(), step.pending.node, step.terms.access_mode);
        patch_claim(step.claim, step.patch,
                    [this, step, done, manifest = std::move(manifest)](const Result<>& outcome) {
                      outcome ? create(step, manifest, done) : done(outcome);
                    });
      });
}

void VolumeDriver::create(const standbys::Attach& step, const json::object& manifest,
                          const Executor::Done& done) {
  auto& memory = states_.at(step.claim.key()).memory;
  memory.own_pending = step.pending;
  if (clock_.now() > step.pending.since + standbys::time_to_send)
    return done(fail(ErrorKind::Unavailable, "the API server is too slow"));
  if (std::ssize(fleet_.cluster.attachments_of(step.disk.name)) >= step.terms.most_attachments)
    return done(fail(ErrorKind::Conflict, "the disk has been attached elsewhere meanwhile"));
  log::info("attaching a standby of claim {} to node {}", step.claim.key(), step.pending.node);
  auto request = kube::create(kube::attachments.collection_path(), manifest);
  request.perishable = true;
  executor_.write(std::move(request), kube::attachments,
                  {std::string(manifest.at("metadata").at("name").as_string())},
                  [&memory, since = step.pending.since, done](const Result<>& outcome) {
                    if (!outcome && outcome.error().kind == ErrorKind::Unavailable)
                      memory.creations_settle = since + standbys::creation_afterlife;
                    done(outcome);
                  });
}

void VolumeDriver::patch_claim(const model::Identity& claim, const json::object& patch, Executor::Done done) {
  executor_.write(kube::merge_patch(kube::claims.path(claim.ns, claim.name), patch), kube::claims, claim,
                  std::move(done));
}

// The deletion follows at once, or not at all.
void VolumeDriver::confirm(const std::string& claim, const std::string& node, const Executor::Done& done) {
  executor_.read_pods_and_node(
      node, [this, claim, node, done, asked = clock_.now()](const Result<Instant>& read) {
        if (!read) return done(std::unexpected(read.error()));
        states_.at(claim).memory.just_read = {node, asked};
        const auto next = plan(claim).step;
        if (!next || next->node != node) return done({});
        if (std::holds_alternative<standbys::Detach>(next->action)) return perform(claim, *next, done);
        done(fail(ErrorKind::Unavailable,
                  "node {} cannot be read quickly enough to detach its standby safely", node));
      });
}

}  // namespace refit::engine
