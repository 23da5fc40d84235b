#include "cli/command_line.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>

#include "base/text.hpp"

namespace refit::cli {
namespace {

std::string full_name(const Command& command) {
  return std::string(trim(fmt::format("kubectl refit {}", command.path)));
}

std::string usage_line(const Command& command) {
  const std::string_view arguments = command.run != nullptr ? command.usage : "COMMAND";
  return fmt::format("{} {}{}[flags]", full_name(command), arguments, arguments.empty() ? "" : " ");
}

class HelpFormatter : public CLI::Formatter {
 public:
  explicit HelpFormatter(const Command& command) : command_(command) { column_width(34); }

  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    std::string text = fmt::format("\nUsage: {}\n", usage_line(command_));
    if (command_.run == nullptr) text += "\nCommands:\n";
    for (const Command* each : subcommands(command_)) {
      text += fmt::format("  {:<{}}{}\n", last_word(*each), column_width_ - 2, each->summary);
    }
    return text;
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_type_name().empty() ? "" : " " + option->get_type_name();
  }

 private:
  const Command& command_;
};

// The parser of one command. Arguments are taken as leftovers, because CLI11 would read one like "[ab]-[12]"
// as a list.
class Parser {
 public:
  explicit Parser(const Command& command) : app_(std::string(command.summary)) {
    app_.set_help_flag();
    app_.allow_extras();
    app_.formatter(std::make_shared<HelpFormatter>(command));
    for (const Flag& flag : command.flags) add(flag, "Flags");
    for (const Flag& flag : global_flags()) add(flag, "Global flags");
  }

  [[nodiscard]] std::string help() const { return app_.help(); }

  Result<> parse(std::vector<std::string> words, Invocation& invocation) {
    std::ranges::reverse(words);
    try {
      app_.parse(words);
      for (const auto& [flag, option] : options_) {
        if (option->empty() || (flag->value.empty() && !option->as<bool>())) continue;
        invocation.flags[flag->name] = option->results();
      }
    } catch (const CLI::Error& error) {
      return invalid("{}", error.what());
    }
    for (std::string& word : app_.remaining()) {
      if (word.starts_with('-')) return invalid("unknown flag {}", word);
      invocation.arguments.push_back(std::move(word));
    }
    return {};
  }

 private:
  void add(const Flag& flag, const std::string& group) {
    std::string names = fmt::format("--{}", flag.name);
    if (!flag.alias.empty()) names += fmt::format(",--{}", flag.alias);
    if (flag.letter != 0) names = fmt::format("-{},{}", flag.letter, names);
    const std::string help = fmt::format("{}{}", flag.help, flag.required ? " (required)" : "");
    CLI::Option* option = flag.value.empty()
                              ? app_.add_flag(names)->take_last()
                              : app_.add_option(names)->type_name(std::string(flag.value))->take_all();
    options_.emplace_back(&flag, option->description(help)->group(group));
  }

  CLI::App app_;
  std::vector<std::pair<const Flag*, const CLI::Option*>> options_;
};

// Two spellings that kubectl takes and CLI11 does not: "-o=json", and "--flag=" for an empty value.
std::vector<std::string> respell(std::span<const std::string> words) {
  std::vector<std::string> respelt;
  for (const std::string& word : words) {
    const auto sign = word.find('=');
    const std::string name = word.substr(0, sign);
    const bool odd =
        sign != std::string::npos && word.starts_with('-') && (sign == 2 || sign + 1 == word.size());
    if (odd && locate_command(std::span(&name, 1)).awaiting_value != nullptr) {
      respelt.insert(respelt.end(), {name, word.substr(sign + 1)});
    } else {
      respelt.push_back(word);
    }
  }
  return respelt;
}

Result<> check_against_table(const Invocation& invocation) {
  const Command& command = *invocation.command;
  const std::size_t count = invocation.arguments.size();
  if (command.run == nullptr && count > 0) {
    return invalid(R"(unknown command "{}"; "{} --help" lists the commands)", invocation.arguments[0],
                   full_name(command));
  }
  if (invocation.has("help")) return {};
  if (count < command.min_arguments || count > command.max_arguments) {
    return invalid("{} takes {}, but got {} argument(s)", full_name(command),
                   command.usage.empty() ? "no arguments" : command.usage, count);
  }
  for (const Flag& flag : command.flags) {
    if (flag.required && !invocation.has(flag.name))
      return invalid("--{} {} is required", flag.name, flag.value);
    // An unset shell variable must not widen a command to every node or package.
    if (std::ranges::any_of(invocation.values(flag.name), &std::string::empty)) {
      return invalid("--{} is empty; give it a {}", flag.name, flag.value);
    }
  }
  if (std::ranges::any_of(invocation.arguments, &std::string::empty)) {
    return invalid("an argument is empty; {} takes {}", full_name(command), command.usage);
  }
  return {};
}

}  // namespace

Result<Invocation> parse_command_line(std::span<const std::string> words) {
  const auto end_of_flags = std::ranges::find(words, "--");
  Located located = locate_command(respell({words.begin(), end_of_flags}));
  Invocation invocation{.command = located.command};
  TRY(Parser(*located.command).parse(std::move(located.rest), invocation));
  auto& rest = located.command->takes_program ? invocation.program : invocation.arguments;
  if (end_of_flags != words.end()) rest.insert(rest.end(), end_of_flags + 1, words.end());
  TRY(check_against_table(invocation));
  return invocation;
}

std::string help_for(const Command& command) { return Parser(command).help(); }

}  // namespace refit::cli
