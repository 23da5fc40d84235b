#include "kinds/packages/node_maps.hpp"

#include <algorithm>

#include "model/sparse.hpp"

namespace refit::packages {
namespace {

// Leaves room within 1 MB for the conditions and the batch members.
constexpr std::size_t max_object_bytes = 850'000;
constexpr std::size_t most_cuts = 5;

constexpr std::string_view state_map = "nodeState";
constexpr std::string_view status_map = "nodeStatus";
constexpr std::string_view boot_id_map = "nodeBootIds";

// The server stores the whole object anew for each batch. With every node in it, a rollout in small batches
// would cost etcd the square of the fleet.
bool has_many_batches_to_go(const Rollout& rollout, const Batches& batches) {
  constexpr std::int64_t few_nodes = 50;
  constexpr std::int64_t few_batches = 20;
  const auto selected = rollout.compartments.selected();
  const auto batch = std::max(rollout.widest_batch, std::ssize(batches.members));
  return selected > few_nodes && batch > 0 && selected - rollout.reports.counts().done > few_batches * batch;
}

}  // namespace

NodeMaps::NodeMaps(const Rollout& rollout, const Batches& batches, const model::Settings& settings)
    : rollout_(rollout), batches_(batches), only_batch_(has_many_batches_to_go(rollout, batches)) {
  if (settings.forecasts) return;
  const auto& rows = rollout.reports.rows();
  if (only_batch_) {
    for (const auto& member : batches.members) {
      if (const auto row = rows.find(member.first); row != rows.end())
        listed_.push_back({row->first, &row->second});
    }
  } else {
    for (const auto& [node, row] : rows) listed_.push_back({node, &row});
  }
  const auto room = max_object_bytes - std::min(max_object_bytes, rollout.skyhook->bytes_without_status);
  while (cuts_ < most_cuts && bytes() > room) ++cuts_;
}

bool NodeMaps::is_one(std::string_view key) {
  return key == state_map || key == status_map || key == boot_id_map;
}

void NodeMaps::add_changes(json::object& patch) const {
  std::map<const void*, json::value> states;
  add_changes(patch, state_map, [&](const Listed& each) -> json::value* {
    if (!has_state(each)) return nullptr;
    auto& state = states[each.row->state];
    if (state.is_null()) state = node_state_for_status(each.row->state->second.entries);
    return &state;
  });
  json::value text;
  add_changes(patch, status_map, [&](const Listed& each) {
    return has_status(each) ? &(text = model::name_of(each.row->report.status)) : nullptr;
  });
  add_changes(patch, boot_id_map, [&](const Listed& each) {
    return has_boot_id(each) ? &(text = each.row->report.boot_id) : nullptr;
  });
}

std::string NodeMaps::truncation() const {
  static constexpr auto left_out = model::spelled(
      "", "nodeState leaves out complete nodes", "nodeState and nodeStatus leave out complete nodes",
      "nodeState lists only erroring nodes, and nodeStatus leaves out complete ones",
      "nodeState is left out, and nodeStatus lists only the present batch",
      "nodeState and nodeBootIds are left out, and nodeStatus lists only the present batch");
  if (cuts_ == 0 && !only_batch_) return {};
  return fmt::format("{}. kubectl refit node status shows every node.",
                     cuts_ > 0 ? fmt::format("To keep this object under 1 MB, {}", left_out.at(cuts_))
                               : "While many batches are to come, nodeState, nodeStatus and nodeBootIds list "
                                 "only the present one");
}

void NodeMaps::add_changes(json::object& patch, std::string_view map, const Wanted& wanted) const {
  const auto stored = rollout_.skyhook->status[map];
  json::object changes;
  std::size_t kept = 0;
  for (const auto& each : listed_) {
    const json::value* value = wanted(each);
    if (value == nullptr) continue;
    const auto old = stored[each.node];
    kept += old ? 1 : 0;
    if (old.value() == *value) continue;
    changes[each.node] =
        old && value->is_object() ? make_merge_patch(old.object(), value->get_object()) : *value;
  }
  if (kept == 0 && changes.empty()) {
    if (stored) patch[map] = nullptr;
    return;
  }
  for (const auto& member : stored.object()) {
    if (kept == stored.object().size()) break;
    const std::string_view node = member.key();
    const auto each = std::ranges::lower_bound(listed_, node, {}, &Listed::node);
    if (each == listed_.end() || each->node != node || wanted(*each) == nullptr) changes[node] = nullptr;
  }
  model::put(patch, map, std::move(changes));
}

bool NodeMaps::has_state(const Listed& each) const {
  const auto& [report, state] = *each.row;
  return state != nullptr && (cuts_ < 1 || !report.done()) && (cuts_ < 3 || report.failed()) && cuts_ < 4;
}

bool NodeMaps::has_status(const Listed& each) const {
  return (cuts_ < 2 || !each.row->report.done()) && (cuts_ < 4 || batches_.members.contains(each.node));
}

bool NodeMaps::has_boot_id(const Listed& each) const {
  return !each.row->report.boot_id.empty() && cuts_ < 5;
}

std::size_t NodeMaps::bytes() const {
  constexpr std::size_t punctuation = 6;
  constexpr std::size_t longest_status = 11;
  constexpr std::size_t time_bytes = 20;
  std::size_t sum = 0;
  for (const auto& each : listed_) {
    const auto key = each.node.size() + punctuation;
    if (has_state(each)) sum += key + each.row->state->first.size();
    if (has_status(each)) sum += key + longest_status;
    if (has_boot_id(each)) sum += key + each.row->report.boot_id.size();
  }
  for (const auto& member : batches_.members) sum += member.first.size() + punctuation + time_bytes;
  return sum;
}

}  // namespace refit::packages
