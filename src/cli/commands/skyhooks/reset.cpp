#include "cli/commands.hpp"
#include "cli/commands/skyhooks/resetting.hpp"
#include "cli/commands/skyhooks/targets.hpp"

namespace refit::cli {
namespace {

// The Skyhook may be gone, or not yet made, which is no error.
Result<bool> has_batches_to_reset(Context& context, const NodeReset& reset) {
  if (!reset.package.empty() || context.given().has("skip-batch-reset")) return false;
  const auto skyhook = read_skyhook(context, reset.skyhook);
  if (!skyhook && skyhook.error().kind != ErrorKind::NotFound) return std::unexpected(skyhook.error());
  if (!skyhook) context.warn(skyhook.error().message + ", so there is no batch state to reset");
  return skyhook.has_value();
}

Result<> reset_batches_and_order(Context& context, std::string_view skyhook) {
  const auto compartments =
      reset_batches(context, skyhook, {{"nodeOrderOffset", 0}, {"nodePriority", nullptr}});
  if (!compartments && compartments.error().kind != ErrorKind::NotFound)
    return std::unexpected(compartments.error());
  if (!compartments) context.warn(compartments.error().message);
  if (compartments.value_or(0) > 0) context.say(R"(Batch state reset for Skyhook "{}")", skyhook);
  return {};
}

}  // namespace

Result<> run_reset(Context& context) {
  const NodeReset reset{.skyhook = context.argument(0), .package = context.given().value("package")};
  if (reset.package.starts_with(':') || reset.package.ends_with(':')) {
    return invalid(R"(invalid --package "{}": give NAME or NAME:VERSION)", reset.package);
  }
  auto nodes = TRY(read_nodes(context));
  const bool batches = TRY(has_batches_to_reset(context, reset));
  nodes = reset.plan(context, std::move(nodes));
  if (batches) context.say("Batch state and node order will be reset too; --skip-batch-reset keeps them.");
  if ((nodes.empty() && !batches) || !TRY(context.go_ahead())) return {};

  Result<> on_nodes = reset.apply(context, std::move(nodes));
  Result<> on_status = batches ? reset_batches_and_order(context, reset.skyhook) : Result<>();
  if (!on_nodes && !on_status) context.tell("Error: " + on_status.error().message);
  return on_nodes ? on_status : on_nodes;
}

}  // namespace refit::cli
