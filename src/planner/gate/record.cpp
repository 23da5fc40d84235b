#include "planner/gate/record.hpp"

#include <algorithm>
#include <span>

namespace refit::gate {
namespace {

std::optional<std::string_view> name_in_cordon_key(std::string_view key) {
  static const std::array prefixes{model::skyhook_api.cordon(""), model::nodewright_api.cordon("")};
  for (const auto& prefix : prefixes) {
    if (key.starts_with(prefix)) return key.substr(prefix.size());
  }
  return std::nullopt;
}

}  // namespace

bool of_skyhook(const model::Holder& holder) { return model::api_of_kind(holder.id.kind) != nullptr; }

bool is_cordon_key(std::string_view key) { return name_in_cordon_key(key).has_value(); }

Result<std::optional<model::Hold>> hold_on(const planner::Cluster& cluster, const model::Node& node,
                                           Instant now) {
  auto hold = TRY(model::Hold::of(node.annotations));
  for (auto& holder : hold ? std::span(hold->holders) : std::span<model::Holder>()) {
    const auto heir = of_skyhook(holder) ? cluster.live_skyhook(holder.id.name) : nullptr;
    const bool is_listed =
        heir && std::ranges::count(hold->holders, heir->holder_id(), &model::Holder::id) > 0;
    if (heir && heir->api->kind != holder.id.kind && !is_listed) holder.id = heir->holder_id();
  }
  if (!node.unschedulable) return hold;
  for (const auto& item : node.annotations) {
    const auto name = name_in_cordon_key(item.first);
    if (!name) continue;
    if (!hold || hold->retry_at || hold->released) {
      hold = model::Hold{.since = now,
                         .foreign_cordon = model::api_with(node.annotations,
                                                           &model::Api::runtime_required_cordon) != nullptr,
                         .boot_id = node.boot_id};
    }
    const auto is_named = [&](const model::Holder& each) {
      return of_skyhook(each) && each.id.name == *name;
    };
    if (std::ranges::any_of(hold->holders, is_named)) continue;
    const auto skyhook = cluster.live_skyhook(*name);
    const model::HolderId gone{std::string(model::skyhook_api.kind), std::string(*name)};
    hold->disturbed = true;
    hold->holders.push_back({.id = skyhook ? skyhook->holder_id() : gone, .since = now, .disturbed = true});
  }
  return hold;
}

bool is_cordoned_by_others(const planner::Cluster& cluster, const model::Node& node) {
  if (!node.unschedulable) return false;
  const auto hold = hold_on(cluster, node, Instant{}).value_or(std::nullopt);
  return !hold || hold->foreign_cordon || hold->released || hold->retry_at;
}

}  // namespace refit::gate
