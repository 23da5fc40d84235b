#pragma once

#include "base/host_command.hpp"

// What the operator and the agent say to each other when a host is only looked at. The answer is the
// container's termination message, so the node needs no token, and nothing is written until there is one.
namespace refit::host {

inline constexpr std::string_view probe_verb = "probe";
inline constexpr std::string_view verify_verb = "verify";

// Whether a Trigger's cause holds.
enum class Sign : std::uint8_t { Absent, Present, Unknown };

struct ProbeAnswer {
  Sign sign = Sign::Absent;
  std::string message;

  // Empty for a text that is no answer.
  [[nodiscard]] static std::optional<ProbeAnswer> from_json(JsonView value);
  [[nodiscard]] json::object to_json() const;
  bool operator==(const ProbeAnswer&) const = default;
};

// Has one of a file, a command and an uptime.
struct Probe {
  static constexpr Duration time_limit = 1min;  // For its command.
  static constexpr Duration quickest = 5s;

  std::string file;
  Argv command;
  std::vector<std::int64_t> exit_codes{1};  // Those that mean Present.
  Duration uptime{};
  Duration every = quickest;

  // From a Trigger's spec.when. The error begins with the field.
  [[nodiscard]] static Result<Probe> from_json(JsonView when);
  [[nodiscard]] Sign sign_of(std::int64_t exit_code) const;
};

// `refit-agent probe ROOT REQUEST` ends as soon as it has news.
struct ProbeRequest {
  json::object when;
  std::optional<Sign> known;  // If there is none, the first answer is news.
  bool waits_first = false;   // The host has only just answered.
  bool is_urgent = false;     // It is asked as often as may be.

  // Base64 of JSON, as for a CommandRequest.
  [[nodiscard]] std::string encode() const;
  [[nodiscard]] static Result<ProbeRequest> decode(std::string_view argument);
};

}  // namespace refit::host
