#pragma once

#include "base/host_probe.hpp"
#include "planner/steps/command_list.hpp"

namespace refit::triggers {

// Quiet ──cause──▶ Noticed ──node is clear──▶ Running ──▶ Settling ──cause clears──▶ Quiet
//
// From Settling if the cause stays, and from Failed, the next attempt runs. With none left the node is Spent,
// until a person has it tried again, or Returned.
enum class Phase : std::uint8_t { Quiet, Noticed, Running, Settling, Failed, Spent, Returned };

// How one Trigger stands on one node. A quiet node with nothing to remember has no record.
struct RepairRecord {
  std::string trigger_uid;
  Phase phase = Phase::Quiet;
  Instant since;
  std::int64_t attempts = 0;  // Those begun, also against earlier spells of the cause.
  host::ProbeAnswer answer;   // The host's latest.
  std::string spell;          // Of the condition, or the boot in which the host answered.
  steps::CommandProgress progress;
  std::string note;  // Why it has failed, or is spent.
  bool has_hung = false;

  // Empty if the node has none. An error if it has one that this release cannot read.
  [[nodiscard]] static Result<std::optional<RepairRecord>> of(const StringMap& annotations,
                                                              std::string_view trigger);
  [[nodiscard]] static std::string key(std::string_view trigger);
  // The Triggers that have one.
  [[nodiscard]] static std::vector<std::string> names_in(const StringMap& annotations);
  [[nodiscard]] std::string text() const;

  [[nodiscard]] bool is_blank() const {
    return phase == Phase::Quiet && attempts == 0 && answer.sign == host::Sign::Absent;
  }
  [[nodiscard]] bool is_under_way() const { return phase >= Phase::Running && phase <= Phase::Failed; }
};

}  // namespace refit::triggers

template <>
inline constexpr auto refit::model::spellings<refit::triggers::Phase> =
    refit::model::spelled("Quiet", "Noticed", "Running", "Settling", "Failed", "Spent", "Returned");
