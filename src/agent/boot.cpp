#include "agent/boot.hpp"

#include <absl/strings/numbers.h>
#include <unistd.h>

#include "base/file.hpp"
#include "base/text.hpp"

namespace refit::agent {

Result<Boot> present_boot() {
  constexpr std::size_t max_bytes = 4096;
  const std::string id = TRY(read_file("/proc/sys/kernel/random/boot_id", max_bytes));
  const std::string init = TRY(read_file("/proc/1/stat", max_bytes));
  // Field 22 is the start time. Counting starts at field 3, after a name that may hold spaces and brackets.
  constexpr std::size_t start_time = 22 - 3;
  const auto fields = split(trim(std::string_view(init).substr(init.rfind(')') + 1)), ' ');
  if (trim(id).empty() || fields.size() <= start_time) return invalid("the host's /proc names no boot");
  return Boot{std::string(trim(id)), std::string(fields[start_time])};
}

Result<Duration> time_since_boot() {
  const Boot boot = TRY(present_boot());
  std::int64_t ticks = 0;
  timespec now{};
  if (!absl::SimpleAtoi(boot.init_start, &ticks) || clock_gettime(CLOCK_BOOTTIME, &now) != 0)
    return invalid("the host's /proc tells no uptime");
  return std::chrono::seconds(now.tv_sec - ticks / sysconf(_SC_CLK_TCK));
}

}  // namespace refit::agent
