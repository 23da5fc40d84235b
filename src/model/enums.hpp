#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace refit::model {

// How an enumeration is spelled in the API, in the order of its cases.
template <typename Enum>
inline constexpr auto spellings = nullptr;

template <typename Enum>
[[nodiscard]] constexpr std::string_view name_of(Enum value) {
  return spellings<Enum>.at(static_cast<std::size_t>(value));
}

template <typename Enum>
[[nodiscard]] constexpr std::optional<Enum> parse_enum(std::string_view text) {
  const auto found = std::ranges::find(spellings<Enum>, text);
  if (found == spellings<Enum>.end()) return std::nullopt;
  return static_cast<Enum>(found - spellings<Enum>.begin());
}

template <typename Enum>
[[nodiscard]] constexpr auto all_of_enum() {
  std::array<Enum, spellings<Enum>.size()> cases{};
  for (std::size_t i = 0; i < cases.size(); ++i) cases[i] = static_cast<Enum>(i);
  return cases;
}

template <typename... Texts>
[[nodiscard]] constexpr auto spelled(Texts... texts) {
  return std::array<std::string_view, sizeof...(Texts)>{texts...};
}

// Of a Skyhook, or of a node for one Skyhook. In the order in which the Ready condition lists them.
enum class Status : std::uint8_t {
  Complete,
  InProgress,
  Blocked,
  Erroring,
  Waiting,
  Paused,
  Disabled,
  Unknown
};
template <>
inline constexpr auto spellings<Status> =
    spelled("complete", "in_progress", "blocked", "erroring", "waiting", "paused", "disabled", "unknown");

enum class Stage : std::uint8_t {
  Apply,
  Config,
  Interrupt,
  PostInterrupt,
  Upgrade,
  Uninstall,
  UninstallInterrupt
};
template <>
inline constexpr auto spellings<Stage> =
    spelled("apply", "config", "interrupt", "post-interrupt", "upgrade", "uninstall", "uninstall-interrupt");

// Of a stage.
enum class State : std::uint8_t { Complete, InProgress, Skipped, Erroring, Unknown };
template <>
inline constexpr auto spellings<State> = spelled("complete", "in_progress", "skipped", "erroring", "unknown");

// From the weakest to the strongest.
enum class InterruptType : std::uint8_t { Noop, Service, RestartAllServices, Reboot };
template <>
inline constexpr auto spellings<InterruptType> = spelled("noop", "service", "restartAllServices", "reboot");

[[nodiscard]] constexpr bool is_interrupt(Stage stage) {
  return stage == Stage::Interrupt || stage == Stage::UninstallInterrupt;
}

[[nodiscard]] constexpr bool is_uninstall(Stage stage) {
  return stage == Stage::Uninstall || stage == Stage::UninstallInterrupt;
}

}  // namespace refit::model
