#include "engine/node_reconciler.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "engine/manager.hpp"

namespace refit::engine {
namespace {

constexpr Duration longest_eviction_backoff = 30s;
// An API server gives a request up after this long.
constexpr Duration longest_request = 1min;
// A grant that is counted for too long costs little, so there is a margin.
constexpr Duration request_afterlife = 2 * longest_request;

planner::Eviction judge_eviction(const Result<kube::Response>& answer, int earlier_tries, Instant now) {
  const auto body = kube::body_of(answer);
  const auto status = answer ? parse_json(answer->body).value_or(nullptr) : nullptr;
  planner::Eviction eviction{.accepted = body || body.error().kind == ErrorKind::NotFound ||
                                         body.error().kind == ErrorKind::Conflict,
                             .text = body ? "" : shorten(body.error().message, 300),
                             .tries = earlier_tries + 1};
  for (const auto cause : JsonView(status)["details"]["causes"].items()) {
    if (cause["reason"].text() == "DisruptionBudget") {
      eviction.by_budget = true;
      eviction.text = shorten(cause["message"].text(), 300);
    }
    eviction.accepted = eviction.accepted || cause["reason"].text() == "NamespaceTerminating";
  }
  // An accepted one is repeated only if the watch fails to show the pod stopping.
  const Duration backoff = 1s * (1 << std::min(earlier_tries, 5));
  eviction.retry_at =
      now + (eviction.accepted ? longest_eviction_backoff : std::min(backoff, longest_eviction_backoff));
  return eviction;
}

// Empty if no answer came. A name that is taken shows that admission has passed, as that comes first.
std::optional<planner::DryRun> judge_dry_run(const Result<json::value>& body, Instant now) {
  constexpr Duration refusal_lifetime = 30s;
  constexpr Duration pass_lifetime = 30min;
  if (!body && body.error().kind == ErrorKind::Unavailable) return std::nullopt;
  if (body || body.error().kind == ErrorKind::Conflict ||
      body.error().message.contains("not support dry run"))
    return planner::DryRun{"", now + pass_lifetime};
  return planner::DryRun{shorten(body.error().message, 500), now + refusal_lifetime};
}

std::string for_whom(const model::Node& node) {
  const auto hold = model::Hold::readable(node.annotations);
  if (hold && hold->reserves()) return " ahead of its turn";
  return hold && !hold->holders.empty() ? " for " + hold->holders.front().id.text() : "";
}

planner::Event cordon_event(const model::Node& before, const model::Node& after) {
  const model::HolderId node{"Node", before.name, before.uid};
  if (after.unschedulable) return {node, false, "Cordoned", "Cordoned" + for_whom(after)};
  return {node, false, "Released", "Back in service; it had been cordoned" + for_whom(before)};
}

}  // namespace

NodeReconciler::NodeReconciler(Manager& manager)
    : manager_(manager),
      clock_(manager.clock),
      refreshes_(manager.queue.make(Priority::Refresh, [this](const auto& name) { plan_for_report(name); })),
      keys_(manager.queue.make(Priority::Nodes, [this](const auto& name) { reconcile(name); })),
      backlog_(manager.queue.make(Priority::Backlog, keys_.reconcile)),
      started_(clock_.now()) {
  // A node is planned only when its requests can leave at once, so that what they rest on is fresh.
  keys_.may_run = [this] { return manager_.executor.in_flight() < 32; };
  backlog_.may_run = [this] { return manager_.executor.in_flight() < 8; };
}

void NodeReconciler::reset(const std::string& name) {
  if (const auto found = states_.find(name); found != states_.end())
    found->second.memory = {.creations_settle = found->second.memory.creations_settle};
  keys_.add(name);
}

void NodeReconciler::ask_to_yield(const std::string& name) {
  // A pick asks again for as long as it has a use for the share.
  constexpr Duration lifetime = 5s;
  auto& until = states_[name].memory.asked_to_yield_until;
  if (until > clock_.now()) return;
  until = clock_.now() + lifetime;
  keys_.add(name);
}

NodePlan NodeReconciler::plan(const model::Node& node, State& state, bool afresh) {
  auto& memory = state.memory;
  const auto& pods = manager_.cluster.pods_on(node.name);
  const auto has_left = [&](const auto& item) {
    return std::ranges::count(pods, item.first, &model::Pod::uid) == 0;
  };
  std::erase_if(memory.evictions, has_left);
  std::erase_if(memory.step_news, has_left);
  for (const auto* pod : pods) {
    if (!pod->package) continue;
    auto& news = memory.step_news[pod->uid];
    if (news.version != pod->resource_version) news = {pod->resource_version, clock_.now()};
  }
  memory.creations_settle = std::max(memory.creations_settle, started_ + longest_request);
  memory.patch_refused = !state.patches.error().empty();
  memory.write_error = memory.patch_refused ? state.patches.error() : state.actions.error();
  auto result = plan_node(manager_, node, memory, afresh);
  state.owes_patch = result.patch.has_value();
  return result;
}

void NodeReconciler::plan_for_report(const std::string& name) {
  const auto* node = manager_.cluster.nodes.get(name);
  if (node == nullptr) return;
  const auto found = plan(*node, states_[name], true);
  // Until its new taint is stored, pods can be scheduled to it.
  if (found.intended.taints.size() > node->taints.size()) return keys_.add_first(name);
  if (found.patch || !found.actions.empty() || found.wake_at) {
    (manager_.gate.ledger.standing(name).held || !found.actions.empty() ? keys_ : backlog_).add(name);
  }
}

void NodeReconciler::reconcile(const std::string& name) {
  auto& state = states_[name];
  if (state.in_flight > 0) return;  // It is queued again when they are done.
  const auto* node = manager_.cluster.nodes.get(name);
  if (node == nullptr) return clean_up_deleted_node(name, state);
  auto next = plan(*node, state, false);
  const bool just_read = std::exchange(state.memory.read_at, std::nullopt).has_value();
  const auto now = clock_.now();
  const bool had_error = !state.memory.write_error.empty();

  if (!next.patch) {
    state.patches.note({}, now);
  } else if (state.patches.over(now)) {
    patch(state, next);
  } else {
    keep_earliest(next.wake_at, state.patches.retry_at());
  }
  if (next.actions.empty()) {
    if (!next.patch) {
      state.actions.note({}, now);
      state.step_refused = false;
    }
  } else if (state.actions.over(now)) {
    act(name, state, std::move(next.actions), just_read);
  } else {
    keep_earliest(next.wake_at, state.actions.retry_at());
  }
  if (had_error && state.patches.error().empty() && state.actions.error().empty()) keys_.add(name);
  state.alarm.set(clock_, next.wake_at, keys_, name);
}

bool NodeReconciler::is_settled(std::string_view name) const {
  const auto found = states_.find(name);
  return !keys_.contains(name) &&
         (found == states_.end() || (found->second.in_flight == 0 && !found->second.owes_patch));
}

void NodeReconciler::clean_up_deleted_node(const std::string& name, State& state) {
  auto actions = steps::stop_all_on(manager_.cluster, name);
  if (actions.empty()) {
    states_.erase(name);
  } else if (state.actions.over(clock_.now())) {
    act(name, state, std::move(actions), false);
  } else {
    state.alarm.set(clock_, state.actions.retry_at(), keys_, name);
  }
}

void NodeReconciler::patch(State& state, NodePlan& plan) {
  const auto& name = plan.intended.name;
  const auto& stored = *manager_.cluster.nodes.get(name);
  if (stored.unschedulable != plan.intended.unschedulable)
    plan.events.push_back(cordon_event(stored, plan.intended));
  if (model::value_of(plan.intended.annotations, model::own::hold) !=
      model::value_of(stored.annotations, model::own::hold)) {
    manager_.gate.expect_grant(plan.intended);
    state.grant_expiry.reset();
  }
  auto request =
      plan.patch->to_status
          ? kube::strategic_patch(kube::nodes.path("", name, "status"), std::move(plan.patch->body))
          : kube::merge_patch(kube::nodes.path("", name), std::move(plan.patch->body));
  ++state.in_flight;
  manager_.executor.write(std::move(request), kube::nodes, {name},
                          [this, &state, name, events = std::move(plan.events)](const Result<>& outcome) {
                            state.patches.note(outcome, clock_.now());
                            if (outcome) {
                              for (const auto& event : events) manager_.executor.announce(event);
                            } else {
                              note_failed_patch(name, state, outcome.error());
                            }
                            finish_request(name);
                          });
}

// A refusal settles only its own request. An earlier try that went unanswered may still be stored.
void NodeReconciler::note_failed_patch(const std::string& name, State& state, const Error& error) {
  const auto now = clock_.now();
  if (error.kind == ErrorKind::Unavailable) state.patches_settle = now + request_afterlife;
  if (now >= state.patches_settle) return manager_.gate.withdraw_grant(name);
  state.grant_expiry = clock_.after(state.patches_settle - now, [this, &state, name] {
    if (state.in_flight == 0) manager_.gate.withdraw_grant(name);
  });
}

void NodeReconciler::act(const std::string& name, State& state, std::vector<planner::Action> actions,
                         bool just_read) {
  state.action_outcome = {};
  const auto remaining = std::make_shared<int>(0);
  // Reads come before each try at a step's pod, and statuses tell of its refusal. Their success must not end
  // the back-off of a refused one.
  const bool is_beside_the_point = state.step_refused
                                       ? std::ranges::none_of(actions, planner::starts_step)
                                       : std::ranges::all_of(actions, [](const auto& action) {
                                           return std::holds_alternative<planner::ReadAgain>(action);
                                         });
  const auto done = [this, &state, name, remaining, is_beside_the_point](const Result<>& outcome) {
    if (!outcome) state.action_outcome = outcome;
    if (--*remaining == 0 && !(is_beside_the_point && state.action_outcome))
      state.actions.note(state.action_outcome, clock_.now());
    finish_request(name);
  };
  bool reading = false;
  for (auto& action : actions) {
    const bool reads = std::holds_alternative<planner::ReadAgain>(action);
    if (reads && std::exchange(reading, true)) continue;
    ++state.in_flight;
    ++*remaining;
    if (reads) {
      read_again(name, done);
    } else if (const auto* eviction = std::get_if<planner::EvictPod>(&action)) {
      evict(name, *eviction, done);
    } else if (const auto* trial = std::get_if<planner::DryRunPod>(&action)) {
      dry_run(name, *trial, done);
    } else {
      const bool creates = planner::starts_step(action);
      manager_.executor.perform(
          std::move(action),
          [this, &state, creates, done](const Result<>& outcome) {
            if (creates) state.step_refused = !outcome;
            if (creates && !outcome && outcome.error().kind == ErrorKind::Unavailable)
              state.memory.creations_settle = clock_.now() + longest_request;
            done(outcome);
          },
          just_read);
    }
  }
}

// A refusal is an answer, which the planner reports and retries, and not a failure of the request.
void NodeReconciler::evict(const std::string& name, const planner::EvictPod& eviction, Done done) {
  const auto& pod = eviction.pod;
  auto request = eviction.by_deletion
                     ? kube::remove(kube::pods.path(pod.ns, pod.name), pod.uid, eviction.grace_seconds)
                     : kube::evict(pod.ns, pod.name, pod.uid, eviction.grace_seconds);
  manager_.executor.send(std::move(request), [this, name, eviction,
                                              done = std::move(done)](const Result<kube::Response>& answer) {
    auto& memory = states_.at(name).memory;
    auto& last = memory.evictions[eviction.pod.uid];
    last = judge_eviction(answer, last.tries, clock_.now());
    if (last.accepted && eviction.returns > 0) memory.returns[eviction.returned_by] = eviction.returns;
    if (const auto* node = manager_.cluster.nodes.get(name); answer && answer->ok() && node != nullptr) {
      manager_.executor.announce({.subject = {"Pod", eviction.pod.name, eviction.pod.uid},
                                  .reason = "EvictedForMaintenance",
                                  .message = fmt::format("Evicted from node {}{}", name, for_whom(*node)),
                                  .ns = eviction.pod.ns});
    }
    done({});
  });
}

void NodeReconciler::dry_run(const std::string& name, const planner::DryRunPod& pod, Done done) {
  const auto path = kube::pods.collection_path(manager_.cluster.settings.ns) + "?dryRun=All";
  manager_.executor.send(
      kube::create(path, pod.manifest),
      [this, name, digest = pod.digest, done = std::move(done)](const Result<kube::Response>& answer) {
        const auto body = kube::body_of(answer);
        const auto now = clock_.now();
        const auto outcome = judge_dry_run(body, now);
        if (!outcome) return done(about("cannot try a pod", Result<>(std::unexpected(body.error()))));
        auto& known = states_.at(name).memory.dry_runs;
        std::erase_if(known, [&](const auto& item) { return item.second.expires + 1h < now; });
        known[digest] = *outcome;
        done({});
      });
}

void NodeReconciler::read_again(const std::string& name, Done done) {
  const bool was_cordoned = manager_.cluster.nodes.get(name)->unschedulable;
  manager_.executor.read_pods_and_node(
      name, [this, name, was_cordoned, done = std::move(done)](const Result<Instant>& time) {
        if (!time) return done(std::unexpected(time.error()));
        const auto* node = manager_.cluster.nodes.get(name);
        auto& memory = states_.at(name).memory;
        memory.read_at = *time;
        memory.read_since_cordon = node != nullptr && was_cordoned && node->unschedulable;
        done({});
      });
}

void NodeReconciler::finish_request(const std::string& name) {
  if (--states_.at(name).in_flight == 0) keys_.add(name);
}

void NodeReconciler::retry_refused_evictions() {
  for (const auto& name : manager_.gate.ledger.held()) {
    for (auto& [uid, eviction] : states_[name].memory.evictions) {
      if (!eviction.by_budget) continue;
      eviction.retry_at = clock_.now();
      keys_.add(name);
    }
  }
}

}  // namespace refit::engine
