#include "engine/engine.hpp"

#include "engine/node_driver.hpp"
#include "engine/object_driver.hpp"
#include "engine/resources.hpp"
#include "engine/rollout_driver.hpp"
#include "engine/status_driver.hpp"
#include "engine/volume_driver.hpp"
#include "planner/packages/metrics.hpp"

namespace refit::engine {
namespace {

// Leases and webhooks share the loop, so it is given back after this many passes over nodes. A pass over an
// object that picks nodes may check the fit of as many, and is a turn by itself.
constexpr int passes_per_turn = 16;
// A node is planned only when its requests can leave at once, so that what they rest on is fresh.
constexpr std::size_t room_for_news = 32;
constexpr std::size_t room_for_backlog = 8;
constexpr std::int64_t members_a_millisecond_of_rest = 3;

}  // namespace

class Engine::Loop {
 public:
  Loop(kube::Transport& transport, kube::Clock& clock, model::Settings settings)
      : clock_(clock),
        marks_([this] { wake(); }),
        fleet_(std::move(settings), clock, marks_),
        executor_(transport, clock, fleet_, [this] { wake(); }),
        nodes_(clock, fleet_, marks_, executor_),
        rollouts_(clock, fleet_, marks_, executor_),
        operations_(clock, fleet_, executor_, marks_.operations, operation_kind(fleet_)),
        daemon_rollouts_(clock, fleet_, executor_, marks_.daemon_rollouts,
                         daemon_rollout_kind(fleet_, marks_)),
        volumes_(clock, fleet_, marks_, executor_),
        standby_volumes_(clock, executor_, standby_volumes, marks_.standby_volumes, 1s),
        holds_(clock, executor_, node_holds, marks_.holds, 0s),
        policies_(clock, executor_, maintenance_policies, marks_.policies, 1s) {
    fleet_.start(transport);
  }

  [[nodiscard]] const Fleet& fleet() const { return fleet_; }

  [[nodiscard]] std::int64_t batch_members() const {
    std::int64_t members = 0;
    for (const auto& item : fleet_.rollouts)
      members += std::ssize(item.second.skyhook->status.batches.members);
    return members;
  }

 private:
  void wake() {
    if (!turn_) turn_ = clock_.after(0ms, [this] { take_turn(); });
  }

  void take_turn() {
    passes_left_ = passes_per_turn;
    while (passes_left_ > 0 && pass()) --passes_left_;
    turn_.reset();
    if (passes_left_ <= 0) wake();
  }

  // Returns whether there was anything to do.
  bool pass() {
    if (marks_.survey.empty()) fleet_.conclude();
    if (!marks_.survey.empty()) {
      nodes_.survey(marks_.survey.take());
    } else if (!marks_.nodes.empty() && executor_.in_flight() < room_for_news) {
      nodes_.drive(marks_.nodes.take());
    } else if (!marks_.rollouts.empty() && !rollouts_rest_) {
      rollouts_.drive(marks_.rollouts.take());
      if (marks_.rollouts.empty()) rest_rollouts();
      passes_left_ = 0;
    } else if (!marks_.operations.empty()) {
      operations_.drive(marks_.operations.take());
      passes_left_ = 0;
    } else if (!marks_.daemon_rollouts.empty()) {
      daemon_rollouts_.drive(marks_.daemon_rollouts.take());
      passes_left_ = 0;
    } else if (!marks_.volumes.empty()) {
      volumes_.survey(marks_.volumes.take());
    } else if (volumes_.start_next()) {
      return true;
    } else if (!marks_.standby_volumes.empty()) {
      report_standby_volume(marks_.standby_volumes.take());
    } else if (!marks_.holds.empty()) {
      report_hold(marks_.holds.take());
    } else if (!marks_.policies.empty()) {
      report_policy(marks_.policies.take());
    } else if (!marks_.backlog.empty() && executor_.in_flight() < room_for_backlog) {
      nodes_.drive(marks_.backlog.take());
    } else {
      return false;
    }
    return true;
  }

  // Each member's every step marks all rollouts, and a pass over a rollout walks its members. A rest that
  // grows with their number keeps the cost of that from growing with its square.
  void rest_rollouts() {
    const Duration rest(batch_members() / members_a_millisecond_of_rest);
    if (rest == 0ms) return;
    rollouts_rest_ = clock_.after(rest, [this] {
      wake();
      rollouts_rest_.reset();
    });
  }

  void report_hold(const std::string& name) {
    if (!holds_.due(name)) return;
    const auto* hold = fleet_.cluster.node_holds.get(name);
    if (hold == nullptr) return holds_.forget(name);
    const auto answer = fleet_.hold_answers.find(name);
    const bool answered = answer != fleet_.hold_answers.end();
    if (const auto error = model::value_of(fleet_.write_errors, hold->node);
        !error.empty() && !hold->granted())
      return holds_.write(*hold, hold->status, holds::render_refusal(*hold, error, clock_.now()), {});
    if (!answered && fleet_.cluster.nodes.get(hold->node) != nullptr) return;  // The answer marks it again.
    // A person starts work on this word, so an old one will not do. The node's next plan gives another.
    if (answered && answer->second.cleared && !nodes_.is_settled(hold->node)) {
      fleet_.hold_answers.erase(answer);
      return;
    }
    holds_.write(
        *hold, hold->status,
        holds::render_status(fleet_.cluster, *hold, answered ? &answer->second : nullptr, clock_.now()), {});
  }

  void report_standby_volume(const std::string& key) {
    if (!standby_volumes_.due(key)) return;
    const auto* object = fleet_.cluster.standby_volumes.get(key);
    if (object == nullptr) return standby_volumes_.forget(key);
    standby_volumes_.write(*object, object->status,
                           standbys::render_status(*object, fleet_.volume_reports, clock_.now()), {});
  }

  void report_policy(const std::string& name) {
    if (!policies_.due(name)) return;
    const auto* policy = fleet_.cluster.maintenance_policies.get(name);
    if (policy == nullptr) return policies_.forget(name);
    const auto [status, changes] =
        gate::render_policy_status(fleet_.ledger, *policy, fleet_.queues(), clock_.now());
    policies_.write(*policy, policy->status, status, changes);
  }

  kube::Clock& clock_;
  std::unique_ptr<kube::Call> turn_;
  int passes_left_ = 0;
  std::unique_ptr<kube::Call> rollouts_rest_;
  Marks marks_;
  Fleet fleet_;
  Executor executor_;
  NodeDriver nodes_;
  RolloutDriver rollouts_;
  ObjectDriver operations_;
  ObjectDriver daemon_rollouts_;
  VolumeDriver volumes_;
  StatusDriver standby_volumes_;
  StatusDriver holds_;
  StatusDriver policies_;
};

Engine::Engine(kube::Transport& transport, kube::Clock& clock, model::Settings settings)
    : loop_(std::make_unique<Loop>(transport, clock, std::move(settings))) {}

Engine::~Engine() = default;

bool Engine::synced() const { return loop_->fleet().synced(); }

std::int64_t Engine::load() const {
  return loop_->batch_members() + std::ssize(loop_->fleet().ledger.held());
}

model::Metrics Engine::metrics() const {
  const auto& fleet = loop_->fleet();
  if (!fleet.synced()) return {};
  model::Metrics metrics{packages::gauges(fleet.rollouts, fleet.cluster.settings),
                         fleet.timings.histograms()};
  for (auto& gauge : gate::gauges(fleet.cluster, fleet.ledger, fleet.queues()))
    metrics.gauges.push_back(std::move(gauge));
  return metrics;
}

}  // namespace refit::engine
