#include "base/release.hpp"
#include "cli/commands.hpp"
#include "cli/installation.hpp"

namespace refit::cli {

Result<> run_version(Context& context) {
  const Duration limit = TRY(context.duration("timeout")).value_or(10s);
  json::object result{{"plugin", release_version()}};
  if (context.prints_text()) context.say("Refit plugin:\t{}", release_version());
  if (!context.given().has("client-only")) {
    Cluster* cluster = TRY(context.cluster());
    cluster->give_up_after(limit);
    const auto found = find_operator(context);
    const bool is_upstreams = found && !has_operator_labels(found->deployment);
    const std::string version =
        found && !found->version.empty()
            ? found->version
            : fmt::format("unknown ({})",
                          found ? "its Deployment has no version label or image tag" : found.error().message);
    result[is_upstreams ? "skyhookOperator" : "operator"] = version;
    if (context.prints_text()) context.say("{} operator:\t{}", is_upstreams ? "Skyhook" : "Refit", version);
  }
  std::ignore = context.present(result, false, "");
  return {};
}

}  // namespace refit::cli
