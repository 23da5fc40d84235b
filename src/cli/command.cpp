#include "cli/command.hpp"

#include <algorithm>

namespace refit::cli {
namespace {

// The flag, if the word is one whose value is the next word. A command's flags may come before its name.
const Flag* flag_awaiting_value(const Command& within, std::string_view word) {
  const auto find = [&](std::span<const Flag> flags) -> const Flag* {
    const auto found = std::ranges::find_if(flags, [&](const Flag& flag) {
      const bool named = word.starts_with("--") ? word.substr(2) == flag.name ||
                                                      (word.size() > 2 && word.substr(2) == flag.alias)
                                                : word.size() == 2 && word[1] == flag.letter;
      return named && !flag.value.empty();
    });
    return found != flags.end() ? &*found : nullptr;
  };
  for (const Command& command : commands()) {
    if (const Flag* flag = command.path.starts_with(within.path) ? find(command.flags) : nullptr) return flag;
  }
  return find(global_flags());
}

const Command* subcommand_named(const Command& group, std::string_view word) {
  for (const Command* command : subcommands(group)) {
    if (word == last_word(*command) || (!word.empty() && word == command->alias)) return command;
  }
  return nullptr;
}

}  // namespace

std::string_view last_word(const Command& command) {
  return command.path.substr(command.path.rfind(' ') + 1);
}

std::vector<const Command*> subcommands(const Command& group) {
  std::vector<const Command*> found;
  for (const Command& command : commands().subspan(1)) {
    const auto space = command.path.rfind(' ');
    if (command.path.substr(0, space == std::string_view::npos ? 0 : space) == group.path)
      found.push_back(&command);
  }
  return found;
}

Located locate_command(std::span<const std::string> words) {
  Located located{&commands().front()};
  bool in_path = true;
  for (const std::string& word : words) {
    if (located.awaiting_value != nullptr) {
      located.awaiting_value = nullptr;
    } else if (word.starts_with('-') && word != "--") {
      located.awaiting_value = flag_awaiting_value(*located.command, word);
    } else if (const Command* next = in_path ? subcommand_named(*located.command, word) : nullptr) {
      located.command = next;
      continue;
    } else {
      in_path = false;
    }
    located.rest.push_back(word);
  }
  return located;
}

}  // namespace refit::cli
