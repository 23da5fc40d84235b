#include "kinds/daemonsets/stack.hpp"

#include <algorithm>

#include "kinds/daemonsets/deadline.hpp"
#include "kinds/daemonsets/validation.hpp"
#include "planner/core/daemon_pods.hpp"

namespace refit::daemonsets {
namespace {

constexpr std::int64_t most_restarts = 10;
// A pod that follows a deleted one and still looks outdated may be of a revision that the watches have yet to
// show. It is given this long before it is deleted too.
constexpr Duration watch_allowance = 2min;

std::string target_key(const Component& component, const Member& member) {
  return component.spec->name + "/" + member.set->name;
}

// A vendor's tool may have added a mark of its own to the value.
bool is_paused(const model::Node& node, const std::string& label) {
  return model::value_of(node.labels, label).contains(paused_value);
}

bool resume(model::Node& node, UpgradeRecord& record, const std::string& label) {
  const auto saved = record.paused.extract(label);
  if (saved && is_paused(node, label)) node.labels[label] = saved.mapped();
  return !saved.empty();
}

}  // namespace

void resume_all(model::Node& node, UpgradeRecord& record) {
  while (!record.paused.empty()) resume(node, record, std::string(record.paused.begin()->first));
}

gate::Pods Stack::pods_of(const Component& component) const {
  gate::Pods pods;
  for (const auto& member : component.members)
    std::ranges::copy(planner::daemon_pods(pass_, *member.set), std::back_inserter(pods));
  return pods;
}

bool Stack::applies(const Component& component) const {
  return !pods_of(component).empty() || std::ranges::any_of(component.members, [&](const Member& member) {
    return member.set->belongs_on(pass_.stored);
  });
}

bool Stack::applies() const {
  return std::ranges::any_of(rollout_.components, [&](const Component& each) { return applies(each); });
}

bool Stack::is_outdated() const {
  for (const auto& [spec, members] : rollout_.components) {
    for (const auto& member : members) {
      if (spec->restart == RestartRule::Never || !member.set->on_delete) continue;
      for (const auto* pod : planner::daemon_pods(pass_, *member.set)) {
        if (!pod->terminating && member.outdates(*pod)) return true;
      }
    }
  }
  return false;
}

bool Stack::awaits_safe_load() const {
  return pass_.stored.annotations.contains(rollout_.object->safe_load_annotation);
}

Lack Stack::lack_of(const Component& component) const {
  auto lack = Lack::Nothing;
  for (const auto& member : component.members) {
    for (const auto* pod : planner::daemon_pods(pass_, *member.set)) {
      if (member.outdates(*pod)) return Lack::CurrentPod;
    }
    if (!planner::daemon_set_fault(pass_, *member.set, gate_.hold()).empty()) lack = Lack::ReadyPod;
  }
  return lack;
}

bool Stack::is_broken() const {
  return std::ranges::any_of(rollout_.components, [&](const Component& each) {
    return !std::ranges::all_of(pods_of(each), &model::Pod::ready);
  });
}

bool Stack::was_restarted(const Component& component) const {
  const auto prefix = component.spec->name + "/";
  const auto first = record_.targets.lower_bound(prefix);
  return first != record_.targets.end() && first->first.starts_with(prefix);
}

std::string Stack::fault_of(const Component& component) const {
  const auto& spec = *component.spec;
  const bool restarted = was_restarted(component);
  const bool absent = pods_of(component).empty();
  bool gone = component.members.empty() || (restarted && absent);
  for (const auto& member : component.members) {
    const auto& set = *member.set;
    const auto pods = planner::daemon_pods(pass_, set);
    auto fault =
        member.stale() ? "has no current revision yet" : planner::daemon_set_fault(pass_, set, gate_.hold());
    // A taint that came after the deletion does not make the node fit for use without the pod.
    if (restarted && absent && set.selects(pass_.stored) && fault.empty())
      fault = set.obstacle_on(pass_.stored);
    if (restarted && fault.empty() && !pods.empty() &&
        (member.outdates(*pods.front()) || record_.old_pods.contains(pods.front()->uid)))
      fault = fmt::format("still has the old pod {}", pods.front()->name);
    if (!fault.empty()) return fmt::format("DaemonSet {} {}", set.key(), fault);
    gone = gone && restarted && !record_.targets.contains(target_key(component, member));
  }
  return gone && !spec.optional ? fmt::format("the DaemonSet of component {} is gone", spec.name) : "";
}

std::string Stack::fault() const {
  for (const auto& component : rollout_.components) {
    if (auto fault = fault_of(component); !fault.empty()) return fault;
  }
  return {};
}

bool Stack::has_become_outdated(const Component& component) const {
  if (!rollout_.object->auto_upgrade && !was_restarted(component)) return false;
  for (const auto& member : component.members) {
    if (!member.set->on_delete) continue;
    const bool was_tried = model::value_of(record_.targets, target_key(component, member)) == member.target();
    for (const auto* pod : planner::daemon_pods(pass_, *member.set)) {
      if (pod->terminating || !member.outdates(*pod) || record_.old_pods.contains(pod->uid)) continue;
      if (!was_tried || pass_.reached(pod->created + watch_allowance)) return true;
    }
  }
  return false;
}

Stack::Due Stack::due(const Component* asked_for) const {
  Due found;
  for (const auto& component : rollout_.components) {
    const auto rule = component.spec->restart;
    if (rule == RestartRule::Never || !applies(component)) continue;
    if (record_.forced || &component == asked_for || has_become_outdated(component) ||
        (rule == RestartRule::WithEarlier && !found.empty()))
      found.push_back(&component);
  }
  return found;
}

bool Stack::can_be_paused(const Component& component) const {
  const auto& label = component.spec->pause_label;
  return pass_.stored.labels.contains(label) && !is_paused(pass_.stored, label) && applies(component);
}

std::string Stack::obstacle_to_return(const Component& component) const {
  for (const auto& member : component.members) {
    const auto obstacle = member.set->obstacle_on(pass_.stored);
    if (!obstacle.empty() && !planner::daemon_pods(pass_, *member.set).empty())
      return fmt::format("DaemonSet {} {}, so its pod would not come back", member.set->key(), obstacle);
  }
  return {};
}

std::optional<Note> Stack::would_not_return() const {
  const auto restarted = due();
  for (const auto& component : rollout_.components) {
    const bool stops = std::ranges::count(restarted, &component) > 0 ||
                       (!restarted.empty() && restarted.front() < &component && can_be_paused(component));
    if (auto obstacle = stops ? obstacle_to_return(component) : ""; !obstacle.empty())
      return Note{Reason::WouldNotReturn, std::move(obstacle)};
  }
  return std::nullopt;
}

void Stack::condemn(const Due& components) {
  for (const auto* component : components) {
    for (const auto& member : component->members) {
      const auto pods = planner::daemon_pods(pass_, *member.set);
      if (pods.empty() && !member.set->belongs_on(pass_.stored)) continue;
      for (const auto* pod : pods) record_.old_pods.insert(pod->uid);
      auto& target = record_.targets[target_key(*component, member)];
      if (std::exchange(target, member.target()) != member.target()) record_.waits.clear();
    }
  }
  record_.forced = false;
}

bool Stack::plan() {
  const auto components = due();
  condemn(components);
  return !components.empty();
}

void Stack::plan_again() {
  const auto& all = rollout_.components;
  const auto awaited =
      std::ranges::find_if(all, [&](const Component& each) { return !fault_of(each).empty(); });
  if (awaited != all.end()) condemn(due(&*awaited));
}

const model::Pod* Stack::pod_to_delete(const Component& component) const {
  for (const auto* pod : pods_of(component)) {
    if (!pod->terminating && record_.old_pods.contains(pod->uid)) return pod;
  }
  return nullptr;
}

bool Stack::has_more_to_stop() const {
  return awaits_safe_load() || std::ranges::any_of(rollout_.components, [&](const Component& each) {
           return pod_to_delete(each) != nullptr;
         });
}

const model::Pod* Stack::dead_pod() const {
  for (const auto& component : rollout_.components) {
    const auto pods = pods_of(component);
    if (!applies(component) || (pods.size() == 1 && pods.front()->ready() && !pods.front()->terminating))
      continue;
    if (pods.size() != 1 || pods.front()->terminating || rollout_.stale() ||
        !obstacle_to_return(component).empty())
      return nullptr;
    const bool is_due = pod_to_delete(component) != nullptr || std::ranges::count(due(), &component) > 0;
    return is_due ? pods.front() : nullptr;
  }
  return nullptr;
}

void Stack::replace(const model::Pod& dead) {
  plan();
  if (may_stop_something()) pass_.actions.emplace_back(planner::DeletePod{dead});
}

// One that was replaced ahead of the restart must still start after the earlier ones.
void Stack::condemn_followers() {
  bool follows = false;
  for (const auto& component : rollout_.components) {
    if (follows && component.spec->restart == RestartRule::WithEarlier) {
      for (const auto* pod : pods_of(component)) record_.old_pods.insert(pod->uid);
    }
    follows = follows || pod_to_delete(component) != nullptr;
  }
}

std::optional<Note> Stack::restart() {
  if (awaits_safe_load()) {
    if (may_stop_something()) pass_.node.annotations.erase(rollout_.object->safe_load_annotation);
    return Note{Reason::Restarting, "the driver is being told that it may load"};
  }
  condemn_followers();
  if (auto note = pause_dependents()) return note;
  for (const auto& component : rollout_.components) {
    if (auto note = bring_up(component)) return note;
    record_.waits.erase(component.spec->name);
  }
  resume_all(pass_.node, record_);  // Of components that have been taken out of the spec.
  return std::nullopt;
}

std::optional<Note> Stack::pause_dependents() {
  const auto& all = rollout_.components;
  const auto first =
      std::ranges::find_if(all, [&](const Component& each) { return pod_to_delete(each) != nullptr; });
  if (first == all.end()) return std::nullopt;
  for (auto last = all.end() - 1; last != first; --last) {
    const auto& label = last->spec->pause_label;
    if (can_be_paused(*last)) {
      if (auto obstacle = obstacle_to_return(*last); !obstacle.empty())
        return await(*last, std::move(obstacle));
      if (may_stop_something()) record_.paused[label] = std::exchange(pass_.node.labels[label], paused_value);
      return await(*last, fmt::format("component {} is being paused", last->spec->name));
    }
    if (!record_.paused.contains(label)) continue;
    if (const auto pods = pods_of(*last); !pods.empty())
      return await(*last, fmt::format("pod {} is paused by the label {}, and has yet to go",
                                      pods.front()->key(), label));
    record_.waits.erase(last->spec->name);
  }
  return std::nullopt;
}

std::optional<Note> Stack::bring_up(const Component& component) {
  const auto& spec = *component.spec;
  if (resume(pass_.node, record_, spec.pause_label))
    return await(component, fmt::format("component {} is being resumed", spec.name));
  if (const auto* pod = pod_to_delete(component)) {
    if (auto obstacle = obstacle_to_return(component); !obstacle.empty())
      return await(component, std::move(obstacle));
    if (!rollout_.stale() && may_stop_something()) pass_.actions.emplace_back(planner::DeletePod{*pod});
    const auto& refusal = pass_.memory.write_error;
    return await(component, refusal.empty() ? fmt::format("pod {} is to be replaced", pod->key()) : refusal);
  }
  auto fault = fault_of(component);
  if (fault.empty()) return std::nullopt;
  for (const auto* pod : pods_of(component)) {
    if (was_restarted(component) && !record_.old_pods.contains(pod->uid) &&
        pod->daemon->restarts > most_restarts)
      return Note{Reason::CrashLoop, fmt::format("after more than {} restarts, {}", most_restarts, fault)};
  }
  return await(component, std::move(fault));
}

// Whatever has validated the node so far has not seen what comes next.
bool Stack::may_stop_something() {
  for (const auto* validator : validators_on(pass_, rollout_)) {
    const bool is_new_component = std::ranges::any_of(rollout_.components, [&](const Component& each) {
      return was_restarted(each) && std::ranges::count(pods_of(each), validator) > 0;
    });
    if (!is_new_component) record_.old_validators.insert(validator->uid);
  }
  return pass_.freshly_read();
}

// Every wait that has begun is judged, so that an earlier component that comes and goes cannot put a failure
// off.
Note Stack::await(const Component& component, std::string cause) {
  record_.waits.try_emplace(component.spec->name, start_of_wait(pass_));
  for (const auto& [spec, members] : rollout_.components) {
    const auto began = record_.waits.find(spec->name);
    if (began == record_.waits.end() || !is_overdue(pass_, record_, began->second + spec->timeout)) continue;
    return {Reason::RestartTimeout, fmt::format("after {}, {}", format_duration(spec->timeout), cause)};
  }
  return {Reason::Restarting, std::move(cause)};
}

}  // namespace refit::daemonsets
