#include "kinds/daemonsets/rollout.hpp"

#include <algorithm>

#include "base/sets.hpp"
#include "base/text.hpp"
#include "model/names.hpp"

namespace refit::daemonsets {
namespace {

// Refit never works a hash out, or reads one from a name.
Member member_for(const planner::Cluster& cluster, const model::DaemonSet& set) {
  const model::ControllerRevision* newest = nullptr;
  for (const auto* each : cluster.revisions.in_namespace(set.ns)) {
    if (each->owner_uid == set.uid && (newest == nullptr || each->revision > newest->revision)) newest = each;
  }
  Member member{cluster.daemon_sets.held(set.key())};
  if (newest != nullptr && newest->template_digest == set.template_digest &&
      set.observed_generation >= set.generation) {
    member.hash = newest->hash;
    member.revision = newest->revision;
  }
  return member;
}

std::string conflict_of(const planner::Cluster& cluster, const planner::Store<DaemonSetRollout>& all,
                        const Rollout& rollout) {
  const auto seniority = [](const model::Meta& each) { return std::tie(each.created, each.name); };
  for (const auto& [name, other] : all) {
    if (!other->problem.empty() || seniority(*other) >= seniority(*rollout.object)) continue;
    for (const auto& component : other->components) {
      for (const auto* set : daemon_sets_of(cluster, component)) {
        if (rollout.has_daemon_set(set->uid))
          return fmt::format("DaemonSetRollout {} is older, and has DaemonSet {} too", name, set->key());
      }
    }
  }
  return {};
}

// The API server copies a limit to the request, and the pod's requests cover its init containers.
bool requests(const model::Pod& pod, std::string_view pattern) {
  const auto& requested = pod.needs->requests;
  if (!pattern.ends_with('*')) return requested.of(pattern) > 0;
  pattern.remove_suffix(1);
  return std::ranges::any_of(
      requested.others, [&](const auto& each) { return each.second > 0 && each.first.starts_with(pattern); });
}

// A pod on a node has all its claims allocated. If one is not known to be, it could be by any driver.
bool may_have_device_of(const planner::Cluster& cluster, const model::Pod& pod, const std::string& driver) {
  return std::ranges::any_of(pod.device_claims, [&](const std::string& key) {
    const auto* claim = cluster.device_claims.get(key);
    return claim == nullptr || !claim->allocated || std::ranges::count(claim->drivers, driver) > 0;
  });
}

}  // namespace

std::vector<const model::DaemonSet*> daemon_sets_of(const planner::Cluster& cluster,
                                                    const ComponentSpec& component) {
  auto sets = cluster.daemon_sets.in_namespace(component.ns);
  std::erase_if(sets, [&](const model::DaemonSet* set) {
    return set->deleting || (component.daemon_set.empty() ? !component.selector.matches(set->labels)
                                                          : set->name != component.daemon_set);
  });
  return sets;
}

bool Rollout::resolve(const planner::Cluster& cluster, const planner::Store<DaemonSetRollout>& all,
                      const std::string& own_name) {
  auto current = all.held(own_name);
  const bool selector_changed = object != nullptr && object->node_selector != current->node_selector;
  object = std::move(current);
  components.clear();
  auto fingerprint = fmt::format("{} {} {}", object->generation, object->deleting, object->has_finalizer());
  for (const auto& spec : object->components) {
    auto& component = components.emplace_back(&spec);
    for (const auto* set : daemon_sets_of(cluster, spec)) {
      const auto& member = component.members.emplace_back(member_for(cluster, *set));
      fingerprint += fmt::format(" {} {} {} {}", spec.name, set->uid, set->generation, member.target());
    }
  }
  if (selector_changed) {
    selected_.clear();
    for (const auto& [name, node] : cluster.nodes)
      set_membership(selected_, name, object->node_selector.matches(node->labels));
  }
  conflict = conflict_of(cluster, all, *this);
  fingerprint += conflict;
  return std::exchange(fingerprint_, fingerprint) != fingerprint;
}

bool Rollout::update(const model::Node& node, const model::Node* granted) {
  const auto state_on = [&](const model::Node& version) {
    const auto record = UpgradeRecord::of(version.annotations, object->name);
    if (!record) return UpgradeState::Failed;
    return *record && (*record)->rollout_uid == object->uid ? (*record)->shown_state()
                                                            : UpgradeState::Required;
  };
  const auto has_begun = [](UpgradeState state) {
    return state != UpgradeState::Required && state != UpgradeState::Failed;
  };
  const auto counts = [&] {
    return std::tuple(selected_.size(), under_way_.size(), failed_.size(), labelled_.size());
  };
  const auto before = counts();
  const auto state = state_on(node);
  const auto key = model::own::upgrade(object->name);
  set_membership(under_way_, node.name,
                 has_begun(state) || (granted != nullptr && has_begun(state_on(*granted))));
  set_membership(selected_, node.name, object->node_selector.matches(node.labels));
  set_membership(failed_, node.name, state == UpgradeState::Failed);
  set_membership(labelled_, node.name, node.labels.contains(key) || node.annotations.contains(key));
  return counts() != before;
}

void Rollout::remove(const std::string& node) {
  reports.erase(node);
  for (auto* names : {&picked, &selected_, &under_way_, &failed_, &labelled_}) names->erase(node);
}

bool Rollout::has_daemon_set(std::string_view uid) const {
  return std::ranges::any_of(components, [&](const Component& component) {
    return std::ranges::any_of(component.members, [&](const Member& each) { return each.set->uid == uid; });
  });
}

bool Rollout::stale() const {
  return std::ranges::any_of(
      components, [](const Component& each) { return std::ranges::any_of(each.members, &Member::stale); });
}

std::string Rollout::templates() const {
  std::string all;
  for (const auto& component : components) {
    for (const auto& member : component.members) all += member.set->uid + member.set->template_digest;
  }
  return model::short_digest(all);
}

std::optional<Note> Rollout::halt() const {
  if (!object->problem.empty()) return Note{Reason::InvalidSpec, object->problem};
  if (!conflict.empty()) return Note{Reason::Conflict, conflict};
  if (object->paused) return Note{Reason::Paused, "spec.paused is true"};
  for (const auto& [spec, members] : components) {
    if (members.empty() && !spec->optional)
      return Note{Reason::Missing,
                  fmt::format("component {} has no DaemonSet in namespace {}", spec->name, spec->ns)};
    if (const auto found = std::ranges::find_if(members, &Member::stale); found != members.end())
      return Note{Reason::Stale, fmt::format("DaemonSet {} has no current revision yet", found->set->key())};
  }
  if (std::ssize(failed_) >= object->max_failures) {
    return Note{Reason::MaxFailures,
                fmt::format("spec.maxFailures is {}, and it has failed on {}", object->max_failures,
                            some_of({failed_.begin(), failed_.end()}, 3))};
  }
  if (object->deleting) return Note{Reason::Starting, "it is being deleted"};
  if (!object->has_finalizer()) return Note{Reason::Starting, "it has no finalizer yet"};
  return std::nullopt;
}

std::int64_t Rollout::room(bool under_default) const {
  const auto busy = std::ssize(under_way_);
  if (object->max_parallel > 0) return object->max_parallel - busy;
  if (!under_default) return INT32_MAX - busy;
  if (const std::pair sizes(selected_.size(), reports.size()); std::exchange(counted_at_, sizes) != sizes)
    applicable_ = std::ranges::count_if(selected_, [&](const auto& node) { return reports.contains(node); });
  return gate::most_held_by_default(applicable_) - busy;
}

std::optional<gate::Removal> Rollout::removal(const planner::Cluster& cluster) const {
  gate::Removal removal{.options = object->drain};
  if (object->drain_when != DrainWhen::Always) {
    if (!object->pod_deletion) return std::nullopt;
    // What the eviction may not take, the drain that follows it may.
    const bool forced_later = object->drain_when == DrainWhen::EvictionFailed && object->drain.force == true;
    removal = {device_users(cluster), object->pod_deletion->options};
    if (forced_later) removal.options.force = true;
  }
  if (object->jobs) removal.options.protected_pods = object->jobs->pods;
  return removal;
}

gate::PodFilter Rollout::device_users(const planner::Cluster& cluster) const {
  if (!object->pod_deletion) return {};
  return [&cluster, &named = *object->pod_deletion](const model::Pod& pod) {
    return !pod.finished() &&
           ((!named.pods.empty() && named.pods.matches(pod.labels)) ||
            std::ranges::any_of(named.resources, [&](const auto& each) { return requests(pod, each); }) ||
            std::ranges::any_of(named.device_drivers,
                                [&](const auto& each) { return may_have_device_of(cluster, pod, each); }));
  };
}

}  // namespace refit::daemonsets
