#include "model/names.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "model/hold.hpp"
#include "model/meta.hpp"

namespace refit::model {

std::string Api::key(std::string_view first, std::string_view second) const {
  std::string whole;
  whole.reserve(group.size() + 1 + first.size() + second.size());
  whole.append(group).append("/").append(first).append(second);
  return whole;
}

const Api& Api::other() const { return this == &skyhook_api ? nodewright_api : skyhook_api; }

std::array<std::string, 6> Api::node_annotations(std::string_view name) const {
  return {node_state(name), node_status(name), node_release(name),
          cordon(name),     drain_start(name), drain_blocked(name)};
}

std::string Api::node_state_among(const StringMap& annotations, std::string_view name) const {
  auto own = node_state(name);
  if (annotations.contains(own)) return own;
  auto others = other().node_state(name);
  return annotations.contains(others) ? others : own;
}

bool Api::has_key(std::string_view key) const {
  return key.starts_with(group) && key.substr(group.size()).starts_with('/');
}

bool Api::has_key_in(const StringMap& map) const {
  for (auto item = map.lower_bound(group); item != map.end() && item->first.starts_with(group); ++item) {
    if (has_key(item->first)) return true;
  }
  return false;
}

const Api* api_of_kind(std::string_view kind) {
  const auto* found = std::ranges::find(apis, kind, &Api::kind);
  return found == apis.end() ? nullptr : *found;
}

const Api& api_of(JsonView object) {
  return nodewright_api.has_key(object["apiVersion"].text()) ? nodewright_api : skyhook_api;
}

const Api* api_with(const StringMap& map, std::string (Api::*key)() const) {
  const auto* found = std::ranges::find_if(apis, [&](const Api* api) { return map.contains((api->*key)()); });
  return found == apis.end() ? nullptr : *found;
}

std::string ignore_label_in(const StringMap& labels) {
  static const std::array keys{skyhook_api.ignore(), nodewright_api.ignore()};
  for (const auto& key : keys) {
    if (value_of(labels, key) == "true") return key;
  }
  return {};
}

std::string Api::auto_taint(std::string_view taint_key) const {
  auto name = fmt::format("autoTaint_{}", taint_key).substr(0, 63);
  std::ranges::replace(name, '/', '_');
  name.erase(name.find_last_not_of("-_.") + 1);  // A key must end in a letter or digit.
  return key(name);
}

std::string own::steering_label(std::string_view volume) {
  return std::string(steering_prefix).append(sha256_hex(volume), 0, 16);
}

std::string own::upgrade(std::string_view rollout) { return std::string(upgrade_prefix).append(rollout); }

std::string own::request(std::string_view rollout) { return std::string(request_prefix).append(rollout); }

std::string own::package_record(std::string_view name) {
  return std::string(prefix).append("packages_").append(name);
}

bool is_operator_key(std::string_view key) {
  return skyhook_api.has_key(key) || nodewright_api.has_key(key) || key.starts_with(own::prefix) ||
         key.starts_with(own::upgrade_prefix) || key.starts_with(own::request_prefix) ||
         key.starts_with(own::steering_prefix) || key.starts_with(own::trigger_prefix) ||
         key.starts_with(own::drift_prefix) ||
         std::ranges::find(autoscaler_annotations, key) != autoscaler_annotations.end();
}

std::string safe_name(std::size_t max_length, std::initializer_list<std::string_view> parts) {
  constexpr std::size_t digits = 8;
  auto name = join(parts, "-");
  std::ranges::replace(name, '.', '-');
  return lower_case(name.substr(0, max_length - digits - 1)) + "-" + sha256_hex(name).substr(0, digits);
}

}  // namespace refit::model
