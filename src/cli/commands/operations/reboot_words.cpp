#include "cli/commands/operations/reboot_words.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.hpp"

namespace refit::cli {
namespace {

bool is_reboot_line(const std::string& line) {
  static const RE2 pattern(
      R"(\s*(?:(?:(?:\S*/)?(?:sudo|env|exec|nohup|busybox|then|else|do)|-\S+|\w+=\S*)\s+)*)"
      R"((?:\S*/)?(?:reboot|systemctl(?:\s+-\S+)*\s+(?:reboot|kexec)|)"
      R"(shutdown(?:\s+\S+)*\s+(?:-[a-z]*r[a-z]*|--reboot)|(?:tel)?init\s+6)(?:\s.*)?)");
  return RE2::FullMatch(line, pattern) && !line.contains("--help");
}

}  // namespace

bool reboots_host(const host::Argv& argv) {
  static const RE2 shell(R"((?:\S*/)?(?:ba|da|a|z)?sh)");
  static const RE2 takes_text("-[a-z]*c[a-z]*");
  // Quoted text is an argument, whatever it holds.
  static const RE2 quoted(R"('[^']*'|"[^"]*")");
  const auto matches = [](const RE2& pattern) {
    return [&pattern](const std::string& word) { return RE2::FullMatch(word, pattern); };
  };
  const auto flag = std::find_if(std::ranges::find_if(argv, matches(shell)), argv.end(), matches(takes_text));
  if (argv.end() - flag < 2) return is_reboot_line(join(argv, " "));
  std::string script = *(flag + 1);
  RE2::GlobalReplace(&script, quoted, "_");
  std::ranges::replace_if(script, [](char each) { return std::string_view(";&|(){}").contains(each); }, '\n');
  return std::ranges::any_of(split(script, '\n'),
                             [](std::string_view line) { return is_reboot_line(std::string(line)); });
}

}  // namespace refit::cli
