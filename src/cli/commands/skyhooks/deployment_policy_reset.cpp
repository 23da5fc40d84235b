#include "cli/commands.hpp"
#include "cli/commands/skyhooks/resetting.hpp"
#include "cli/commands/skyhooks/targets.hpp"

namespace refit::cli {

Result<> run_deployment_policy_reset(Context& context) {
  const packages::Skyhook skyhook = TRY(read_skyhook(context, context.argument(0)));
  const std::size_t compartments = skyhook.status["compartmentStatuses"].object().size();
  if (compartments == 0) {
    context.say(R"(Skyhook "{}" has no compartment statuses to reset)", skyhook.name);
    return {};
  }

  const auto& states = skyhook.status.batches.states;
  context.say("Skyhook: {}\nCompartments: {} total, {} with batch state", skyhook.name, compartments,
              states.size());
  if (!states.empty()) context.say("Current batch state:");
  for (const auto& [name, state] : states) {
    context.say("  - {}: batch {}, {} completed, {} failed", name, state.current_batch, state.completed_nodes,
                state.failed_nodes);
  }
  if (context.dry_run()) {
    context.say("[dry-run] Would reset batch state to:");
    for (const auto& member : first_batch_state()) {
      context.say("  {}: {}", std::string_view(member.key()), to_text(member.value()));
    }
  }
  if (!TRY(context.go_ahead())) return {};

  TRY(reset_batches(context, skyhook.name));
  context.say(R"(Successfully reset batch state for Skyhook "{}")", skyhook.name);
  return {};
}

}  // namespace refit::cli
