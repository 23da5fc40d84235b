#pragma once

#include <array>
#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace refit::agent {

enum class Stage { Apply, Config, PostInterrupt, Upgrade, Uninstall };

inline constexpr std::array all_stages{Stage::Apply, Stage::Config, Stage::PostInterrupt, Stage::Upgrade,
                                       Stage::Uninstall};

// One half of a stage: the scripts that do its work, or those that check it.
struct Mode {
  Stage stage = Stage::Apply;
  bool check = false;

  auto operator<=>(const Mode&) const = default;
};

// As in config.json and on the command line: "apply", "apply-check".
[[nodiscard]] std::string name_of(Mode mode);
[[nodiscard]] std::optional<Mode> parse_mode(std::string_view name);

inline constexpr std::string_view known_modes =
    "apply, config, post-interrupt, upgrade or uninstall, with or without -check";

}  // namespace refit::agent
