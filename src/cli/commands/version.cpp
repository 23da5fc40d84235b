#include "base/release.hpp"
#include "cli/commands.hpp"
#include "cli/installation.hpp"

namespace refit::cli {

Result<> run_version(Context& context) {
  const Duration limit = TRY(context.duration("timeout")).value_or(10s);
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
