#include "checker/checker.hpp"

namespace refit::simulation {
namespace {

// A read counts as made just before a restart if it was answered this recently.
constexpr Duration longest_since_read = 20s;

bool tolerates_key(const Object& pod, std::string_view key) {
  return std::ranges::any_of(pod["spec"]["tolerations"].array(),
                             [&](JsonView toleration) { return toleration["key"].text() == key; });
}

bool may_stay(const Object& pod) {
  return pod.ns() == operator_namespace || pod.controller()["kind"].text() == "DaemonSet" ||
         tolerates_key(pod, "node.kubernetes.io/unschedulable");
}

bool must_leave(const Object& pod, Instant cordoned) {
  const bool refills =
      tolerates_key(pod, "") && parse_time(pod.metadata()["creationTimestamp"].text()) >= cordoned;
  return !pod.finished() && !may_stay(pod) && !refills;
}

// Those that were stored before the write was sent.
Past::States until(Past::States states, Version sent) {
  return {states.begin(), std::ranges::upper_bound(states, sent, {}, &Past::State::version)};
}

}  // namespace

void Checker::check_eviction(const Object& pod) {
  const std::string node(pod.node_name());
  const auto detail = fmt::format("{} on {}", pod.key(), node);
  scene_.witness(evictions);
  const auto states = until(scene_.believable(kube::nodes, node), scene_.arriving->version);
  std::vector<Terms> terms;
  for (const auto& state : states) {
    const Record record(state.object);
    if (state.object.cordoned() && !record.holders.empty())
      terms.push_back(work_of(record.holders.front()).terms(record.holders.front()));
  }
  if (terms.empty()) return scene_.violate(2, "a pod was evicted before the cordon was stored", detail);
  check_late_grant(node);

  if (may_stay(pod)) scene_.violate(2, "a pod that the drain must leave was evicted", detail);
  if (!scene_.arriving->is_eviction && std::ranges::none_of(terms, &Terms::deletes_pods))
    scene_.violate(2, "a pod was deleted, and not evicted", detail);
  const auto ends_wait = [&](const Object& policy) {
    const JsonView drain = policy["spec"]["drain"];
    return drain["onTimeout"].text() == "Evict" && ever(states, [&](const Object& each) {
             return selects(policy["spec"]["nodeSelector"], each) && Record(each).open &&
                    Record(each).closed_since + *parse_duration(drain["timeout"].text()) <=
                        scene_.arriving->time;
           });
  };
  const bool is_overdue = std::ranges::any_of(scene_.past.keys(maintenance_policies), [&](const auto& name) {
    return ever(scene_.believable(maintenance_policies, name), ends_wait);
  });
  if (is_overdue && pod.labels().contains(protected_label))
    scene_.witness("protected pods evicted at a deadline");
  const auto protects = [&](const Object& policy) {
    return policy["spec"]["drain"]["waitForPods"] && !ends_wait(policy) &&
           always(states, [&](const Object& each) { return selects(policy["spec"]["nodeSelector"], each); });
  };
  const bool by_policy = std::ranges::any_of(scene_.all(maintenance_policies), [&](const auto& item) {
    return always(scene_.believable(maintenance_policies, item.first), protects);
  });
  if (pod.labels().contains(protected_label) &&
      (by_policy || (!is_overdue && std::ranges::all_of(terms, &Terms::protects_pods))))
    scene_.violate(2, "a protected pod was evicted", detail);

  const auto forces = [&](const Object& policy) {
    return policy["spec"]["drain"]["force"].boolean() &&
           ever(states, [&](const Object& each) { return selects(policy["spec"]["nodeSelector"], each); });
  };
  const bool forced = std::ranges::any_of(terms, &Terms::forces) ||
                      std::ranges::any_of(scene_.past.keys(maintenance_policies), [&](const auto& name) {
                        return ever(scene_.believable(maintenance_policies, name), forces);
                      });
  if (!forced && (!pod.controller() || pod.label("app") == "training"))
    scene_.violate(2, "a pod that will not come back was evicted without force", detail);
}

void Checker::check_guarded_stayers(const std::string& node) {
  const auto allows_nothing = [](const Object& budget) {
    return budget["status"]["disruptionsAllowed"].integer() == 0;
  };
  if (!always(scene_.believable(kube::disruption_budgets, "default/stayer"), allows_nothing)) return;
  for (const Object& pod : scene_.world.pods_on(node)) {
    const auto serves = [&](const Object& each) {
      return each.label("app") == "stayer" && each.ready() && !each.terminating();
    };
    if (always(scene_.believable(kube::pods, pod.key()), serves))
      scene_.violate(3, "work began under a pod that its budget could not spare", pod.key());
  }
}

// Gives the version that the read must have shown.
Version Checker::check_fresh_read(const Use& use, const std::map<std::string, Sending::Read>& reads) {
  if (!use.restarts) return 0;
  const auto read = reads.find(use.node);
  if (read != reads.end() && scene_.arriving->time - read->second.answered <= longest_since_read)
    return read->second.asked;
  scene_.violate(3, "a restart began without a fresh read of the node and its pods", use.node);
  return 0;
}

void Checker::check_use(const Use& use) {
  const Sending& sending = *scene_.arriving;
  scene_.witness("uses of a hold");
  const Version node_seen = std::max(sending.heard(kube::nodes), check_fresh_read(use, sending.node_reads));
  const auto states = until(scene_.past.since(kube::nodes, use.node, node_seen), sending.version);
  auto held = std::ranges::find_if(states, [&](const Past::State& state) {
    const Record record(state.object);
    return state.object.cordoned() && !record.holders.empty() && record.holders.front().uid == use.holder_uid;
  });
  if (held == states.end())
    return scene_.violate(3, "work began without the turn on a cordoned node", use.node);
  check_late_grant(use.node);
  if (auto& grant = nodes_[use.node].grant; grant && grant->sending->version <= sending.version)
    grant->users.insert(use.holder_uid);
  if (!use.needs_drain && !use.harms) return;

  // No pod that came before the cordon may be missed, however far the watch lags.
  Version cordoned = 0;
  for (const auto& state : until(scene_.past.since(kube::nodes, use.node, 0), held->version)) {
    cordoned = !state.object.cordoned() ? 0 : cordoned == 0 ? state.version : cordoned;
  }
  const Version pods_seen =
      std::max({cordoned, sending.heard(kube::pods), check_fresh_read(use, sending.pod_reads)});
  const Instant since = Record(held->object).since;
  for (const Object& pod : scene_.world.pods_on(use.node)) {
    if (bound_.find(pod.uid())->second > pods_seen) continue;
    const auto detail = fmt::format("{} on {}", pod.key(), use.node);
    if (use.harms && use.harms(pod))
      scene_.violate(3, "a driver was stopped under a pod that uses its device", detail);
    if (use.needs_drain && must_leave(pod, since))
      scene_.violate(3, "work began before the drained pods were gone", detail);
  }
}

}  // namespace refit::simulation
