#include "run.hpp"

#include "checker/checker.hpp"
#include "history/history.hpp"
#include "history/operators.hpp"
#include "trace.hpp"

namespace refit::simulation {
namespace {

// Outlasts a reboot, and the operator's longest pause between tries.
constexpr Duration quiet_spell = 90s;
constexpr Duration time_to_finish = 3h;
// Several times what the longest healthy run takes. Past this, the operator is spinning.
constexpr std::int64_t most_events = 200'000;

class Run {
 public:
  Run(std::uint64_t seed, bool tracing)
      : scene_(seed, tracing), checker_(scene_, works_), operators_(scene_) {
    scene_.world.observe([this](const sim::Change& change) { on_change(change); });
    scene_.world.behave([this, spoil = container_faults(scene_)](const sim::Launch& launch, sim::Fate& fate) {
      for (const auto& [kind, work] : works_) work->behave(launch, fate);
      spoil(launch, fate);
      if (scene_.tracing && (launch.init || sim::is_visit(launch.pod)) && !launch.name().ends_with("init") &&
          !launch.name().ends_with("check"))
        scene_.tell(fmt::format("kubelet: runs {} on {} {}", launch.name(), launch.node(), fate.reboot_key));
      for (const auto& [kind, work] : works_) work->check_launch(launch, fate);
    });
    add_fleet(scene_);
    add_workloads(scene_);
    add_policies(scene_);
    for (const auto& [kind, make] : work_makers()) works_.emplace(kind, make(scene_));
    run_for(2s);
  }

  Outcome play() && {
    storm();
    scene_.stormy = false;
    scene_.tell("== faults stop");
    check_reasons();

    scene_.tell("== blockers are cleared");
    scene_.mend_everything();
    if (scene_.sickness == Sickness::Dead) leave_room_for_sick_node(scene_);
    if (scene_.sickness != Sickness::None) {
      finish(6);
      scene_.tell("== the sick node is healed");
      heal_sick_node(scene_);
    }
    finish(8);
    if (events_ >= most_events) note_unrest();
    scene_.outcome.simulated = scene_.world.clock().elapsed();
    return std::move(scene_.outcome);
  }

 private:
  void on_change(const sim::Change& change) {
    last_change_ = scene_.world.clock().elapsed();
    if (const auto line = scene_.tracing ? describe(change) : ""; !line.empty()) scene_.tell(line);
    if (ambushes_ == 0 || !by_operator(change) || !scene_.random.chance(25)) return;
    --ambushes_;
    scene_.world.clock().schedule(scene_.random.between(0ms, 300ms), [this] { scene_.perform_some_act(); });
  }

  void run_for(Duration duration) {
    auto& clock = scene_.world.clock();
    const Duration end = clock.elapsed() + duration;
    while (events_ < most_events && clock.step(end)) ++events_;
  }

  void note_unrest() { scene_.violate(8, "the operator never comes to rest", ""); }

  // Half the acts wait for a write of the operator's, since that is when they can do harm.
  void storm() {
    auto& random = scene_.random;
    const Duration length = random.between(1min, 6min);
    for (int acts = random.between(2, 14); acts > 0; --acts) {
      const Duration delay = random.chance(15) ? 0s : random.between(0s, length);
      scene_.world.clock().schedule(delay, [this] {
        if (scene_.random.chance(50)) return scene_.perform_some_act();
        ++ambushes_;
      });
    }
    operators_.start();
    run_for(length + random.between(0s, 30s));
  }

  // Whatever still stands now is waiting for something that the faults have left behind.
  void check_reasons() {
    auto& clock = scene_.world.clock();
    const Duration limit = clock.elapsed() + time_to_finish;
    last_change_ = clock.elapsed();
    while (clock.elapsed() < last_change_ + quiet_spell) {
      if (clock.elapsed() >= limit || events_ >= most_events) return note_unrest();
      run_for(last_change_ + quiet_spell - clock.elapsed());
    }
    scene_.witness("quiet spells checked for reasons");
    for (const auto& [kind, work] : works_) work->check_reasons();
    checker_.check_reserve();
  }

  // "what: where", or nothing.
  [[nodiscard]] std::string unfinished() const {
    for (const auto& [kind, work] : works_) {
      if (auto left = work->unfinished(); !left.empty()) return left;
    }
    return scene_.sickness == Sickness::None ? checker_.leftover() : "";
  }

  void finish(int promise) {
    auto& clock = scene_.world.clock();
    const Duration limit = clock.elapsed() + time_to_finish;
    std::string left;
    while (clock.elapsed() < limit && events_ < most_events) {
      tend();
      const bool quiet = clock.elapsed() >= last_change_ + quiet_spell;
      if (quiet) left = unfinished();
      if (quiet && left.empty()) return;
      if (quiet) part_domains_that_cannot_go_together(scene_);
      run_for(quiet ? 2min : 30s);
    }
    left = unfinished();
    if (left.empty()) return note_unrest();
    const auto colon = left.find(": ");
    scene_.violate(promise, (promise == 6 ? "beside a sick node, " : "") + left.substr(0, colon),
                   left.substr(colon + 2));
  }

  void tend() {
    for (const auto& [kind, work] : works_) work->tend();
    int may_give_up = 0;
    int draining = 0;
    for (const Object& node : scene_.world.list(kube::nodes)) {
      if (node.cordoned() && checker_.is_admins_cordon(node.key())) scene_.world.uncordon(node.key());
      const Record record(node);
      if (record.drain_timed_out) empty_by_hand(node.key());
      if (record.holders.empty() || scene_.world.now() < record.since + 30min) continue;
      ++draining;
      if (!record.disturbed && std::ranges::count(record.holders, "NodeHold", &Holder::kind) == 0)
        ++may_give_up;
    }
    // Drains that block each other, where the gate may give up none of them, are for the admin to part.
    if (draining < 2 || may_give_up > 0) return;
    for (const Object& budget : scene_.world.list(kube::disruption_budgets)) {
      scene_.remove(kube::disruption_budgets, budget.key());
    }
  }

  // After a Skyhook's own drain timeout nothing more is evicted, by design.
  void empty_by_hand(const std::string& node) {
    for (const Object& pod : scene_.world.pods_on(node)) {
      if (pod.controller()["kind"].text() == "ReplicaSet") scene_.remove(kube::pods, pod.key());
    }
  }

  Scene scene_;
  Works works_;
  Checker checker_;
  Operators operators_;
  Duration last_change_{};
  std::int64_t events_ = 0;
  int ambushes_ = 0;
};

}  // namespace

Outcome run_seed(std::uint64_t seed, bool tracing) { return Run(seed, tracing).play(); }

}  // namespace refit::simulation
