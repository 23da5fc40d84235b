// node retry and node return: each answers the nodes that wait for a person.

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/commands/skyhooks/node_edit.hpp"
#include "cli/commands/skyhooks/targets.hpp"
#include "kinds/triggers/api/repair_record.hpp"

namespace refit::cli {
namespace {

// What the verdict would answer. Empty if there is nothing.
std::string question_of(const model::Node& node, model::Verdict verdict) {
  for (const auto& name : triggers::RepairRecord::names_in(node.annotations)) {
    const auto record = triggers::RepairRecord::of(node.annotations, name).value_or(std::nullopt);
    if (record && record->phase == triggers::Phase::Spent)
      return fmt::format("Trigger/{}: {}", name, record->note);
  }
  const auto hold = model::Hold::readable(node.annotations);
  if (!hold || hold->in<model::Releasing>() == nullptr || !hold->waiting ||
      hold->waits_for(model::WaitReason::OtherTool))
    return {};
  const bool is_open =
      verdict == model::Verdict::Return || hold->waits_for(model::WaitReason::ReleaseCommandFailed);
  return is_open ? hold->waiting->cause : "";
}

Result<> give_verdict(Context& context, model::Verdict verdict) {
  auto nodes = TRY(chosen_nodes(context));
  const auto chosen = nodes.size();
  const auto first = nodes.front().name;
  std::erase_if(nodes, [&](const model::Node& node) { return question_of(node, verdict).empty(); });
  if (nodes.empty()) {
    return invalid(
        "{} for a person; kubectl refit why {} says how it stands",
        chosen == 1 ? fmt::format(R"(node "{}" does not wait)", first) : "none of these nodes waits", first);
  }
  for (const auto& node : nodes)
    context.write(render_paragraph(node.name + ": ", question_of(node, verdict)));
  const bool retries = verdict == model::Verdict::Retry;
  if ((chosen > 1 || context.dry_run()) &&
      !TRY(context.go_ahead(fmt::format("This will {} {}.", retries ? "try again on" : "return",
                                        counted(nodes.size(), "node")))))
    return {};
  Cluster* cluster = TRY(context.cluster());
  const EditOutcome outcome = edit_nodes(*cluster, std::move(nodes), [&](const model::Node& node) {
    json::object patch;
    if (!question_of(node, verdict).empty())
      object_at(patch, {"metadata", "annotations"})[model::own::verdict] = model::name_of(verdict);
    return patch;
  });
  if (outcome.changed > 0)
    context.say("{} {}", retries ? "Trying again on" : "Returning", counted(outcome.changed, "node"));
  return outcome.result();
}

}  // namespace

Result<> run_node_retry(Context& context) { return give_verdict(context, model::Verdict::Retry); }

Result<> run_node_return(Context& context) { return give_verdict(context, model::Verdict::Return); }

}  // namespace refit::cli
