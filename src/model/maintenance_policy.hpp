#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/host_command.hpp"
#include "model/enums.hpp"
#include "model/health_check.hpp"
#include "model/meta.hpp"
#include "model/schedule.hpp"
#include "model/selector.hpp"

namespace refit::model {

struct Budget {
  std::optional<std::int64_t> percent;
  std::optional<std::int64_t> count;

  [[nodiscard]] static Budget from_json(JsonView budget);
  // "2" or "10%". The error begins with `field`.
  [[nodiscard]] static Result<Budget> parse(std::string_view field, const std::string& text);
  // How many of `nodes` may be worked on at once. Unset means all.
  [[nodiscard]] std::int64_t ceiling(std::int64_t nodes) const;

  bool operator==(const Budget&) const = default;
};

// From the most lenient to the strictest.
enum class FitCheck : std::uint8_t { Ignore, Warn, Require };
template <>
inline constexpr auto spellings<FitCheck> = spelled("Ignore", "Warn", "Require");

enum class OnTimeout : std::uint8_t { Wait, GiveUp, Evict };
template <>
inline constexpr auto spellings<OnTimeout> = spelled("Wait", "GiveUp", "Evict");

enum class NoticeEvent : std::uint8_t { Started, Finished, Failed, NeedsPerson };
template <>
inline constexpr auto spellings<NoticeEvent> = spelled("Started", "Finished", "Failed", "NeedsPerson");

// A webhook that hears of work on the policy's nodes.
struct NoticeReceiver {
  std::string secret;  // Has its address.
  bool is_slack = false;
  std::vector<NoticeEvent> events;
};

struct MaintenancePolicy : Meta {
  static constexpr std::string_view kind = "MaintenancePolicy";
  static constexpr std::string_view plural = "maintenancepolicies";

  Selector node_selector;
  bool paused = false;
  std::optional<Budget> max_unavailable;
  std::string topology_key;
  std::int64_t max_domains = 1;
  bool domains_together = false;
  Schedule schedule;
  std::vector<HealthCheck> health_checks;
  bool pull_images_first = true;

  StringMap hold_labels;

  std::optional<bool> force;
  Selector wait_for_pods;  // Empty selects none.
  FitCheck fit_check = FitCheck::Warn;
  std::optional<Duration> drain_timeout;
  OnTimeout on_timeout = OnTimeout::Wait;
  std::optional<Budget> reserve;
  bool prefer_finished = false;
  std::vector<std::string> job_labels;

  std::vector<std::string> wait_for_daemon_sets;
  StringMap release_conditions;  // Statuses by type.
  std::vector<host::Command> release_commands;
  bool wait_for_workloads = false;
  Duration soak{};

  std::vector<NoticeReceiver> notices;

  // Why it cannot be understood, in which case it grants nothing. Empty if it can.
  std::string problem;
  json::value status;

  [[nodiscard]] static MaintenancePolicy from_json(JsonView object);
};

}  // namespace refit::model
