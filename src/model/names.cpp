#include "model/names.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "model/hold.hpp"

namespace refit::model {

std::string Api::key(std::string_view first, std::string_view second) const {
  std::string whole;
  whole.reserve(group.size() + 1 + first.size() + second.size());
  whole.append(group).append("/").append(first).append(second);
  return whole;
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

std::string own::package_record(std::string_view name) { return fmt::format("{}packages_{}", prefix, name); }

bool is_operator_key(std::string_view key) {
  static const auto upstream_prefix = skyhook_api.prefix();
  return key.starts_with(upstream_prefix) || key.starts_with(own::prefix) ||
         key.starts_with(own::upgrade_prefix) || key.starts_with(own::request_prefix) ||
         key.starts_with(own::steering_prefix) ||
         std::ranges::find(autoscaler_annotations, key) != autoscaler_annotations.end();
}

std::string safe_name(std::size_t max_length, std::initializer_list<std::string_view> parts) {
  constexpr std::size_t digits = 8;
  auto name = join(parts, "-");
  std::ranges::replace(name, '.', '-');
  return lower_case(name.substr(0, max_length - digits - 1)) + "-" + sha256_hex(name).substr(0, digits);
}

}  // namespace refit::model
