#include "checker/checker.hpp"

namespace refit::simulation {
namespace {

constexpr int most_yields = 3;
constexpr Duration longest_wait_for_job = 10min;

bool is_protected_pod(const Object& pod) { return pod.labels().contains(protected_label) && !pod.finished(); }
bool is_gang_pod(const Object& pod) { return pod.labels().contains(gang_label) && !pod.terminating(); }

}  // namespace

void Checker::check_making_way(const sim::Change& change, const Record& before, const Record& after) {
  const std::string& name = change.after.key();
  int& yields = nodes_[name].yields;
  if (change.after.annotation(hold_annotation).empty() ||
      (after.holders.empty() && !after.reserved && !after.yielded) || after.disturbed)
    yields = 0;
  if (before.open && (after.yielded || after.reserved) && !before.holders.empty()) {
    scene_.witness("shares given away");
    if (before.disturbed || before.evicting)
      scene_.violate(4, "a node gave its share away after its work had begun", name);
    if (++yields > most_yields) scene_.violate(8, "a node gave its share away again and again", name);
  }
  if (!after.reserved || before.reserved) return;
  scene_.witness("nodes reserved");
  const auto reserves = [&](const Object& policy) {
    return policy["spec"]["drain"]["reserve"] && selects(policy["spec"]["nodeSelector"], change.before);
  };
  if (std::ranges::none_of(scene_.past.keys(maintenance_policies), [&](const auto& key) {
        return ever(scene_.believable(maintenance_policies, key), reserves);
      }))
    scene_.violate(1, "a node was reserved under no policy that asks for that", name);
}

void Checker::check_reserve() const {
  for (const auto& [key, policy] : scene_.all(maintenance_policies)) {
    const auto most = policy["spec"]["drain"]["reserve"].optional_integer();
    const auto is_busy_and_reserved = [&, &policy = policy](const auto& item) {
      return Record(item.second).reserved && selects(policy["spec"]["nodeSelector"], item.second) &&
             policy["spec"]["drain"]["waitForPods"] &&
             std::ranges::any_of(scene_.world.pods_on(item.first), is_protected_pod);
    };
    if (most && std::ranges::count_if(scene_.all(kube::nodes), is_busy_and_reserved) > *most)
      scene_.violate(1, "more busy nodes stay reserved than a policy allows", key);
  }
}

void Checker::check_peers(const Object& node, const Holder& holder, bool begins_drain) {
  if (holder.kind == "NodeHold") return;
  const auto has_always = [&](const std::string& peer, bool (*test)(const Object&)) {
    return std::ranges::any_of(scene_.world.pods_on(peer), [&](const Object& pod) {
      return always(scene_.believable(kube::pods, pod.key()),
                    [&](const Object& each) { return each.node_name() == peer && test(each); });
    });
  };
  const auto is_planned = [&](const Object& each) {
    // The condition outlasts by a moment the admin's word to leave the node out.
    return !each.cordoned() && each.ready() && each.label(ignore_label) != "true" &&
           each.label("refit.dev/rollout-skip") != "true" &&
           each.condition("MaintenancePlanned")["message"].text().contains(holder.kind + "/" + holder.name);
  };
  const auto joins_domains = [](const Object& policy) {
    return policy["spec"]["topology"]["together"].boolean() && !policy["spec"]["nodeSelector"];
  };
  const auto protects = [&](const Object& policy) {
    return joins_domains(policy) && policy["spec"]["drain"]["waitForPods"] &&
           policy["spec"]["drain"]["onTimeout"].text() != "Evict";
  };
  const auto some_policy = [&](const auto& test) {
    return std::ranges::any_of(scene_.past.keys(maintenance_policies), [&](const auto& key) {
      return always(scene_.believable(maintenance_policies, key), test);
    });
  };
  const auto& rollouts = holder.kind == "NodeWright" ? sim::nodewrights : sim::skyhooks;
  const auto& grant = nodes_[node.key()].grant;
  const Version before_grant = std::stoull((grant ? grant->node : node).version());
  // One that is new, edited or enabled may go first on the job's other nodes, and a status tells of that only
  // later.
  const auto has_changed = [&](const kube::Resource& kind) {
    return std::ranges::any_of(scene_.all(kind), [&](const auto& item) {
      return !always(scene_.past.since(kind, item.first, before_grant), [&](const Object& each) {
        return each["spec"].value() == item.second["spec"].value() &&
               each.metadata()["annotations"].value() == item.second.metadata()["annotations"].value();
      });
    });
  };
  // It takes at most half of the time after which a drain is given up.
  Duration wait_for_job = longest_wait_for_job;
  for (const auto& key : scene_.past.keys(maintenance_policies)) {
    for (const auto& state : scene_.believable(maintenance_policies, key)) {
      const JsonView drain = state.object["spec"]["drain"];
      if (const auto timeout = parse_duration(drain["timeout"].text());
          timeout && drain["onTimeout"].text() == "GiveUp")
        wait_for_job = std::min(wait_for_job, *timeout / 2);
    }
  }
  const bool moves_job = begins_drain && holder.work() == "Skyhook" && !has_changed(sim::skyhooks) &&
                         !has_changed(sim::nodewrights) && has_always(node.key(), is_gang_pod) &&
                         scene_.arriving->time < holder.since + wait_for_job;
  if (moves_job || some_policy(joins_domains)) scene_.witness("first uses with peers to wait for");

  for (const auto& [peer, unused] : scene_.all(kube::nodes)) {
    if (peer == node.key()) continue;
    const auto states = scene_.believable(kube::nodes, peer);
    const auto detail = fmt::format("{} before {}, for {}", node.key(), peer, holder.name);
    const auto is_picked = [&, &peer = peer](const Object& work) {
      // After an edit, the node may no longer need the work.
      return work["status"]["nodePriority"][peer] &&
             work.condition("Ready")["observedGeneration"].integer() ==
                 work.metadata()["generation"].integer();
    };
    if (moves_job && always(states, is_planned) && has_always(peer, is_gang_pod) &&
        always(scene_.believable(rollouts, holder.name), is_picked))
      scene_.violate(2, "a job's pod was evicted before all its picked nodes were cordoned", detail);

    const auto is_beside = [&](const Object& each) {
      return domain_of(each, zone_label) == domain_of(node, zone_label);
    };
    if (!some_policy(joins_domains) || !always(states, is_beside)) continue;
    if (always(states, is_planned))
      scene_.violate(1, "work began on a node before its whole domain was held", detail);
    const auto awaits_it = [&](const Object& each) {
      return std::ranges::any_of(Record(each).holders,
                                 [&](const Holder& its) { return its.uid == holder.uid && !its.disturbed; });
    };
    if (holder.drains && some_policy(protects) && always(states, awaits_it) &&
        has_always(peer, is_protected_pod))
      scene_.violate(2, "work began on a node while its domain had a protected pod", detail);
  }
}

}  // namespace refit::simulation
