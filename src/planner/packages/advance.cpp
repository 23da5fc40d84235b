#include <algorithm>
#include <ranges>

#include "planner/gate/admission.hpp"
#include "planner/packages/work.hpp"

namespace refit::packages {

using gate::Stance;
using model::Package;
using model::Stage;
using model::State;

bool Work::halted() const {
  return skyhook_.paused() || skyhook_.disabled() || !rollout_.usable() || !stored_state_ ||
         (selected() && rollout_.stopped(*compartment_));
}

bool Work::admitted() const {
  return skyhook_.status.batches.members.contains(pass_.stored.name) || holder();
}

bool Work::is_erroring(const Package& package) const {
  const auto* entry = progress_.entry(package);
  return entry != nullptr && entry->state == State::Erroring && !progress_.settled(package);
}

bool Work::failed() const {
  return answer_.timed_out || pull_failed_ ||
         std::ranges::any_of(skyhook_.spec.packages, [&](const auto& item) {
           return is_erroring(item.second) && !has_attempts_left(item.second);
         });
}

bool Work::ignored() const { return !model::ignore_label_in(pass_.stored.labels).empty(); }

bool Work::busy_holder() const { return holder() && stance() == Stance::Working; }

bool Work::rebooting() const {
  return std::ranges::any_of(current_runs_, [](const auto& item) { return item.second->step->reboots; }) ||
         (holder() && pass_.stored.readiness != model::Readiness::Silent &&
          std::ranges::any_of(progress_.state, [](const auto& item) {
            return item.second.stage == Stage::Interrupt && item.second.state == State::Complete;
          }));
}

bool Work::tolerates(const model::Taint& taint) const {
  const auto& required = pass_.cluster.settings.runtime_required_taint;
  // PreferNoSchedule only guides the scheduler, which step pods do not go through.
  return taint.key == model::unschedulable_taint || taint.effect == "PreferNoSchedule" ||
         model::tolerated(taint, skyhook_.spec.tolerations) ||
         (tolerates_runtime_taint && (taint.is_default_runtime_required() ||
                                      (taint.same_as(required) && taint.value == required.value)));
}

const model::Taint* Work::blocking_taint() const {
  for (const auto& taint : pass_.node.taints) {
    const bool of_downtime = taint.key == model::not_ready_taint || taint.key == model::unreachable_taint;
    if (!tolerates(taint) && !(of_downtime && rebooting())) return &taint;
  }
  return nullptr;
}

std::optional<gate::Wait> Work::unfit() const {
  static const model::Taint not_ready{std::string(model::not_ready_taint), "", "NoSchedule"};
  if (auto wait = gate::unfit_for_work(pass_.stored, model::tolerated(not_ready, skyhook_.spec.tolerations)))
    return wait;
  const bool has_own_agent = std::ranges::none_of(
      skyhook_.spec.packages, [](const auto& item) { return item.second.agent_image_override.empty(); });
  if (auto wait = gate::unfit_for_agent(pass_.cluster.settings, pass_.stored, has_own_agent)) return wait;
  return visit_.pause_for(skyhook_.holder_id());
}

Work::Packages Work::runnable() const {
  Packages packages;
  for (const auto& [name, package] : skyhook_.spec.packages) {
    if (progress_.runnable(package)) packages.push_back(&package);
  }
  // What has begun goes on first, which matters when only one may run.
  std::ranges::stable_sort(packages, {}, [&](const Package* package) {
    const auto* entry = progress_.entry(*package);
    return std::pair(entry == nullptr || !entry->unfinished(),
                     !model::is_uninstall(*progress_.next_stage(*package)));
  });
  return packages;
}

bool Work::has_runnable() const {
  return std::ranges::any_of(skyhook_.spec.packages,
                             [&](const auto& item) { return progress_.runnable(item.second); });
}

bool Work::can_start() const {
  return !leaving() && !rollout_.may_have_heir && !halted() && !ignored() && behind.empty() && !unfit() &&
         std::ranges::all_of(pass_.node.taints,
                             [&](const model::Taint& taint) { return tolerates(taint); }) &&
         has_runnable();
}

bool Work::needs_hold() const {
  return std::ranges::any_of(skyhook_.spec.packages,
                             [&](const auto& item) { return progress_.disruptive(item.second); });
}

std::optional<Stance> Work::stance() const {
  if (holder()) {
    if (!skyhook_.problem.empty() && !rollout_.cleaning) return Stance::Paused;
    if (leaving() || complete()) return Stance::Leaving;
    if (ignored()) return Stance::Abandoning;
    if (skyhook_.disabled() && !skyhook_.paused()) return Stance::Disabled;
    if (halted()) return Stance::Paused;
    if (!has_runnable()) return Stance::Leaving;
    if (failed()) return Stance::Failed;
    if (rebooting()) return Stance::Working;
    return unfit() || blocking_taint() != nullptr ? Stance::Paused : Stance::Working;
  }
  if (!needs_hold() || !can_start()) return std::nullopt;
  if (!admitted()) {
    if (visit_.given_up() || (visit_.open() && !rollout_.declined.contains(pass_.stored.name)))
      return Stance::Considering;
    return std::nullopt;
  }
  const auto is_disruptive = [&](const Package* package) { return progress_.disruptive(*package); };
  if (visit_.open() || std::ranges::any_of(runnable(), is_disruptive)) return Stance::Working;
  return std::nullopt;
}

std::optional<gate::Want> Work::want() {
  const auto unready = check_before_cordon();
  const auto standing = stance();
  if (!standing) return std::nullopt;
  // A silent node never reports its step's end. That is not waited for if the admin has given the node up,
  // or if the step's pod is deleted and so cannot run again.
  const auto deleted = [](const auto& item) { return item.second->terminating; };
  const bool given_up_on = pass_.stored.readiness == model::Readiness::Silent &&
                           (standing == Stance::Abandoning ||
                            (standing != Stance::Leaving && std::ranges::all_of(runs_, deleted)));
  gate::Want want{.id = skyhook_.holder_id(),
                  .stance = *standing,
                  .busy = (has_working_run() && !given_up_on) || awaits_lost_interrupt_,
                  .retrying = !failing_disruptive_runs().empty() && !given_up_on,
                  .options = skyhook_.spec.drain};
  const auto& compartments = rollout_.compartments;
  want.over_limit = selected() && compartments.bounds(visit_.standing()) &&
                    compartments.held(*compartment_) > compartments.most_held(*compartment_);
  if (holder() || standing != Stance::Working) return want;
  want.own_limit = unready ? unready : own_limit();
  want.daemon_sets = skyhook_.awaited_daemon_sets();
  return want;
}

std::optional<gate::Wait> Work::own_limit() const {
  if (visit_.lists_a_skyhook()) return std::nullopt;
  const bool counted_for_failed_grant = visit_.standing().held_by_skyhook;
  return rollout_.budget_wait(ledger_, *compartment_, visit_.standing(), counted_for_failed_grant ? -1 : 0);
}

void Work::advance() {
  answer_ = visit_.answer(skyhook_.holder_id());
  if (awaits_lost_interrupt_) return;
  stop_uncleared_failures();
  if (!stored_state_ || !skyhook_.problem.empty()) return;
  if (halted()) forget_stuck_starts();

  auto& record = progress_.record;
  const auto& members = skyhook_.status.batches.members;
  if (const auto member = members.find(pass_.stored.name);
      member != members.end() && !complete() && !leaving()) {
    if (!record.pick || record.pick->time != member->second.time) record.pick = member->second;
  }
  restore_node_config_map();
  // Without its finalizer, nothing would be uninstalled or cleaned up if the Skyhook went now.
  if (!admitted() || !can_start() || !skyhook_.has_finalizer()) return;
  drop_overtaken_jobs();
  const bool stages_under_way = advance_stages();
  if (!answer_.cleared) return;
  const auto* package = carrier();
  if (package == nullptr) package = gather_group();
  if (package != nullptr && !stages_under_way) advance_interrupt(*package);
}

// The kubelet would go on retrying them under pods that have returned, or in another holder's turn.
void Work::stop_uncleared_failures() {
  if (answer_.cleared) return;
  for (const auto* pod : failing_disruptive_runs()) {
    // One that is stale is on its way out already.
    const bool judged = stored_state_ && skyhook_.problem.empty();
    const bool current =
        std::ranges::any_of(current_runs_, [&](const auto& item) { return item.second == pod; });
    if (!pod->terminating && (current || (!judged && holder())))
      pass_.actions.push_back(planner::deletion_of(*pod));
  }
}

// The try that follows a halt is a new one. If it counted as failing from the outset, it would halt its
// compartment again before its pod was made.
void Work::forget_stuck_starts() {
  for (const auto& [name, package] : skyhook_.spec.packages) {
    if (progress_.entry(package) != nullptr && !current_runs_.contains(name))
      progress_.facts(package).stuck_since.reset();
  }
}

std::vector<const planner::Run*> Work::failing_disruptive_runs() const {
  std::vector<const Run*> failing;
  for (const auto& [name, pod] : runs_) {
    if (pod->finished() || pod->dormant() || pod->step->succeeded()) continue;
    const auto current = current_runs_.find(name);
    if (current == current_runs_.end() || current->second != pod) {
      if (!planner::is_working(*pod, pass_.stored))
        failing.push_back(pod);  // What it needs can no longer be told.
      continue;
    }
    const auto& package = skyhook_.spec.packages.at(name);
    const bool fails = troubles_.contains(name) || progress_.entry(package)->state == State::Erroring;
    if (fails && progress_.disruptive(package)) failing.push_back(pod);
  }
  return failing;
}

// Returns whether any stage is under way.
bool Work::advance_stages() {
  const auto* interrupting = carrier();
  const bool operation_reboots = std::ranges::any_of(pass_.pods(), [&](const model::Pod* pod) {
    return planner::is_command_pod(pass_.cluster, *pod) && pod->command->reboots() && !pod->finished();
  });
  // An interrupt could kill a stage that began under it.
  const bool hold_still =
      operation_reboots ||
      (interrupting != nullptr && progress_.entry(*interrupting)->state != State::Erroring) ||
      std::ranges::any_of(pass_.runs, [&](const Run& run) {
        return run.step->label && model::is_interrupt(run.step->label->stage) &&
               planner::is_working(run, pass_.stored);
      });
  bool under_way = false;
  for (const auto* package : runnable()) {
    const auto stage = *progress_.next_stage(*package);
    if (model::is_interrupt(stage)) continue;
    if (skyhook_.spec.serial && under_way) break;
    if (const auto run = current_runs_.find(package->name); run != current_runs_.end()) {
      resume(*run->second, *package);
      under_way = true;
      continue;
    }
    if (!rollout_.configs.contains(package->name) || (progress_.disruptive(*package) && !answer_.cleared))
      continue;
    const auto* entry = progress_.entry(*package);
    const bool begun = entry != nullptr && entry->stage == stage && entry->unfinished();
    if (hold_still && !begun) continue;
    under_way = true;

    // A pod whose success was just recorded delays only the next pod, not the next entry. Any other could
    // be taken for the new stage's own, or still be at work.
    const auto in_the_way = [&](const auto& item) {
      return skyhook_.spec.serial || item.first == package->name;
    };
    const auto spent = [&](const auto& item) {
      const auto& step = *item.second->step;
      return step.succeeded() && step.label && (step.label->stage != stage || item.first != package->name);
    };
    auto pods = runs_ | std::views::filter(in_the_way);
    if (std::ranges::all_of(pods, spent)) begin(*package, stage);
    if (pods.empty() && !operation_reboots) start_run(*package, stage);
  }
  return under_way;
}

const Package* Work::carrier() const {
  const Package* first = nullptr;
  for (const auto& [name, package] : skyhook_.spec.packages) {
    const auto* entry = progress_.entry(package);
    if (entry == nullptr || !model::is_interrupt(entry->stage) || !entry->unfinished()) continue;
    if (current_runs_.contains(name)) return &package;
    if (first == nullptr && progress_.next_stage(package) == entry->stage) first = &package;
  }
  return first;
}

model::Interrupt Work::merged_interrupt(const Package& carrier) const {
  auto merged = progress_.interrupt_owed(carrier);
  const auto* own = progress_.entry(carrier);
  for (const auto& [name, package] : skyhook_.spec.packages) {
    const auto* entry = progress_.entry(package);
    if (own != nullptr && own->stage == Stage::Interrupt && entry != nullptr &&
        entry->state == State::Skipped) {
      model::merge_interrupt(merged, progress_.interrupt_owed(package));
    }
  }
  return merged.value_or(model::Interrupt{});
}

// Marks the members that leave their interrupt to the carrier. Returns the carrier once all are configured.
const Package* Work::gather_group() {
  Packages group;
  for (const auto& [name, package] : skyhook_.spec.packages) {
    if (!progress_.runnable(package)) continue;
    const auto stage = *progress_.next_stage(package);
    if (stage == Stage::UninstallInterrupt) return &package;
    if (stage != Stage::Uninstall && progress_.interrupt_owed(package)) group.push_back(&package);
  }
  if (group.empty()) return nullptr;
  const auto* strongest = *std::ranges::max_element(
      group, {}, [&](const Package* each) { return progress_.interrupt_owed(*each)->type; });
  bool configured = true;
  for (const auto* member : group) {
    if (progress_.next_stage(*member) != Stage::Interrupt) {
      configured = false;
    } else if (member != strongest) {
      progress_.skip_interrupt(*member);
    }
  }
  return configured ? strongest : nullptr;
}

void Work::advance_interrupt(const Package& package) {
  if (const auto run = current_runs_.find(package.name); run != current_runs_.end())
    return resume(*run->second, package);
  const auto stage = *progress_.next_stage(package);
  bool alone = std::ranges::none_of(
      pass_.actions, [](const auto& action) { return std::holds_alternative<planner::CreatePod>(action); });
  bool may_begin = true;
  for (const auto* pod : pass_.pods()) {
    if (!planner::is_command_pod(pass_.cluster, *pod) || pod->finished()) continue;
    alone = may_begin = false;
    obstruction_ = fmt::format("the interrupt waits for pod {} to end", pod->key());
  }
  for (const auto& run : pass_.runs) {
    const auto& step = *run.step;
    const bool is_own = skyhook_.owns(*run.controller);
    if (step.only_pulls || (!is_own && run.dormant())) continue;
    alone = false;
    may_begin = may_begin && step.succeeded() && step.label && step.label->stage != stage;
    if (is_own) continue;
    if (planner::is_working(run, pass_.stored) || failed()) {
      obstruction_ = fmt::format("the interrupt waits for {} to end", run.text());
    } else if (!run.terminating && (run.job == nullptr || !step.succeeded())) {
      // It would never end by itself, and would run again after a reboot. Its Skyhook makes another later.
      pass_.actions.push_back(planner::deletion_of(run));
    }
  }
  if (may_begin) begin(package, stage);
  if (alone) start_run(package, stage);
}

void Work::begin(const Package& package, Stage stage) {
  const auto* entry = progress_.entry(package);
  const bool again = entry != nullptr && entry->stage == stage && entry->unfinished();
  const bool still_stuck = again && entry->state == State::Erroring && progress_.facts(package).stuck_since;
  progress_.begin(package, stage);
  if (still_stuck) progress_.entry(package)->state = State::Erroring;
  if (progress_.disruptive(package)) visit_.disturb(skyhook_.holder_id());

  const auto subject = fmt::format("package [{}:{}] from [{}:{}]", package.name, package.version,
                                   api_.singular, skyhook_.name);
  if (!std::exchange(progress_.record.started, true)) {
    tell_node("Apply", fmt::format("Applying {} stage [{}]", subject, model::name_of(stage)));
  }
  if (!model::is_interrupt(stage)) return;
  const auto known = stored_record_.packages.find(package.key());
  if (known == stored_record_.packages.end() || !known->second.interrupting || !again) {
    tell_node("Interrupt", fmt::format("Interrupting node [{}] {}", pass_.stored.name, subject));
    progress_.record.expects_reboot = pass_.cluster.settings.reapply_on_reboot &&
                                      merged_interrupt(package).type == model::InterruptType::Reboot;
  }
}

// A pod that has yet to mount it would wait for ever.
void Work::restore_node_config_map() {
  if (current_runs_.empty() || !selected() || skyhook_.deleting ||
      pass_.cluster.config_map(node_config_map_name(skyhook_, pass_.stored.name)) != nullptr) {
    return;
  }
  pass_.actions.emplace_back(
      *render_node_config_map(pass_.cluster, skyhook_, pass_.stored, rollout_.packages_json));
}

void Work::start_run(const Package& package, Stage stage) {
  if (!pass_.memory.write_error.empty())
    note_stuck(package, {planner::Fault::PodCannotStart, pass_.memory.write_error});
  const auto order = order_for(package, stage);
  if (!model::is_interrupt(stage)) {
    if (auto metadata =
            render_node_config_map(pass_.cluster, skyhook_, pass_.stored, rollout_.packages_json)) {
      pass_.actions.emplace_back(std::move(*metadata));
      return;
    }
  }
  auto run = render_run(order);
  const auto key = fmt::format("{}/{}", pass_.cluster.settings.ns, run.name);
  const auto* old_job = api_.runs_jobs ? pass_.cluster.jobs.get(key) : nullptr;
  if (old_job != nullptr && old_job->recorded && !old_job->deleting) {
    pass_.actions.emplace_back(planner::DeleteJob{*old_job});  // It was kept for its logs.
    return;
  }
  if (old_job != nullptr || pass_.cluster.pods.get(key) != nullptr) {
    obstruction_ = fmt::format("its next pod waits for the old {} to go", key);
    return;
  }
  // The cache may lack a pod that arrived just before the cordon, or a node that has since been uncordoned.
  const bool restarts_something =
      model::is_interrupt(stage) && order.interrupt.type != model::InterruptType::Noop;
  const bool first_disruption = progress_.disruptive(package) && !pass_.memory.read_since_cordon;
  if ((restarts_something || first_disruption) && !pass_.freshly_read()) return;
  pass_.actions.emplace_back(std::move(run));
}

StepOrder Work::order_for(const Package& package, Stage stage) const {
  const auto config = rollout_.configs.find(package.name);
  StepOrder order{pass_.cluster.settings,
                  skyhook_,
                  package,
                  stage,
                  pass_.stored.name,
                  progress_.record.pick ? progress_.record.pick->order : skyhook_.status.batches.order_offset,
                  config == rollout_.configs.end() ? nullptr : &config->second};
  if (model::is_interrupt(stage)) {
    order.interrupt = merged_interrupt(package);
    order.interrupt_id = progress_.facts(package).interrupt_id;
    order.ordered_at_boot = progress_.facts(package).ordered_at_boot;
  }
  return order;
}

void Work::tell_node(std::string reason, std::string message) {
  pass_.events.push_back({pass_.subject(), false, std::move(reason), std::move(message), &api_});
}

}  // namespace refit::packages
