#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "agent/files.hpp"
#include "agent/mode.hpp"

namespace refit::agent {

struct Interrupt {
  enum class Type { Reboot, RestartServices, RestartAllServices, NoOp, Script };

  Type type = Type::NoOp;
  std::vector<std::string> services;
};

// As in the operator's request and in the names of flags and logs: "node_restart".
[[nodiscard]] std::string_view name_of(Interrupt::Type type);

[[nodiscard]] Result<Interrupt> parse_interrupt(std::string_view data);

// The command line.
struct Invocation {
  std::variant<Mode, Interrupt> task;
  Path root_mount;      // The host's root, as the container sees it.
  Path copy_directory;  // The package, as the host sees it.
};

inline constexpr std::string_view usage =
    "usage: refit-agent MODE [ROOT_MOUNT] COPY_DIR | interrupt [ROOT_MOUNT] COPY_DIR DATA | command "
    "ROOT_MOUNT [PART] REQUEST | visit ROOT_MOUNT COPY_DIR PART | probe ROOT_MOUNT REQUEST | "
    "verify ROOT_MOUNT COPY_DIR MODE... | copy TARGET [SOURCE] | --version";

[[nodiscard]] Result<Invocation> parse_invocation(std::span<const std::string_view> arguments);

}  // namespace refit::agent
