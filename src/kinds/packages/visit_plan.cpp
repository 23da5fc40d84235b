#include "kinds/packages/visit_plan.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace refit::packages {
namespace {

// With their copies, each container is still left 512 bytes in which to say why it failed.
constexpr std::size_t most_containers = 24;

// Plays the stages through on a copy of the node's progress.
class VisitPlanner {
 public:
  explicit VisitPlanner(const SkyhookPass& work) : work_(work), progress_(work.progress) {}

  VisitPlan plan(const Package* interrupter) && {
    if (interrupter != nullptr) {
      parts_.push_back({work_.order_for(*interrupter, progress_.entry(*interrupter)->stage), false, true});
      interrupt_ = parts_.back().name();
      progress_.finish(*interrupter, 0);
    }
    // An interrupt could kill a stage that began under it.
    const bool only_begun = interrupter == nullptr && work_.awaits_interrupt();
    while (add_wave(only_begun) && !only_begun) continue;
    if (interrupter == nullptr && work_.validates_first()) add_validations();
    return std::move(parts_);
  }

 private:
  // Returns whether any stage could run.
  bool add_wave(bool only_begun) {
    auto wave = progress_.runnable();
    std::erase_if(wave, [&](const Package* package) {
      const auto stage = *progress_.next_stage(*package);
      const auto* entry = progress_.entry(*package);
      return model::is_interrupt(stage) || !work_.rollout.configs.contains(package->name) ||
             (progress_.disruptive(*package) && !work_.answer.cleared) ||
             (only_begun && (entry == nullptr || entry->stage != stage || !entry->unfinished()));
    });
    if (work_.skyhook.spec.serial && !wave.empty()) wave.resize(1);
    for (const auto* package : wave) {
      if (!has_room_for(*package)) return false;
      const auto stage = *progress_.next_stage(*package);
      parts_.push_back({work_.order_for(*package, stage), false, progress_.disruptive(*package),
                        awaited_by(*package, stage)});
      last_parts_[package->name] = parts_.back().name();
      progress_.begin(*package, stage);
      progress_.finish(*package, 0);
    }
    return !wave.empty();
  }

  [[nodiscard]] std::vector<std::string> awaited_by(const Package& package, Stage stage) const {
    std::vector<std::string> names;
    if (work_.skyhook.spec.serial && !parts_.empty()) return {parts_.back().name()};
    for (const auto& [name, part] : last_parts_) {
      const bool goes_first = stage == Stage::Uninstall
                                  ? work_.skyhook.spec.packages.at(name).depends_on.contains(package.name)
                                  : package.depends_on.contains(name);
      if (goes_first || name == package.name) names.push_back(part);
    }
    if (names.empty() && !interrupt_.empty()) names.push_back(interrupt_);
    return names;
  }

  // Of the packages that are left for the hold. Those that find no room are found out under it.
  void add_validations() {
    for (const auto& [name, package] : work_.skyhook.spec.packages) {
      if (!progress_.settled(package) && !last_parts_.contains(name) &&
          work_.rollout.configs.contains(name) && has_room_for(package)) {
        parts_.push_back(
            {work_.order_for(package, work_.skyhook.uninstalls(package) ? Stage::Uninstall : Stage::Config),
             true});
        last_parts_[name] = parts_.back().name();
      }
    }
  }

  [[nodiscard]] bool has_room_for(const Package& package) const {
    return parts_.size() + last_parts_.size() + (last_parts_.contains(package.name) ? 1 : 2) <=
           most_containers;
  }

  const SkyhookPass& work_;
  Progress progress_;
  VisitPlan parts_;
  StringMap last_parts_;  // By package.
  std::string interrupt_;
};

}  // namespace

VisitPlan plan_visit(const SkyhookPass& work, const Package* interrupter) {
  return VisitPlanner(work).plan(interrupter);
}

std::string digest_of(const VisitPlan& plan) {
  std::set<std::string> all;  // Their order follows what has begun, and says nothing.
  for (const auto& part : plan) all.insert(part.digest());
  return model::short_digest(join(all, "\n"));
}

}  // namespace refit::packages
