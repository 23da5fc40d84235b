#include "base/text.hpp"
#include "cli/command_line.hpp"
#include "cli/commands.hpp"

namespace refit::cli {

Result<> run_help(Context& context) {
  const Located located = locate_command(context.given().arguments);
  if (!located.rest.empty()) return invalid(R"(unknown command "{}")", join(context.given().arguments, " "));
  context.write(help_for(*located.command));
  return {};
}

}  // namespace refit::cli
