#include "kinds/packages/status.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/sparse.hpp"

namespace refit::packages {
namespace {

// Leaves room within 1 MB for the conditions and the batch members.
constexpr std::size_t max_object_bytes = 850'000;

constexpr std::string_view state_map = "nodeState";
constexpr std::string_view status_map = "nodeStatus";
constexpr std::string_view boot_id_map = "nodeBootIds";

void replace_member(json::object& status, std::string_view key, json::value value) {
  status.erase(key);
  model::put(status, key, std::move(value));
}

// The maps that repeat what the nodes say, cut down gradually until the object fits.
class Mirror {
 public:
  explicit Mirror(const Rollout& rollout) : rollout_(rollout) {
    const auto room = max_object_bytes - std::min(max_object_bytes, rollout.skyhook->bytes_without_status);
    while (cuts_ < most_cuts && bytes() > room) ++cuts_;
  }

  // They are most of a large status, so they are compared with the stored ones in place.
  void add_changes(json::object& patch) const {
    std::map<const void*, json::value> states;
    add_changes(patch, state_map,
                [&](std::string_view /*node*/, const NodeReports::Row& row) -> json::value* {
                  if (!has_state(row)) return nullptr;
                  auto& state = states[row.state];
                  if (state.is_null()) state = node_state_for_status(row.state->second.entries);
                  return &state;
                });
    json::value text;
    add_changes(patch, status_map, [&](std::string_view node, const NodeReports::Row& row) {
      return has_status(node, row) ? &(text = model::name_of(row.report.status)) : nullptr;
    });
    add_changes(patch, boot_id_map, [&](std::string_view /*node*/, const NodeReports::Row& row) {
      return has_boot_id(row) ? &(text = row.report.boot_id) : nullptr;
    });
  }

  [[nodiscard]] std::string truncation() const {
    static constexpr auto left_out = model::spelled(
        "", "nodeState leaves out complete nodes", "nodeState and nodeStatus leave out complete nodes",
        "nodeState lists only erroring nodes, and nodeStatus leaves out complete ones",
        "nodeState is left out, and nodeStatus lists only the present batch",
        "nodeState and nodeBootIds are left out, and nodeStatus lists only the present batch");
    if (cuts_ == 0) return {};
    return fmt::format("To keep this object under 1 MB, {}. kubectl refit node status shows every node.",
                       left_out.at(cuts_));
  }

 private:
  static constexpr std::size_t most_cuts = 5;

  // `wanted` gives what the map should have for a node, or null.
  template <typename Wanted>
  void add_changes(json::object& patch, std::string_view map, Wanted wanted) const {
    const auto stored = rollout_.skyhook->status[map];
    const auto& rows = rollout_.reports.rows();
    json::object changes;
    std::size_t kept = 0;
    for (const auto& [node, row] : rows) {
      const json::value* value = wanted(node, row);
      if (value == nullptr) continue;
      const auto old = stored[node];
      kept += old ? 1 : 0;
      if (old.value() == *value) continue;
      changes[node] =
          old && value->is_object() ? make_merge_patch(old.object(), value->get_object()) : *value;
    }
    if (kept == 0 && changes.empty()) {
      if (stored) patch[map] = nullptr;
      return;
    }
    for (const auto& member : stored.object()) {
      if (kept == stored.object().size()) break;
      const auto row = rows.find(std::string_view(member.key()));
      if (row == rows.end() || wanted(row->first, row->second) == nullptr) changes[member.key()] = nullptr;
    }
    model::put(patch, map, std::move(changes));
  }

  [[nodiscard]] bool has_state(const NodeReports::Row& row) const {
    return row.state != nullptr && (cuts_ < 1 || !row.report.done()) && (cuts_ < 3 || row.report.failed()) &&
           cuts_ < 4;
  }

  [[nodiscard]] bool has_status(std::string_view node, const NodeReports::Row& row) const {
    return (cuts_ < 2 || !row.report.done()) &&
           (cuts_ < 4 || rollout_.skyhook->status.batches.members.contains(node));
  }

  [[nodiscard]] bool has_boot_id(const NodeReports::Row& row) const {
    return !row.report.boot_id.empty() && cuts_ < 5;
  }

  [[nodiscard]] std::size_t bytes() const {
    constexpr std::size_t punctuation = 6;
    constexpr std::size_t longest_status = 11;
    constexpr std::size_t time_bytes = 20;
    std::size_t sum = 0;
    for (const auto& [name, row] : rollout_.reports.rows()) {
      const auto key = name.size() + punctuation;
      if (has_state(row)) sum += key + row.state->first.size();
      if (has_status(name, row)) sum += key + longest_status;
      if (has_boot_id(row)) sum += key + row.report.boot_id.size();
      if (rollout_.skyhook->status.batches.members.contains(name)) sum += key + time_bytes;
    }
    return sum;
  }

  const Rollout& rollout_;
  std::size_t cuts_ = 0;
};

void write_batches(const Rollout& rollout, const Batches& batches, bool reset, json::object& status) {
  json::object members;
  for (const auto& [node, pick] : batches.members) members[node] = format_time(pick.time);
  replace_member(status, "nodePriority", std::move(members));
  // A reset from the command line stores an explicit 0, and its users look for it.
  if (batches.order_offset != 0) status["nodeOrderOffset"] = batches.order_offset;

  json::object compartments;
  const auto figures = compartment_figures(rollout);
  for (std::size_t index = 0; index < figures.size(); ++index) {
    const auto& name = rollout.compartments.name(index);
    const auto& [matched, ceiling, in_progress, completed, percent] = figures[index];
    json::object one{{"matched", matched},
                     {"ceiling", ceiling},
                     {"inProgress", in_progress},
                     {"completed", completed},
                     {"progressPercent", percent}};
    if (const auto found = batches.states.find(name); found != batches.states.end()) {
      const auto state = reset ? BatchState{} : found->second;
      const auto stored = rollout.skyhook->status["compartmentStatuses"][name]["batchState"];
      one["batchState"] =
          stored && BatchState::from_json(stored) == state ? stored.object() : state.to_json();
    }
    compartments[name] = std::move(one);
  }
  status["compartmentStatuses"] = std::move(compartments);
}

void write_progress(const Rollout& rollout, const Situation& situation, const ConfigUpdates& config_updates,
                    json::object& status) {
  using enum model::Status;
  const auto& skyhook = *rollout.skyhook;
  const auto& by_status = situation.by_status;
  status["nodesInProgress"] = std::ssize(by_status.with(InProgress)) + std::ssize(by_status.with(Erroring));
  status["completeNodes"] =
      fmt::format("{}/{}", by_status.with(Complete).size(), rollout.compartments.selected());
  if (situation.status == Complete) status["observedGeneration"] = skyhook.generation;
  json::object updates;
  for (const auto& [package, keys] : config_updates) updates[package] = json::array(keys.begin(), keys.end());
  replace_member(status, "configUpdates", std::move(updates));
  // Without its policy nothing is decided, so what was decided stays, and a new version is still news later.
  if (!rollout.policy_problem.empty() && skyhook.status["compartmentStatuses"]) return;

  status["packageList"] = package_list(skyhook.spec);
  if (!rollout.policy_problem.empty()) return;
  const bool reset = rollout.newly_complete() && rollout.resets_batches();
  write_batches(rollout, situation.decision.batches, reset, status);
}

bool is_behind_whole_skyhook(const Rollouts& all, const Rollout& rollout) {
  for (const auto* earlier : all.in_order()) {
    if (earlier == &rollout) break;
    const auto& skyhook = *earlier->skyhook;
    if (skyhook.spec.sequence_all && skyhook.problem.empty() && !skyhook.disabled() && !earlier->finished &&
        !earlier->cleaning) {
      return true;
    }
  }
  return false;
}

}  // namespace

model::Status roll_up(const Rollouts& all, const Rollout& rollout, const NodesByStatus& by_status) {
  using enum model::Status;
  const auto& skyhook = *rollout.skyhook;
  if (!skyhook.problem.empty()) return Blocked;
  if (skyhook.paused()) return Paused;
  if (rollout.complete()) return Complete;
  if (skyhook.disabled()) return Disabled;
  if (!rollout.usable()) return Blocked;
  if (is_behind_whole_skyhook(all, rollout)) return Waiting;
  for (const auto status : {InProgress, Erroring, Blocked, Waiting, Unknown}) {
    if (!by_status.with(status).empty()) return status;
  }
  return Waiting;  // For a config change to be taken.
}

std::vector<CompartmentFigures> compartment_figures(const Rollout& rollout) {
  std::vector<CompartmentFigures> all(rollout.compartments.size());
  for (const auto& [name, row] : rollout.reports.rows()) {
    all[row.report.compartment].in_progress += row.report.status == model::Status::InProgress ? 1 : 0;
  }
  for (std::size_t index = 0; index < all.size(); ++index) {
    auto& one = all[index];
    one.matched = rollout.compartments.nodes(index);
    one.ceiling = rollout.compartments.ceiling(index);
    one.completed = rollout.reports.done_in(index);
    one.progress_percent = one.matched == 0 ? 0 : one.completed * 100 / one.matched;
  }
  return all;
}

std::string package_list(const SkyhookSpec& spec) {
  std::set<std::string> items;
  for (const auto& [name, package] : spec.packages) items.insert(name + ":" + package.version);
  return join(items, ",");
}

json::object status_changes(const Rollouts& all, const Rollout& rollout, const BatchDecision& decision,
                            const ConfigUpdates& config_updates, const std::string& write_error,
                            Instant now) {
  const auto& skyhook = *rollout.skyhook;
  const NodesByStatus by_status(rollout.reports);
  const Mirror mirror(rollout);
  const Situation situation{by_status, decision, roll_up(all, rollout, by_status), write_error,
                            mirror.truncation()};

  json::object before;
  for (const auto& [key, value] : skyhook.status.stored.as_object()) {
    if (key != state_map && key != status_map && key != boot_id_map) before[key] = value;
  }
  auto after = before;
  after["status"] = model::name_of(situation.status);
  after["conditions"] = render_conditions(rollout, situation, now);
  if (!skyhook.problem.empty()) return make_merge_patch(before, after);

  write_progress(rollout, situation, config_updates, after);
  auto changes = make_merge_patch(before, after);
  mirror.add_changes(changes);
  return changes;
}

}  // namespace refit::packages
