// The history: a trail on each node that is being worked on, and an entry when that ends.

#include "base/text.hpp"
#include "kinds/history/api/trail.hpp"
#include "kinds/history/writer.hpp"
#include "model/sparse.hpp"

namespace refit::history {
namespace {

using Boots = planner::ByName<planner::Names>;  // By node: those seen since its visit began.

class TrailKeeper final : public engine::NodeWork {
 public:
  TrailKeeper(const engine::NodeContext& context, const engine::Manager& manager, const Boots& boots)
      : pass_(context.pass), gate_(context.gate), manager_(manager), boots_(boots) {}

  void advance() override {
    const auto& stored = pass_.stored;
    const bool has_trail = stored.annotations.contains(model::own::trail);
    const bool is_patched = pass_.node.annotations != stored.annotations ||
                            pass_.node.labels != stored.labels ||
                            (gate_.open() && *gate_.hold() != model::Hold::readable(stored.annotations));
    if (!is_patched && (!has_trail || gate_.open())) return;
    auto trail = Trail::of(stored.annotations);
    const auto works = works_here();
    if (works.empty() || (trail && trail->cordoned && !gate_.open())) {
      if (has_trail) pass_.node.annotations.erase(std::string(model::own::trail));
    } else if (is_patched) {
      if (!trail) trail = Trail{.start = pass_.now};
      for (const auto& id : works) note_work(*trail, id);
      note_node(*trail);
      pass_.node.annotations[std::string(model::own::trail)] = trail->text();
    }
  }

 private:
  [[nodiscard]] std::vector<model::HolderId> works_here() const {
    std::vector<model::HolderId> works;
    if (gate_.open())
      std::ranges::transform(gate_.hold()->holders, std::back_inserter(works), &model::Holder::id);
    for (const auto& controller : manager_.controllers)
      std::ranges::move(controller->at_work_on(pass_.node), std::back_inserter(works));
    return works;
  }

  void note_work(Trail& trail, const model::HolderId& id) const {
    if (std::ranges::count(trail.works, id, &Trail::Work::id) > 0 || trail.works.size() >= Trail::most_works)
      return;
    auto& work = trail.works.emplace_back(id);
    for (const auto& controller : manager_.controllers) {
      if (const auto* object = controller->find(id)) {
        work.author = shorten(model::value_of(object->annotations, model::own::changed_by), 200);
        work.reason = shorten(controller->reason_for(id, pass_.node), 200);
      }
    }
    StringMap before;
    manager_.add_versions(pass_.stored, &id, before);
    trail.versions.merge(before);
  }

  void note_node(Trail& trail) const {
    const auto add = [](planner::Names& names, const std::string& name, std::size_t most) {
      if (names.size() < most && !name.empty()) names.insert(name);
    };
    add(trail.boots, pass_.stored.boot_id, Trail::most_boots);
    if (const auto seen = boots_.find(pass_.stored.name); seen != boots_.end()) {
      for (const auto& boot : seen->second) add(trail.boots, boot, Trail::most_boots);
    }
    if (!gate_.open()) return;
    const auto& hold = *gate_.hold();
    if (!trail.cordoned) {
      trail.cordoned = hold.since;
      trail.was_cordoned = hold.foreign_cordon;
    }
    trail.disturbed = trail.disturbed || hold.disturbed;
    for (const auto& holder : hold.holders) {
      if (!holder.evicting_since) continue;
      for (const auto& obstacle : gate_.answer(holder.id).obstacles)
        add(trail.leaving, obstacle.pod, Trail::most_pods);
    }
  }

  planner::NodePass& pass_;
  gate::NodeGate& gate_;
  const engine::Manager& manager_;
  const Boots& boots_;
};

std::string_view outcome_of(const Trail& trail, const model::Node* after, bool is_finished,
                            bool has_changed) {
  if (after == nullptr) return "NodeDeleted";
  const auto hold = model::Hold::readable(after->annotations);
  if (trail.cordoned && hold && hold->in<model::GivenUp>() != nullptr) return "GivenUp";
  if (trail.cordoned && hold && (hold->in<model::Yielded>() != nullptr || hold->reserves())) return "Yielded";
  if (trail.cordoned && after->unschedulable && !trail.was_cordoned) return "LeftCordoned";
  if (!is_finished) return "Unfinished";
  return trail.cordoned && !trail.disturbed && !has_changed ? "Withdrawn" : "Succeeded";
}

class Controller final : public engine::Controller {
 public:
  explicit Controller(engine::Manager& manager)
      : manager_(manager), keys_(manager, *this, engine::Priority::Status) {
    manager.informers.on_change(manager.cluster.nodes, [this](const auto& change) {
      if (change.before != nullptr && change.before->annotations.contains(model::own::trail))
        follow(*change.before, change.is_update() ? change.after : nullptr);
    });
  }

  std::unique_ptr<engine::NodeWork> work_on(const engine::NodeContext& context) override {
    return manager_.cluster.settings.forecasts ? nullptr
                                               : std::make_unique<TrailKeeper>(context, manager_, boots_);
  }

  std::optional<engine::ObjectPlan> reconcile(const std::string& /*key*/,
                                              const gate::ReconcileInput&) override {
    if (writer_.is_idle()) return engine::ObjectPlan{};
    // Visits that end meanwhile share the next write.
    return engine::ObjectPlan{.request = std::bind_front(&Writer::step, &writer_), .rest = 1s};
  }

 private:
  void follow(const model::Node& before, const model::Node* after) {
    if (after != nullptr && after->boot_id != before.boot_id && !after->boot_id.empty())
      boots_[before.name].insert(after->boot_id);
    if (after != nullptr && after->annotations.contains(model::own::trail)) return;
    auto trail = Trail::of(before.annotations);
    if (auto seen = boots_.extract(before.name); seen && trail) trail->boots.merge(seen.mapped());
    if (!trail) return;
    if (!before.boot_id.empty()) trail->boots.insert(before.boot_id);
    writer_.add(entry_of(*trail, before, after));
    keys_.add("pages");
  }

  [[nodiscard]] json::object entry_of(Trail& trail, const model::Node& before,
                                      const model::Node* after) const {
    const auto now = manager_.clock.now();
    for (const auto* pod : manager_.cluster.pods_on(before.name)) {
      if (!pod->terminating) trail.leaving.erase(pod->key());
    }
    StringMap versions;
    bool is_finished = true;
    const auto& node = after != nullptr ? *after : before;
    for (const auto& work : trail.works) {
      const auto has_given_up = [&](const auto& kind) { return kind->has_given_up(work.id, node); };
      is_finished = manager_.add_versions(node, &work.id, versions) && is_finished &&
                    !(trail.disturbed && std::ranges::any_of(manager_.controllers, has_given_up));
    }
    auto entry = trail.entry(before.name);
    model::put(entry, "evicted", to_json(std::vector(trail.leaving.begin(), trail.leaving.end())));
    // Work that has been deleted since is no longer known to have put anything there.
    for (const auto& [name, version] : versions) {
      const auto old = trail.versions.contains(name) ? trail.versions.at(name) : "none";
      if (old != version) object_at(entry, {"versions"})[name] = {{"before", old}, {"after", version}};
    }
    entry["outcome"] = outcome_of(trail, after, is_finished, entry.contains("versions"));
    entry["end"] = format_time(now);
    if (trail.cordoned) entry["secondsOutOfService"] = (now - *trail.cordoned) / 1s;
    return entry;
  }

  engine::Manager& manager_;
  engine::ObjectReconciler keys_;
  Writer writer_{manager_};
  Boots boots_;
};

}  // namespace

engine::Kind kind() { return {engine::make<Controller>, {}, {}}; }

}  // namespace refit::history
