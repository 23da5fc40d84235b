#pragma once

#include <optional>
#include <string>
#include <variant>

#include "model/wait.hpp"

namespace refit::daemonsets {

enum class Reason : std::uint8_t {
  // The node has failed.
  JobsTimeout,
  EvictionFailed,
  DrainFailed,
  RestartTimeout,
  CrashLoop,
  ValidationTimeout,
  UnreadableRecord,
  // It is not started until someone does something.
  WouldNotReturn,
  WriteRefused,
  InvalidSpec,
  Conflict,
  Missing,
  Paused,
  // It is left out on purpose.
  Skipped,
  NotSelected,
  AutoUpgradeOff,
  // It waits.
  Stale,
  MaxFailures,
  AwaitingSlot,
  AwaitingJobs,
  Unavailable,
  // It is under way.
  Starting,
  Restarting,
  Validating,
};

// What a node's upgrade is doing, or waits for.
struct Note {
  std::variant<Reason, model::WaitReason> reason;
  std::string cause;
  std::optional<Instant> until;

  [[nodiscard]] static Note of(const model::Wait& wait) { return {wait.reason, wait.cause, wait.until}; }

  // Whether its reason is one of those from `first` to `last`.
  [[nodiscard]] bool is_among(Reason first, Reason last) const;
  [[nodiscard]] bool is_failure() const { return is_among(Reason::JobsTimeout, Reason::UnreadableRecord); }
  [[nodiscard]] bool needs_admin() const { return is_among(Reason::WouldNotReturn, Reason::Paused); }
  [[nodiscard]] bool is_exclusion() const { return is_among(Reason::Skipped, Reason::AutoUpgradeOff); }
  [[nodiscard]] bool is_progress() const { return is_among(Reason::Starting, Reason::Validating); }

  [[nodiscard]] std::string word() const;
  // Empty if there is only waiting to do.
  [[nodiscard]] std::string remedy(std::string_view rollout, std::string_view node) const;

  bool operator==(const Note&) const = default;
};

}  // namespace refit::daemonsets

template <>
inline constexpr auto refit::model::spellings<refit::daemonsets::Reason> = refit::model::spelled(
    "JobsTimeout", "EvictionFailed", "DrainFailed", "RestartTimeout", "CrashLoop", "ValidationTimeout",
    "UnreadableRecord", "WouldNotReturn", "WriteRefused", "InvalidSpec", "Conflict", "Missing", "Paused",
    "Skipped", "NotSelected", "AutoUpgradeOff", "Stale", "MaxFailures", "AwaitingSlot", "AwaitingJobs",
    "Unavailable", "Starting", "Restarting", "Validating");
