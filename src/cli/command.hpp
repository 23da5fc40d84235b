#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace refit::cli {

class Context;

struct Flag {
  std::string_view name;
  std::string_view value;  // What help calls the value. Empty for a switch.
  std::string_view help;
  char letter = 0;
  bool required = false;
  std::vector<std::string_view> choices;  // Offered by completion.
  std::string_view alias;
};

inline constexpr std::size_t any_number = SIZE_MAX;

struct Command {
  std::string_view path;   // "node status"
  std::string_view usage;  // Its arguments, as help shows them.
  std::string_view summary;
  std::size_t min_arguments = 0;
  std::size_t max_arguments = 0;
  std::vector<Flag> flags;
  Result<> (*run)(Context&) = nullptr;  // Null for a group of commands.
  std::string_view alias;               // Another spelling of the last word.
  bool takes_program = false;           // What follows "--" is a command line of its own.
  bool writes_csv = false;
};

// What was typed.
struct Invocation {
  const Command* command = nullptr;
  std::vector<std::string> arguments;
  std::vector<std::string> program;
  std::map<std::string_view, std::vector<std::string>> flags;  // Only those given, and switches that are on.

  [[nodiscard]] bool has(std::string_view flag) const { return flags.contains(flag); }
  [[nodiscard]] std::vector<std::string> values(std::string_view flag) const {
    return has(flag) ? flags.at(flag) : std::vector<std::string>();
  }
  // The last one given.
  [[nodiscard]] std::string value(std::string_view flag, std::string_view otherwise = {}) const {
    return has(flag) ? flags.at(flag).back() : std::string(otherwise);
  }
};

// The first is the top level, whose path is empty.
[[nodiscard]] std::span<const Command> commands();
[[nodiscard]] std::span<const Flag> global_flags();
[[nodiscard]] std::vector<const Command*> subcommands(const Command& group);
[[nodiscard]] std::string_view last_word(const Command& command);

struct Located {
  const Command* command = nullptr;
  std::vector<std::string> rest;         // The words that are not the command's path.
  const Flag* awaiting_value = nullptr;  // Set if the last word is a flag that needs one.
};

// The deepest command that the words name, wherever flags stand among them.
[[nodiscard]] Located locate_command(std::span<const std::string> words);

}  // namespace refit::cli
