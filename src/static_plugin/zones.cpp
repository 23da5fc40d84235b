// Gives Abseil a built-in zone where the machine has no file for it.

#include "zones.hpp"

#include <absl/time/internal/cctz/include/cctz/zone_info_source.h>

#include <algorithm>

namespace refit {
namespace {

using absl::time_internal::cctz::ZoneInfoSource;

class BuiltInZone : public ZoneInfoSource {
 public:
  explicit BuiltInZone(std::string_view content) : unread_(content) {}

  std::size_t Read(void* buffer, std::size_t size) override {
    const std::size_t copied = unread_.copy(static_cast<char*>(buffer), size);
    unread_.remove_prefix(copied);
    return copied;
  }

  int Skip(std::size_t size) override {
    if (size > unread_.size()) return -1;
    unread_.remove_prefix(size);
    return 0;
  }

 private:
  std::string_view unread_;
};

std::unique_ptr<ZoneInfoSource> open_zone(
    const std::string& name,
    const std::function<std::unique_ptr<ZoneInfoSource>(const std::string&)>& open_file) {
  if (auto file = open_file(name)) return file;
  const auto zones = built_in_zones();
  const auto zone = std::ranges::find(zones, name, &ZoneFile::name);
  return zone == zones.end() ? nullptr : std::make_unique<BuiltInZone>(zone->content);
}

}  // namespace
}  // namespace refit

absl::time_internal::cctz_extension::ZoneInfoSourceFactory
    absl::time_internal::cctz_extension::zone_info_source_factory = refit::open_zone;
