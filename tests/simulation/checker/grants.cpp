#include "checker/checker.hpp"

namespace refit::simulation {
namespace {

bool out_of_service(const Object& node) {
  const Record record(node);
  return (node.cordoned() && !record.reserved) || !node.ready() || lacks_network(node) || record.takes_share;
}
bool in_control_plane(const Object& node) { return node.labels().contains(control_plane_label); }

// For windows in UTC that end on the day they start. Such times compare as text.
bool is_in_window(JsonView spec, Instant time) {
  const std::string stamp = format_time(time);
  const std::string_view clock = std::string_view(stamp).substr(std::string_view("2026-01-01T").size(), 5);
  const auto in_window = [&](JsonView each) {
    return each["start"].text() <= clock && clock < each["end"].text();
  };
  return !spec["windows"] || std::ranges::any_of(spec["windows"].array(), in_window);
}

bool is_stop(JsonView spec, Instant time) {
  const auto in_blackout = [stamp = format_time(time)](JsonView each) {
    return each["from"].text() <= stamp && stamp < each["until"].text();
  };
  return spec["paused"].boolean() || spec["maxUnavailable"].optional_integer() == 0 ||
         std::ranges::any_of(spec["blackouts"].array(), in_blackout);
}

std::int64_t most_unavailable(JsonView limit, std::int64_t selected) {
  if (const auto count = limit.optional_integer()) return *count;
  return std::max<std::int64_t>(1, selected * std::stoi(limit.string()) / 100);
}

}  // namespace

// Whether there is room for a grant, giving its sender the benefit of every doubt.
class Checker::Admission {
 public:
  // `must_know` says whether another node's present hold counts even if no watch has told of it.
  Admission(const Checker& checker, const Grant& grant, const std::function<bool(const Grant&)>& must_know)
      : past_(checker.scene_.past), grant_(grant) {
    for (const auto& name : past_.keys(kube::nodes)) {
      if (name == grant.node.key()) continue;
      const auto states = past_.since(kube::nodes, name, grant.sending->heard(kube::nodes));
      const auto facts = checker.nodes_.find(name);
      const bool known =
          facts != checker.nodes_.end() && facts->second.grant && must_know(*facts->second.grant);
      others_.push_back(
          {states, known || always(states, [](const Object& node) { return Record(node).takes_share; })});
    }
  }

  [[nodiscard]] bool is_stopped() const {
    return refused_by_policy([&](JsonView spec) { return is_stop(spec, grant_.sending->time); });
  }
  [[nodiscard]] bool is_outside_window() const {
    return refused_by_policy([&](JsonView spec) { return !is_in_window(spec, grant_.sending->time); });
  }

  // Each gives the rule that the grant breaks, or nothing.
  [[nodiscard]] std::string ask_for_start() const {
    if (is_stopped()) return "began under a stop or in a blackout";
    if (is_outside_window()) return "began outside a window";
    const auto is_sick = [](const Object& node) { return in_control_plane(node) && !node.ready(); };
    if (in_control_plane(grant_.node) &&
        std::ranges::any_of(others_, [&](const Other& other) { return always(other.states, is_sick); }))
      return "took a control-plane node while another was not Ready";
    const auto is_taken = [](const Object& node) {
      return in_control_plane(node) && node.cordoned() && !Record(node).open;
    };
    const auto serves = [](const Object& node) { return in_control_plane(node) && !node.cordoned(); };
    // Where all of them are cordoned, a cordon tells of no maintenance.
    const bool cordons_tell =
        !grant_.node.cordoned() ||
        std::ranges::any_of(others_, [&](const Other& other) { return always(other.states, serves); });
    if (in_control_plane(grant_.node) && cordons_tell &&
        std::ranges::any_of(others_, [&](const Other& other) { return always(other.states, is_taken); }))
      return "took a control-plane node while someone else had cordoned another";
    return "";
  }

  [[nodiscard]] std::string ask_for_room() const {
    if (refused_by_policy([&](JsonView spec) { return budget_is_used(spec); }))
      return "exceeded maxUnavailable";
    if (refused_by_policy([&](JsonView spec) { return domains_are_used(spec); }))
      return "exceeded maxDomains";
    for (const auto& [states, held] : others_) {
      if (held && in_control_plane(grant_.node) && always(states, in_control_plane))
        return "took a second control-plane node";
    }
    return "";
  }

 private:
  struct Other {
    Past::States states;
    bool held = false;
  };

  [[nodiscard]] bool refused_by_policy(const std::function<bool(JsonView)>& refuses) const {
    const auto version_refuses = [&](const Object& policy) {
      return selects(policy["spec"]["nodeSelector"], grant_.node) && refuses(policy["spec"]);
    };
    const Version heard = grant_.sending->heard(maintenance_policies);
    return !grant_.skips_policies &&
           std::ranges::any_of(past_.keys(maintenance_policies), [&](const auto& name) {
             return always(past_.since(maintenance_policies, name, heard), version_refuses);
           });
  }

  [[nodiscard]] bool budget_is_used(JsonView spec) const {
    if (!spec["maxUnavailable"] || out_of_service(grant_.node)) return false;
    const auto governed = [&](const Object& node) { return selects(spec["nodeSelector"], node); };
    std::int64_t selected = 1;
    std::int64_t unavailable = 0;
    for (const auto& [states, held] : others_) {
      if (ever(states, governed)) ++selected;
      if (always(states, governed) && (held || always(states, out_of_service))) ++unavailable;
    }
    return unavailable >= most_unavailable(spec["maxUnavailable"], selected);
  }

  [[nodiscard]] bool domains_are_used(JsonView spec) const {
    const auto key = spec["topology"]["key"].text();
    if (key.empty()) return false;
    const auto in = [&](std::string domain) {
      return [&, domain = std::move(domain)](const Object& node) {
        return selects(spec["nodeSelector"], node) && domain_of(node, key) == domain;
      };
    };
    std::set<std::string> domains{domain_of(grant_.node, key)};
    for (const auto& [states, held] : others_) {
      const std::string domain = domain_of(states.back().object, key);
      if (held && always(states, in(domain))) domains.insert(domain);
    }
    return std::ssize(domains) > spec["topology"]["maxDomains"].integer(1);
  }

  const Past& past_;
  const Grant& grant_;
  std::vector<Other> others_;
};

void Checker::check_grant(const sim::Change& change, const Record& before, const Holder& holder) {
  const std::string& name = change.after.key();
  auto& standing = nodes_[name].grant;
  // Of two that come in one write, the second joins the first.
  const bool joins = before.takes_share || Record(change.after).holders.front().uid != holder.uid;
  const Grant grant{.sending = scene_.arriving,
                    .node = change.before,
                    .skips_policies = work_of(holder).terms(holder).skips_policies,
                    .unproven = !joins && change.writer != scene_.leader};
  scene_.witness(joins ? "holds joined" : "holds granted");
  if (grant.unproven) scene_.witness("late grants stored");

  // A grant counts from when it is sent. Of two by one operator, the later must have counted the earlier.
  const Admission admission(*this, grant, [&](const Grant& other) {
    const bool cost_nothing = other.skips_policies || out_of_service(other.node);
    return other.sending->client == change.writer &&
           (other.sending->time < grant.sending->time || !cost_nothing);
  });
  auto rule = admission.ask_for_start();
  if (rule.empty() && !joins) rule = admission.ask_for_room();
  if (!rule.empty()) scene_.violate(1, "a hold " + rule, fmt::format("{} for {}", name, holder.name));
  work_of(holder).check_grant(holder, change.before);
  if (!standing) {
    standing = grant;
  } else if (!before.open) {
    standing->node = change.before;  // The node was back in service, and is taken out again.
    standing->users.clear();
  }
}

// For the write that announces a hold's first eviction, or a holder's first step.
void Checker::check_first_touch(const sim::Change& change, const Record& before, const Record& after) {
  if (after.holders.empty()) return;
  const Holder& first = after.holders.front();
  const bool was_disturbed = std::ranges::any_of(before.holders, [&](const Holder& each) {
    return each.disturbed && (each.uid == first.uid || first.succeeds(each));
  });
  const bool begins_step = first.disturbed && !was_disturbed;
  const bool begins_drain = after.evicting && !(before.open && before.evicting) && !was_disturbed;
  if (!begins_step && !begins_drain) return;
  const std::string& name = change.after.key();
  scene_.witness("holds first used");
  if (!before.open) scene_.violate(1, "a hold was used in the write that granted it", name);

  const Grant touch{scene_.arriving, change.before, work_of(first).terms(first).skips_policies};
  const Admission admission(*this, touch, [](const Grant&) { return false; });
  if (admission.is_stopped()) scene_.violate(1, "work began under a stop or in a blackout", name);
  if (begins_drain && admission.is_outside_window())
    scene_.violate(1, "a drain began outside a window", name);
  check_peers(change.before, first, begins_drain);
  if (begins_step && first.drains && !work_of(first).terms(first).deletes_pods) check_guarded_stayers(name);
}

// The first thing that is done under a deposed leader's grant shows that it was not withdrawn.
void Checker::check_late_grant(const std::string& node) {
  auto& grant = nodes_[node].grant;
  if (!grant || !std::exchange(grant->unproven, false)) return;
  scene_.witness("late grants used");
  // Other work may join an urgent hold at no cost, whichever of them was stored first.
  for (const Holder& holder : Record(scene_.world.node(node)).holders)
    grant->skips_policies |= work_of(holder).terms(holder).skips_policies;
  // A node that has been relabelled since may have left the policy whose budget it would exceed.
  const auto is_placed_alike = [&](const Object& each) {
    return std::ranges::all_of(std::array{zone_label, pool_label},
                               [&](auto key) { return each.label(key) == grant->node.label(key); });
  };
  const auto states = scene_.past.since(kube::nodes, node, grant->sending->version);
  if (!always(states, is_placed_alike)) return;
  // Marking it as touched makes it the leader's own. Grants after that are judged with it counted.
  const auto adoption = std::find_if(states.begin() + 1, states.end(), [](const Past::State& each) {
    const Record record(each.object);
    return record.disturbed || record.evicting;
  });
  const Admission admission(*this, *grant, [&](const Grant& other) {
    return !other.unproven && !other.skips_policies && !out_of_service(other.node) &&
           other.sending->time < scene_.arriving->time &&
           (adoption == states.end() || other.sending->version < adoption->version);
  });
  if (const auto rule = admission.ask_for_room(); !rule.empty())
    scene_.violate(1, "a deposed leader's late grant was used, and " + rule, node);
}

}  // namespace refit::simulation
