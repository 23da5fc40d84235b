#include "kinds/standbys/claim_reconciler.hpp"

#include "base/log.hpp"
#include "base/overloaded.hpp"
#include "engine/controller.hpp"

namespace refit::standbys {
namespace {

constexpr int most_other_requests = 4;

bool attaches(const Request& request) { return std::holds_alternative<Attach>(request.action); }

}  // namespace

ClaimReconciler::ClaimReconciler(engine::Manager& manager, const Objects& objects, OnReport on_report)
    : manager_(manager),
      objects_(objects),
      on_report_(std::move(on_report)),
      claims_(manager.queue.make(engine::Priority::Objects, [this](const auto& claim) { reconcile(claim); })),
      sending_(manager.queue.make(engine::Priority::Objects, [this](const auto&) { send_next(); })) {}

VolumePlan ClaimReconciler::plan(const std::string& claim) {
  auto& state = states_[claim];
  auto found = plan_volume(objects_, manager_.gate.ledger.held(), claim, state.memory, manager_.clock.now());
  state.memory.just_read.reset();
  state.alarm.set(manager_.clock, found.wake_at, claims_, claim);
  on_report_(claim, found.report);
  if (!found.report && !state.busy) states_.erase(claim);
  return found;
}

void ClaimReconciler::enqueue(const std::string& claim, const VolumePlan& plan) {
  for (auto* queue : {&attachings_, &others_}) {
    const bool belongs = plan.request && attaches(*plan.request) == (queue == &attachings_);
    belongs ? queue->put(claim, plan.urgency) : queue->remove(claim);
  }
}

void ClaimReconciler::reconcile(const std::string& claim) {
  sending_.add("");
  if (!states_[claim].busy)
    enqueue(claim, plan(claim));  // Otherwise it is queued again when its request is over.
}

void ClaimReconciler::send_next() {
  const bool to_attach = !attaching_ && !attachings_.empty();
  if (!to_attach && (others_under_way_ >= most_other_requests || others_.empty())) return;
  sending_.add("");
  const auto claim = (to_attach ? attachings_ : others_).take();
  const auto next = plan(claim);
  if (!next.request || attaches(*next.request) != to_attach) return enqueue(claim, next);
  states_.at(claim).busy = true;
  to_attach ? void(attaching_ = true) : void(++others_under_way_);
  perform(claim, *next.request, [this, claim, to_attach, node = next.request->node](const Result<>& outcome) {
    to_attach ? void(attaching_ = false) : void(--others_under_way_);
    auto& state = states_.at(claim);
    state.busy = false;
    state.memory.retries[node].note(outcome, claim + node, manager_.clock.now());
    claims_.add(claim);
  });
}

void ClaimReconciler::perform(const std::string& claim, const Request& request, const engine::Done& done) {
  std::visit(Overloaded{
                 [&](const Attach& action) { attach(action, done); },
                 [&](const PatchClaim& action) {
                   if (action.read_first.empty()) return patch_claim(action.claim, action.patch, done);
                   manager_.executor.read(
                       kube::attachments, {action.read_first}, [this, action, done](const Result<>& outcome) {
                         outcome ? patch_claim(action.claim, action.patch, done) : done(outcome);
                       });
                 },
                 [&](const Announce& action) {
                   manager_.executor.write(
                       kube::merge_patch(kube::attachments.path("", action.attachment.name), action.patch),
                       kube::attachments, action.attachment, done);
                 },
                 [&](const Confirm&) { confirm(claim, request.node, done); },
                 [&](const Detach& action) {
                   const auto& attachment = action.attachment;
                   log::info("detaching the standby of claim {} from node {} ({})", claim, request.node,
                             manager_.cluster.attachments.get(attachment.name)->release_reason);
                   auto call = kube::remove(kube::attachments.path("", attachment.name), attachment.uid);
                   call.perishable = true;
                   manager_.executor.write(std::move(call), kube::attachments, attachment, done);
                 },
             },
             request.action);
}

// The cache keeps too little of a PersistentVolume to copy it.
void ClaimReconciler::attach(const Attach& request, const engine::Done& done) {
  manager_.executor.send(
      kube::get(kube::volumes.path("", request.disk.name)),
      [this, request, done](const Result<kube::Response>& answer) {
        const auto disk = about("cannot read PersistentVolume " + request.disk.name, kube::body_of(answer));
        if (!disk) return done(std::unexpected(disk.error()));
        if (model::Identity::from_json(*disk).resource_version != request.disk.resource_version) {
          manager_.informers.cache(kube::volumes.plural).accept(*disk);
          return done(fail(ErrorKind::Conflict, "PersistentVolume {} keeps changing", request.disk.name));
        }
        auto manifest = model::standby_manifest(*disk, request.claim.key(), request.pending.node,
                                                request.terms.access_mode);
        patch_claim(request.claim, request.patch,
                    [this, request, done, manifest = std::move(manifest)](const Result<>& outcome) {
                      outcome ? create(request, manifest, done) : done(outcome);
                    });
      });
}

void ClaimReconciler::create(const Attach& request, const json::object& manifest, const engine::Done& done) {
  auto& memory = states_.at(request.claim.key()).memory;
  memory.own_pending = request.pending;
  if (manager_.clock.now() > request.pending.since + time_to_send)
    return done(fail(ErrorKind::Unavailable, "the API server is too slow"));
  if (std::ssize(manager_.cluster.attachments_of(request.disk.name)) >= request.terms.most_attachments)
    return done(fail(ErrorKind::Conflict, "the disk has been attached elsewhere meanwhile"));
  log::info("attaching a standby of claim {} to node {}", request.claim.key(), request.pending.node);
  auto call = kube::create(kube::attachments.collection_path(), manifest);
  call.perishable = true;
  manager_.executor.write(std::move(call), kube::attachments,
                          {std::string(manifest.at("metadata").at("name").as_string())},
                          [&memory, since = request.pending.since, done](const Result<>& outcome) {
                            if (!outcome && outcome.error().kind == ErrorKind::Unavailable)
                              memory.creations_settle = since + creation_afterlife;
                            done(outcome);
                          });
}

void ClaimReconciler::patch_claim(const model::Identity& claim, const json::object& patch,
                                  engine::Done done) {
  manager_.executor.write(kube::merge_patch(kube::claims.path(claim.ns, claim.name), patch), kube::claims,
                          claim, std::move(done));
}

// The deletion follows at once, or not at all.
void ClaimReconciler::confirm(const std::string& claim, const std::string& node, const engine::Done& done) {
  manager_.executor.read_pods_and_node(
      node, [this, claim, node, done, asked = manager_.clock.now()](const Result<Instant>& read) {
        if (!read) return done(std::unexpected(read.error()));
        states_.at(claim).memory.just_read = {node, asked};
        const auto next = plan(claim).request;
        if (!next || next->node != node) return done({});
        if (std::holds_alternative<Detach>(next->action)) return perform(claim, *next, done);
        done(fail(ErrorKind::Unavailable,
                  "node {} cannot be read quickly enough to detach its standby safely", node));
      });
}

}  // namespace refit::standbys
