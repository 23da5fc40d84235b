#include "base/release.hpp"
#include "cli/commands.hpp"
#include "cli/targets.hpp"

namespace refit::cli {

Result<> run_version(Context& context) {
  const Duration limit = TRY(about("--timeout", parse_duration(context.given().value("timeout", "10s"))));
  if (limit <= Duration::zero()) return invalid("--timeout must be above zero");
  context.say("Skyhook plugin:\t{}", release_version());
  if (context.given().has("client-only")) return {};

  Cluster* cluster = TRY(context.cluster());
  cluster->give_up_after(limit);
  const auto found = find_operator(context);
  if (found && !found->version.empty()) {
    context.say("Skyhook operator:\t{}", found->version);
  } else {
    context.say("Skyhook operator:\tunknown ({})",
                found ? "its Deployment has no version label or image tag" : found.error().message);
  }
  return {};
}

}  // namespace refit::cli
