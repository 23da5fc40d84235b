#include "kinds/packages/resting.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "kinds/packages/overall_status.hpp"

namespace refit::packages {
namespace {

// "GROUP/WORD_SKYHOOK" is a label or an annotation, and "GROUP/SKYHOOK/WORD" a condition.
std::string_view skyhook_named_in(std::string_view key) {
  if (!model::is_operator_key(key)) return {};
  const auto parts = split(key, '/');
  return parts.size() > 2 ? parts[1] : key.contains('_') ? key.substr(key.find('_') + 1) : "";
}

std::vector<std::string_view> changed_keys(const model::Node& before, const model::Node& after) {
  std::vector<std::string_view> keys;
  const auto note = [&](std::string_view key, const std::string* /*value*/) { keys.push_back(key); };
  each_difference(before.labels, after.labels, note);
  each_difference(before.annotations, after.annotations, note);
  // The server moves the conditions that a patch names.
  for (const auto& [these, those] :
       {std::tie(before.conditions, after.conditions), std::tie(after.conditions, before.conditions)}) {
    for (std::size_t index = 0; const auto& condition : these) {
      const bool is_in_place = index < those->size() && (*those)[index] == condition;
      if (!is_in_place && std::ranges::find(those, condition) == those.end()) keys.push_back(condition.type);
      ++index;
    }
  }
  return keys;
}

}  // namespace

void Resting::node_changed(const Rollouts& rollouts, const model::Node& before, const model::Node& after) {
  if (on(after.name).empty()) return;
  if (after.differs_beyond_keys(before)) return wake_all(after.name);
  for (const auto key : changed_keys(before, after)) {
    if (is_overall_status_key(key) || key == model::own::trail) continue;
    const auto owner = rollouts.find(skyhook_named_in(key));
    if (owner == rollouts.end()) return wake_all(after.name);
    wake(after.name, owner->second);
  }
}

}  // namespace refit::packages
