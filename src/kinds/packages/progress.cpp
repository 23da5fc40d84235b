#include "kinds/packages/progress.hpp"

#include <algorithm>
#include <charconv>

#include "base/version.hpp"
#include "model/config_map.hpp"

namespace refit::packages {

using model::Stage;
using model::State;

namespace {

// There are few, and most keys differ in length, so this is quicker than the map's own search.
template <typename ByEntryKey>
auto* find_for(ByEntryKey& items, const Package& package) {
  const auto found = std::ranges::find(items, package.key(), &ByEntryKey::value_type::first);
  return found == items.end() ? nullptr : &found->second;
}

}  // namespace

LiveConfigs configs_of_spec(const SkyhookSpec& spec) {
  LiveConfigs configs;
  for (const auto& [name, package] : spec.packages)
    configs.emplace(name, model::digests_of(package.config_map));
  return configs;
}

std::set<std::string> differing_keys(const StringMap& left, const StringMap& right) {
  std::vector<std::pair<std::string, std::string>> odd;
  std::ranges::set_symmetric_difference(left, right, std::back_inserter(odd));
  std::set<std::string> keys;
  for (auto& item : odd) keys.insert(std::move(item.first));
  return keys;
}

Progress::Progress(const Skyhook& skyhook, const LiveConfigs& configs, NodeState entries,
                   PackageRecord stored)
    : state(std::move(entries)), record(std::move(stored)), skyhook_(&skyhook), configs_(&configs) {
  std::erase_if(record.packages, [&](const auto& item) { return !state.contains(item.first); });
  for (const auto& item : state) {
    if (is_displaced(state, record, item.first)) displace(item.first);
  }
  for (const auto& [name, package] : skyhook.spec.packages) {
    const auto* current = entry(package);
    if (current == nullptr) continue;
    if (find_for(record.packages, package) == nullptr)
      record.packages[package.key()] = assumed_facts(package, *current);
    // An entry can also be moved by hand, or by upstream during a spell without Refit.
    auto& known = facts(package);
    if (current->stage == Stage::Apply || current->stage == Stage::Upgrade) {
      known.owes_own_interrupt = true;
      known.config.reset();
    } else if (!known.config) {
      known.config = assumed_facts(package, *current).config;
    }
    if (current->extra.contains(Entry::interrupt_pending))
      known.owes_own_interrupt |= JsonView(current->extra.at(Entry::interrupt_pending)).boolean();
    if (!model::is_interrupt(current->stage)) known.interrupting = false;
    if (current->stage == Stage::PostInterrupt) known.owes_own_interrupt = false;
    if (current->stage == Stage::PostInterrupt && !current->unfinished()) {
      known.owes_post_interrupt = false;
      known.changed_keys.clear();
    }
  }
}

PackageFacts Progress::assumed_facts(const Package& package, const Entry& current) const {
  const auto live = configs_->find(package.name);
  PackageFacts assumed{.config =
                           live != configs_->end() ? live->second : model::digests_of(package.config_map)};
  const auto updates = skyhook_->status.config_updates.find(package.name);
  if (updates == skyhook_->status.config_updates.end() || updates->second.empty()) {
    assumed.owes_own_interrupt = true;
  } else if (current.stage != Stage::Apply && current.stage != Stage::Upgrade &&
             package.interrupt_for_keys(updates->second)) {
    assumed.changed_keys = updates->second;
  }
  return assumed;
}

const Entry* Progress::entry(const Package& package) const {
  const auto* found = find_for(state, package);
  const auto is_displaced = [&](const auto& facts) {
    return facts.second.displaced && facts.first == package.key();
  };
  return found == nullptr || std::ranges::any_of(record.packages, is_displaced) ? nullptr : found;
}

Entry* Progress::entry(const Package& package) {
  return const_cast<Entry*>(std::as_const(*this).entry(package));
}

const PackageFacts& Progress::facts(const Package& package) const {
  const auto* known = find_for(record.packages, package);
  invariant(known != nullptr, "every entry has its facts");
  return *known;
}

PackageFacts& Progress::facts(const Package& package) {
  return const_cast<PackageFacts&>(std::as_const(*this).facts(package));
}

std::set<std::string> Progress::config_due(const Package& package) const {
  const auto& ran = facts(package).config;
  const auto live = std::ranges::find(*configs_, package.name, &LiveConfigs::value_type::first);
  if (!ran || live == configs_->end() || *ran == live->second) return {};
  return differing_keys(*ran, live->second);
}

// What has begun to be uninstalled is nothing to upgrade from.
bool Progress::upgrade_due(const Package& package) const {
  return std::ranges::any_of(state, [&](const auto& item) {
    return item.second.name == package.name && item.second.version != package.version &&
           !model::is_uninstall(item.second.stage) && version_less(item.second.version, package.version);
  });
}

bool Progress::present(const Package& package) const { return has_package(state, package.name); }

bool Progress::installed(const Package& package) const {
  return entry(package) != nullptr && !next_install_stage(package);
}

bool Progress::settled(const Package& package) const { return !next_stage(package); }

bool Progress::complete() const {
  return std::ranges::all_of(skyhook_->spec.packages, [&](const auto& item) { return settled(item.second); });
}

std::optional<Stage> Progress::next_stage(const Package& package) const {
  if (skyhook_->uninstalls(package)) {
    const auto* current = entry(package);
    if (current == nullptr) return present(package) ? std::optional(Stage::Uninstall) : std::nullopt;
    const bool interrupt_next =
        current->stage == Stage::UninstallInterrupt ||
        (current->stage == Stage::Uninstall && !current->unfinished() && package.interrupt);
    return interrupt_next ? Stage::UninstallInterrupt : Stage::Uninstall;
  }
  return skyhook_->deleting ? std::nullopt : next_install_stage(package);
}

std::optional<Stage> Progress::next_install_stage(const Package& package) const {
  const auto* current = entry(package);
  if (current == nullptr) return upgrade_due(package) ? Stage::Upgrade : Stage::Apply;
  const auto stage = current->stage;
  if (stage == Stage::UninstallInterrupt) return stage;  // Cannot be cancelled.
  if (stage == Stage::Uninstall) return Stage::Apply;
  if (stage == Stage::Apply || stage == Stage::Upgrade) return current->unfinished() ? stage : Stage::Config;

  // A stage that is going well is finished first. One that fails is what the change is meant to mend.
  if (current->state != State::InProgress && !config_due(package).empty()) return Stage::Config;
  if (current->unfinished() || current->state == State::Skipped) return stage;
  if (stage == Stage::Interrupt) return Stage::PostInterrupt;
  if (stage == Stage::PostInterrupt) return std::nullopt;
  if ((package.interrupt || !package.config_interrupts.empty()) && interrupt_owed(package))
    return Stage::Interrupt;
  if (facts(package).owes_post_interrupt) return Stage::PostInterrupt;
  return std::nullopt;
}

bool Progress::runnable(const Package& package) const {
  const auto stage = next_stage(package);
  if (!stage) return false;
  const auto* current = find_for(state, package);
  if (current != nullptr && current->needs_artifact()) return false;
  const auto& all = skyhook_->spec.packages;
  if (*stage == Stage::UninstallInterrupt) return true;
  if (*stage == Stage::Uninstall) {
    return std::ranges::none_of(all, [&](const auto& item) {
      const auto& other = item.second;
      return other.depends_on.contains(package.name) && skyhook_->uninstalls(other) && present(other);
    });
  }
  // An interrupt that has begun is seen through, since nothing else may start until it is over.
  if (*stage == Stage::Interrupt && current->stage == Stage::Interrupt && current->unfinished()) return true;
  return std::ranges::all_of(package.depends_on, [&](const auto& dependency) {
    const auto found = all.find(dependency.first);
    return found != all.end() && installed(found->second) && !skyhook_->uninstalls(found->second);
  });
}

std::optional<model::Interrupt> Progress::interrupt_owed(const Package& package) const {
  const auto* current = entry(package);
  std::optional<model::Interrupt> owed;
  if (current == nullptr || skyhook_->uninstalls(package) || model::is_uninstall(current->stage)) {
    merge_interrupt(owed, package.interrupt);
  } else {
    const auto& known = facts(package);
    auto keys = config_due(package);
    const bool past_it = current->stage == Stage::PostInterrupt ||
                         (current->stage == Stage::Interrupt && current->state == State::Complete);
    if (past_it && keys.empty()) return std::nullopt;
    // An entry that was put at this stage by hand asks for the package's own interrupt.
    const bool asked = current->stage == Stage::Interrupt && !past_it && known.changed_keys.empty();
    if (known.owes_own_interrupt || asked) merge_interrupt(owed, package.interrupt);
    keys.insert(known.changed_keys.begin(), known.changed_keys.end());
    merge_interrupt(owed, package.interrupt_for_keys(keys));
  }
  // One that is no longer declared still has to end.
  if (!owed && current != nullptr && model::is_interrupt(current->stage) &&
      current->state != State::Complete) {
    return model::Interrupt{};
  }
  return owed;
}

bool Progress::disruptive(const Package& package) const {
  const auto stage = next_stage(package);
  if (!stage) return false;
  if (*stage == Stage::PostInterrupt || model::is_interrupt(*stage) || interrupt_owed(package)) return true;
  return *stage == Stage::Config && facts(package).owes_post_interrupt;
}

bool Progress::is_erroring(const Package& package) const {
  const auto* current = entry(package);
  return current != nullptr && current->state == State::Erroring && !settled(package);
}

std::vector<const Package*> Progress::runnable() const {
  std::vector<const Package*> packages;
  for (const auto& [name, package] : skyhook_->spec.packages) {
    if (runnable(package)) packages.push_back(&package);
  }
  // What has begun goes on first, which matters when only one may run.
  std::ranges::stable_sort(packages, {}, [&](const Package* package) {
    const auto* current = entry(*package);
    return std::pair(current == nullptr || !current->unfinished(),
                     !model::is_uninstall(*next_stage(*package)));
  });
  return packages;
}

bool Progress::has_runnable() const {
  return std::ranges::any_of(skyhook_->spec.packages,
                             [&](const auto& item) { return runnable(item.second); });
}

bool Progress::needs_hold() const {
  return std::ranges::any_of(skyhook_->spec.packages,
                             [&](const auto& item) { return disruptive(item.second); });
}

model::Interrupt Progress::merged_interrupt(const Package& interrupter) const {
  auto merged = interrupt_owed(interrupter);
  const auto* own = entry(interrupter);
  for (const auto& [name, package] : skyhook_->spec.packages) {
    const auto* current = entry(package);
    if (own != nullptr && own->stage == Stage::Interrupt && current != nullptr &&
        current->state == State::Skipped) {
      merge_interrupt(merged, interrupt_owed(package));
    }
  }
  if (own != nullptr && !facts(interrupter).shared_services.empty())
    merge_interrupt(merged,
                    model::Interrupt{model::InterruptType::Service, facts(interrupter).shared_services});
  return merged.value_or(model::Interrupt{});
}

void Progress::begin(const Package& package, Stage stage) {
  note_attempt(package.name, package.version, stage);
  // It takes away whichever version is there.
  if (stage == Stage::Uninstall)
    remove_if(
        [&](const Entry& each) { return each.name == package.name && each.version != package.version; });
  auto& current = state[package.key()];
  auto& known = record.packages[package.key()];
  if (current.stage != stage) known.stuck_since.reset();
  // What it had finished is undone, so an interrupt of this generation does not count for the new install.
  if (std::exchange(known.displaced, false) && current.stage != stage) name_interrupt(known, true);
  current = {.name = package.name,
             .version = package.version,
             .image = package.image,
             .container_sha = package.container_sha,
             .stage = stage,
             .state = State::InProgress,
             .extra = std::move(current.extra)};
  if (stage == Stage::Apply || stage == Stage::Upgrade) {
    known = {
        .owes_own_interrupt = true, .interrupt_id = known.interrupt_id, .stuck_since = known.stuck_since};
  } else if (stage == Stage::Config) {
    known.changed_keys.merge(config_due(package));
    known.config = assumed_facts(package, current).config;
  }
  if (!model::is_interrupt(stage) || !known.interrupting) {
    known.share.clear();
    known.shared_services.clear();
  }
  if (model::is_interrupt(stage) && !known.interrupting) {
    // A rerun keeps its ID and so is not repeated, but a config change is a new request.
    name_interrupt(known, !known.changed_keys.empty());
    known.ordered_at_boot = boot_id;
  }
  known.interrupting = model::is_interrupt(stage);
}

void Progress::name_interrupt(PackageFacts& known, bool is_new_request) const {
  const auto plain = skyhook_->generation_id();
  const std::string_view last = known.interrupt_id;
  int used = last == plain ? 1 : 0;
  if (last.starts_with(plain + ".")) std::from_chars(last.begin() + plain.size() + 1, last.end(), used);
  if (used == 0) {
    known.interrupt_id = plain;
  } else if (is_new_request) {
    known.interrupt_id = fmt::format("{}.{}", plain, used + 1);
  }
}

void Progress::skip_interrupt(const Package& package) {
  auto& current = *entry(package);
  current.stage = Stage::Interrupt;
  current.state = State::Skipped;
  current.restarts = 0;
}

void Progress::finish(const Package& package, std::int64_t restarts) {
  auto& current = *entry(package);
  current.state = State::Complete;
  current.restarts = restarts;
  auto& known = facts(package);
  known.stuck_since.reset();
  const auto is_other = [&](const Entry& each) {
    return each.name == package.name && each.version != package.version;
  };
  switch (current.stage) {
    case Stage::Apply:
      // Upstream's format keeps the entry of a version that was lowered, but one that failed is no record.
      return remove_if([&](const Entry& each) {
        return is_other(each) && (each.unfinished() || model::is_uninstall(each.stage));
      });
    case Stage::Upgrade: return remove_if(is_other);
    case Stage::Config:
      // Or a config interrupt declared later would fire for a change that is long done.
      if (!package.interrupt_for_keys(known.changed_keys)) known.changed_keys.clear();
      return;
    case Stage::Interrupt: finish_interrupt(package); return;
    case Stage::PostInterrupt:
      known.owes_post_interrupt = false;
      known.changed_keys.clear();
      return;
    case Stage::Uninstall:
      if (package.interrupt) {
        // If it was cancelled just now, the install's own interrupt serves for both.
        if (skyhook_->uninstalls(package)) begin(package, Stage::UninstallInterrupt);
        return;
      }
      [[fallthrough]];
    case Stage::UninstallInterrupt: forget(package.name);
  }
}

void Progress::finish_interrupt(const Package& interrupter) {
  for (const auto& [name, package] : skyhook_->spec.packages) {
    auto* current = entry(package);
    if (current == nullptr || current->stage != Stage::Interrupt) continue;
    if (name == interrupter.name || current->state == State::Skipped) note_interrupted(package);
  }
}

void Progress::note_interrupted(const Package& package) {
  auto& current = *entry(package);
  current.state = State::Complete;
  current.extra.erase(Entry::interrupt_pending);
  auto& known = facts(package);
  known.interrupting = false;
  known.share.clear();
  known.shared_services.clear();
  known.owes_own_interrupt = false;
  known.owes_post_interrupt = true;
}

void Progress::note_attempt(std::string_view package, std::string_view version, Stage stage) {
  if (model::is_interrupt(stage)) return;
  for (const auto& [key, each] : state) {
    const bool undoes_it = stage == Stage::Uninstall && !model::is_uninstall(each.stage);
    if (each.name == package && (each.version != version || undoes_it)) displace(key);
  }
}

void Progress::displace(const std::string& key) {
  auto& known = record.packages[key];
  known.displaced = true;
  known.stuck_since.reset();
}

void Progress::forget(const std::string& package) {
  remove_if([&](const Entry& each) { return each.name == package; });
}

void Progress::remove_if(const std::function<bool(const Entry&)>& is_obsolete) {
  std::erase_if(state, [&](const auto& item) { return is_obsolete(item.second); });
  std::erase_if(record.packages, [&](const auto& item) { return !state.contains(item.first); });
}

}  // namespace refit::packages
