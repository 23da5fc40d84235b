#include "cli/plugin.hpp"

#include <ostream>

#include "base/release.hpp"
#include "base/text.hpp"
#include "cli/command_line.hpp"
#include "cli/commands.hpp"

namespace refit::cli {
namespace {

Result<int> dispatch(std::span<const std::string> words, Terminal terminal, Backend& backend) {
  if (!words.empty() && words.front() == "__complete") {
    terminal.out << complete(words.subspan(1));
    return 0;
  }
  const Invocation invocation = TRY(parse_command_line(words));
  const Format format =
      TRY(parse_format(invocation.value("output", "table"), invocation.command->writes_csv));
  Context context(invocation, format, terminal, backend);
  if (invocation.has("version")) {
    context.say("Refit plugin: {}", release_version());
  } else if (invocation.has("help") || invocation.command->run == nullptr) {
    context.write(help_for(*invocation.command));
  } else {
    TRY(invocation.command->run(context));
  }
  if (!terminal.out.flush()) return fail(ErrorKind::Unavailable, "cannot write to standard output");
  return context.exit_code;
}

}  // namespace

int run_plugin(std::span<const std::string> words, Terminal terminal, Backend& backend) {
  const Result<int> outcome = dispatch(words, terminal, backend);
  if (!outcome) terminal.err << "Error: " << printable(outcome.error().message) << '\n';
  return outcome.value_or(1);
}

}  // namespace refit::cli
