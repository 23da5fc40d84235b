// An interrupt that one Skyhook runs for its group, from its beginning to the others' entries.

#include <algorithm>

#include "kinds/packages/interrupt_group.hpp"

namespace refit::packages {
namespace {

using model::InterruptType;

// In spite of its name and its rank, restartAllServices restarts no named service.
bool covers(const model::Interrupt& run, const model::Interrupt& owed) {
  if (run.type == InterruptType::Reboot || owed.type == InterruptType::Noop) return true;
  return run.type == owed.type && std::ranges::all_of(owed.services, [&](const std::string& service) {
           return std::ranges::count(run.services, service) > 0;
         });
}

// Returns whether any of the sharer's packages is served by `run`, which gains their services.
bool join_interrupt(SkyhookPass& sharer, const std::string& share, model::Interrupt& run) {
  bool joined = false;
  for (const auto* package : sharer.progress.runnable()) {
    const auto owed = *sharer.progress.interrupt_owed(*package);
    if (owed.type == run.type) {
      std::optional merged(run);
      merge_interrupt(merged, owed);
      run = *merged;
    }
    if (!covers(run, owed)) continue;
    sharer.progress.skip_interrupt(*package);
    sharer.progress.facts(*package).share = share;
    joined = true;
  }
  return joined;
}

// Beginning any stage clears the share, so a package that still has it was configured before the interrupt.
void credit_sharer(SkyhookPass& sharer, const SkyhookPass::SharedInterrupt& done) {
  if (!sharer.stored_state || !sharer.skyhook.problem.empty()) return;
  auto& progress = sharer.progress;
  for (const auto& [name, package] : sharer.skyhook.spec.packages) {
    const auto* entry = progress.entry(package);
    if (entry != nullptr && entry->state == State::Skipped && progress.facts(package).share == done.share &&
        progress.next_stage(package) == Stage::Interrupt &&
        covers(done.interrupt, *progress.interrupt_owed(package)))
      progress.note_interrupted(package);
  }
}

// The service that fails may be another's. Each then restarts its own, and only the one at fault fails.
void drop_services_of_others(SkyhookPass& work) {
  for (auto& [key, facts] : work.progress.record.packages) {
    if (!facts.shared_services.empty() && work.progress.state.at(key).state == State::Erroring)
      facts.shared_services.clear();
  }
}

}  // namespace

void share_interrupt(SkyhookPass& work, const Package& package) {
  const auto& node = work.pass.stored;
  // The patch that stores it is conditional on this version of the node, so no other interrupt has the same.
  const auto share = model::short_digest(node.uid + node.resource_version);
  const auto own = work.progress.merged_interrupt(package);
  auto run = own;
  auto& facts = work.progress.facts(package);
  for (auto* sharer : work.group.sharers) {
    if (!work.gate.is_clear_for(sharer->skyhook.spec.drain) || !join_interrupt(*sharer, share, run)) continue;
    facts.share = share;
    sharer->progress.record.expects_reboot = work.progress.record.expects_reboot;
    sharer->tell_node("Interrupt", fmt::format("{} [{}] shares the interrupt of [{}]", sharer->api.kind,
                                               sharer->skyhook.name, work.skyhook.name));
  }
  std::ranges::copy_if(run.services, std::back_inserter(facts.shared_services),
                       [&](const auto& service) { return std::ranges::count(own.services, service) == 0; });
}

void note_shared_interrupt(SkyhookPass& work, const Package& package, const model::PackagePod& pod) {
  const auto& share = work.progress.facts(package).share;
  if (share.empty()) return;
  // The ID has a digest of what the pod was to do, which an edit may have changed since.
  const auto order = work.order_for(package, Stage::Interrupt);
  if (pod.resource_id.contains(order.interrupt_id)) work.shared = {share, order.interrupt};
}

void settle_shared_interrupts(std::deque<SkyhookPass>& works) {
  for (auto& work : works) {
    drop_services_of_others(work);
    if (!work.shared) continue;
    for (auto& sharer : works) credit_sharer(sharer, *work.shared);
  }
}

}  // namespace refit::packages
