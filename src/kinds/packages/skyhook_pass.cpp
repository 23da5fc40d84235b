#include "kinds/packages/skyhook_pass.hpp"

#include <algorithm>

namespace refit::packages {
namespace {

bool is_of_downtime(const model::Taint& taint) {
  return taint.key == model::not_ready_taint || taint.key == model::unreachable_taint;
}

}  // namespace

bool owns(const Skyhook& skyhook, const steps::Step& step) {
  return step.package &&
         (step.orphaned ? step.package->skyhook == skyhook.name : skyhook.owns(*step.controller));
}

bool SkyhookPass::complete() const {
  if (!skyhook.problem.empty()) {
    // An invalid spec cannot say, so its last word stands. One that never ran here holds nothing up.
    const auto last = model::value_of(pass.stored.annotations, rollout.status_key);
    return last.empty() || last == model::name_of(model::Status::Complete);
  }
  const auto& ordered = progress.record.visit;
  return stored_state && progress.complete() &&
         !(ordered && std::ranges::any_of(ordered->open, &VisitRecord::Part::is_in_doubt));
}

bool SkyhookPass::halted() const {
  return skyhook.paused() || skyhook.disabled() || !rollout.usable() || !stored_state ||
         (selected() && rollout.stopped(*compartment));
}

bool SkyhookPass::admitted() const {
  return skyhook.status.batches.members.contains(pass.stored.name) || holder();
}

bool SkyhookPass::failed() const {
  // While a Job has attempts left, a failed one does not count against the node.
  const auto has_attempts_left = [&](const Package& package) {
    const auto found = current_steps.find(package.name);
    return found != current_steps.end() && found->second->job != nullptr && !found->second->finished() &&
           !progress.facts(package).stuck_since;
  };
  return answer.timed_out || has_failed_pull() ||
         std::ranges::any_of(skyhook.spec.packages, [&](const auto& item) {
           return progress.is_erroring(item.second) && !has_attempts_left(item.second);
         });
}

bool SkyhookPass::rebooting() const {
  return group.fellow_reboots ||
         std::ranges::any_of(current_steps, [](const auto& item) { return item.second->reboots(); }) ||
         (holder() && !pass.stored.unreachable() && std::ranges::any_of(progress.state, [](const auto& item) {
            return item.second.stage == Stage::Interrupt && item.second.state == State::Complete;
          }));
}

bool SkyhookPass::tolerates(const model::Taint& taint) const {
  const auto& required = pass.cluster.settings.runtime_required_taint;
  // PreferNoSchedule only guides the scheduler, which step pods do not go through.
  return taint.key == model::unschedulable_taint || taint.effect == "PreferNoSchedule" ||
         model::tolerated(taint, skyhook.spec.tolerations) ||
         (tolerates_runtime_taint && (taint.is_default_runtime_required() ||
                                      (taint.same_as(required) && taint.value == required.value)));
}

const model::Taint* SkyhookPass::blocking_taint() const {
  for (const auto& taint : pass.node.taints) {
    if (!tolerates(taint) && !(is_of_downtime(taint) && rebooting())) return &taint;
  }
  return nullptr;
}

std::optional<gate::Wait> SkyhookPass::unfit() const {
  static const model::Taint not_ready{std::string(model::not_ready_taint), "", "NoSchedule"};
  if (auto wait = gate::unfit_for_work(pass.stored, model::tolerated(not_ready, skyhook.spec.tolerations)))
    return wait;
  const bool has_own_agent = std::ranges::none_of(
      skyhook.spec.packages, [](const auto& item) { return item.second.agent_image_override.empty(); });
  if (auto wait = gate::unfit_for_agent(pass.cluster.settings, pass.stored, has_own_agent)) return wait;
  return gate.pause_for(rollout.id);
}

bool SkyhookPass::is_back() const {
  return !unfit() && std::ranges::none_of(pass.node.taints, [&](const auto& taint) {
    return is_of_downtime(taint) && !tolerates(taint);
  });
}

bool SkyhookPass::can_start() const {
  return !leaving() && !rollout.may_have_successor && !halted() && !ignored && behind.empty() && !unfit() &&
         std::ranges::all_of(pass.node.taints, [&](const model::Taint& taint) { return tolerates(taint); }) &&
         progress.has_runnable();
}

// The pod of a single stage, from before a change of agent, is seen through first.
bool SkyhookPass::runs_visits() const {
  return pass.cluster.settings.runs_visits() &&
         std::ranges::all_of(skyhook.spec.packages,
                             [](const auto& item) { return item.second.agent_image_override.empty(); }) &&
         std::ranges::all_of(current_steps, [](const auto& item) { return item.second->is_part(); });
}

// A node that is drained, not Ready or not yet serving loses nothing while its work fails to start.
bool SkyhookPass::checks_first() const {
  return admitted() && !holder() && can_start() && progress.needs_hold() && !gate.is_drained() &&
         pass.stored.ready() && !gate.standing().uncounted;
}

bool SkyhookPass::pulls_first() const {
  return gate.policies().empty() ||
         std::ranges::any_of(gate.policies(), &model::MaintenancePolicy::pull_images_first);
}

bool SkyhookPass::validates_first() const {
  return runs_visits() && checks_first() && pulls_first() &&
         progress.record.validated != rollout.validation_digest;
}

bool SkyhookPass::command_reboots() const {
  return std::ranges::any_of(
      runner.all(), [](const steps::Step& step) { return step.command && step.reboots() && step.working(); });
}

bool SkyhookPass::awaits_interrupt() const {
  const auto* interrupting = interrupter();
  return command_reboots() ||
         (interrupting != nullptr && progress.entry(*interrupting)->state != State::Erroring) ||
         std::ranges::any_of(runner.all(), [&](const steps::Step& step) {
           return &step != visit && step.interrupts() && step.working();
         });
}

bool SkyhookPass::has_working_step() const {
  return std::ranges::any_of(owned_steps, [&](const auto& item) { return item.second->working(); });
}

std::vector<const steps::Step*> SkyhookPass::failing_disruptive_steps() const {
  std::vector<const steps::Step*> failing;
  for (const auto& [name, pod] : owned_steps) {
    if (pod->finished() || pod->dormant() || pod->is<steps::Succeeded>()) continue;
    if (pod == visit) {
      // Whichever part the kubelet tries again, others that need the hold may follow it.
      const auto fails = [](const steps::Step& part) { return !part.queued && part.is<steps::Failing>(); };
      if (progress.record.visit->held && std::ranges::any_of(pod->parts, fails)) failing.push_back(pod);
      continue;
    }
    const auto current = current_steps.find(name);
    if (current == current_steps.end() || current->second != pod) {
      if (!pod->working()) failing.push_back(pod);  // What it needs can no longer be told.
      continue;
    }
    const auto& package = skyhook.spec.packages.at(name);
    const bool fails = troubles.contains(name) || progress.is_erroring(package);
    if (fails && progress.disruptive(package)) failing.push_back(pod);
  }
  return failing;
}

const Package* SkyhookPass::interrupter() const {
  const Package* first = nullptr;
  for (const auto& [name, package] : skyhook.spec.packages) {
    const auto* entry = progress.entry(package);
    if (entry == nullptr || !model::is_interrupt(entry->stage) || !entry->unfinished()) continue;
    if (current_steps.contains(name)) return &package;
    if (first == nullptr && progress.next_stage(package) == entry->stage) first = &package;
  }
  return first;
}

StageOrder SkyhookPass::order_for(const Package& package, Stage stage) const {
  const auto config = rollout.configs.find(package.name);
  StageOrder order{pass.cluster.settings,
                   skyhook,
                   package,
                   stage,
                   pass.stored.name,
                   progress.record.pick ? progress.record.pick->order : skyhook.status.batches.order_offset,
                   config == rollout.configs.end() ? nullptr : &config->second};
  if (model::is_interrupt(stage)) {
    order.interrupt = progress.merged_interrupt(package);
    order.interrupt_id = progress.facts(package).interrupt_id;
    // A host passes over an interrupt whose ID it knows, as after a rerun. It must not when others rely on
    // it.
    if (const auto& share = progress.facts(package).share; !share.empty())
      order.interrupt_id += "." + model::short_digest(share + to_text(order.interrupt.to_json()));
    order.ordered_at_boot = progress.facts(package).ordered_at_boot;
  } else if (const auto known = rollout.digests.find(package.name); known != rollout.digests.end()) {
    order.digests = &known->second;
  }
  return order;
}

void SkyhookPass::note_stuck(const Package& package, steps::Trouble trouble) {
  auto& since = progress.facts(package).stuck_since;
  if (!since) since = std::chrono::floor<std::chrono::seconds>(pass.now);
  if (pass.reached(*since + steps::start_patience)) progress.entry(package)->state = model::State::Erroring;
  troubles.emplace(package.name, std::move(trouble));
}

void SkyhookPass::tell_node(std::string reason, std::string message) {
  pass.events.push_back({pass.subject(), false, std::move(reason), std::move(message), &api});
}

void SkyhookPass::tell_of_routine(std::string reason, std::string message) {
  tell_node(std::move(reason), std::move(message));
  pass.events.back().only_logged = runs_visits();
}

}  // namespace refit::packages
