#include "agent/mode.hpp"

#include <utility>

namespace refit::agent {

std::string name_of(Mode mode) {
  static constexpr std::array names{"apply", "config", "post-interrupt", "upgrade", "uninstall"};
  return std::string(names.at(std::to_underlying(mode.stage))) + (mode.check ? "-check" : "");
}

std::optional<Mode> parse_mode(std::string_view name) {
  for (const Stage stage : all_stages) {
    for (const Mode mode : {Mode{stage, false}, Mode{stage, true}}) {
      if (name_of(mode) == name) return mode;
    }
  }
  return std::nullopt;
}

}  // namespace refit::agent
