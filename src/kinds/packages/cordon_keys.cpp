#include "kinds/packages/cordon_keys.hpp"

#include <algorithm>

namespace refit::packages {
namespace {

std::optional<std::string_view> name_in_cordon_key(std::string_view key) {
  static const std::array prefixes{model::skyhook_api.cordon(""), model::nodewright_api.cordon("")};
  for (const auto& prefix : prefixes) {
    if (key.starts_with(prefix)) return key.substr(prefix.size());
  }
  return std::nullopt;
}

}  // namespace

void adopt_holds(const Objects& objects, const model::Node& node, Instant now,
                 std::optional<model::Hold>& hold) {
  for (auto& holder : hold ? std::span(hold->holders) : std::span<model::Holder>()) {
    const auto successor = is_skyhook(holder) ? objects.live(holder.id.name) : nullptr;
    const bool is_listed =
        successor && std::ranges::count(hold->holders, successor->holder_id(), &model::Holder::id) > 0;
    if (successor && successor->api->kind != holder.id.kind && !is_listed) holder.id = successor->holder_id();
  }
  if (!node.unschedulable) return;
  for (const auto& item : node.annotations) {
    const auto name = name_in_cordon_key(item.first);
    if (!name) continue;
    if (!hold || !hold->cordons()) {
      hold = model::Hold{.since = now,
                         .foreign_cordon = model::api_with(node.annotations,
                                                           &model::Api::runtime_required_cordon) != nullptr,
                         .boot_id = node.boot_id};
    }
    const auto is_named = [&](const model::Holder& each) {
      return is_skyhook(each) && each.id.name == *name;
    };
    if (std::ranges::any_of(hold->holders, is_named)) continue;
    const auto skyhook = objects.live(*name);
    const model::HolderId gone{std::string(model::skyhook_api.kind), std::string(*name)};
    hold->phase = model::Holding{};
    hold->disturbed = true;
    hold->holders.push_back({.id = skyhook ? skyhook->holder_id() : gone, .since = now, .disturbed = true});
  }
}

void mirror_hold(const model::Hold* hold, model::Node& node) {
  std::erase_if(node.annotations,
                [](const auto& item) { return name_in_cordon_key(item.first).has_value(); });
  if (hold == nullptr || !hold->cordons()) return;
  for (const auto& holder : hold->holders) {
    if (const auto* api = model::api_of_kind(holder.id.kind))
      node.annotations[api->cordon(holder.id.name)] = "true";
  }
}

}  // namespace refit::packages
