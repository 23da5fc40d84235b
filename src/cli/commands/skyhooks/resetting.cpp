#include "cli/commands/skyhooks/resetting.hpp"

#include <algorithm>

#include "cli/commands/skyhooks/summary.hpp"
#include "cli/commands/skyhooks/targets.hpp"

namespace refit::cli {
namespace {

bool is_of_package(std::string_view package, std::string_view name, std::string_view version) {
  return package == name || package == fmt::format("{}:{}", name, version);
}

json::object removal_of_keys(const NodeReset& reset, const model::Node& node) {
  const std::string& name = reset.skyhook;
  json::object patch;
  for (const auto* api : model::apis) {
    object_at(patch, {"metadata", "labels"})[api->node_status(name)] = nullptr;
    json::object& annotations = object_at(patch, {"metadata", "annotations"});
    for (const auto& key :
         {api->node_state(name), api->node_status(name), api->drain_start(name), api->drain_blocked(name)})
      annotations[key] = nullptr;
    if (!reset.keeps_release) annotations[api->node_release(name)] = nullptr;
    // On a cordoned node this key says whose cordon it is, and without it nobody would lift it.
    if (!node.unschedulable && node.annotations.contains(api->cordon(name))) {
      annotations[api->cordon(name)] = nullptr;
      require_unchanged(patch, node);
    }
  }
  return patch;
}

}  // namespace

std::vector<model::Node> NodeReset::plan(Context& context, std::vector<model::Node> nodes) const {
  std::vector<model::Node> chosen;
  std::string lines;
  for (model::Node& node : nodes) {
    if (!node.annotations.contains(state_key_on(node, skyhook))) continue;
    const auto state = readable_state(context, node, skyhook);
    const auto count = std::ranges::count_if(state.value_or(packages::NodeState()), [&](const auto& each) {
      return package.empty() || is_of_package(package, each.second.name, each.second.version);
    });
    if (state && count == 0 && !package.empty()) continue;
    lines += fmt::format("  - {} ({} packages)\n", node.name, count);
    chosen.push_back(std::move(node));
  }
  if (!chosen.empty()) {
    context.write(fmt::format("Skyhook: {}\nNodes to reset ({}):\n{}", skyhook, chosen.size(), lines));
  } else if (package.empty()) {
    context.say(R"(No nodes have state for Skyhook "{}")", skyhook);
  } else {
    context.say(R"(No nodes have state for package "{}" of Skyhook "{}")", package, skyhook);
  }
  return chosen;
}

Result<> NodeReset::apply(Context& context, std::vector<model::Node> nodes) const {
  NodeEdit edit = [this](const model::Node& node) { return removal_of_keys(*this, node); };
  if (!package.empty()) {
    edit = edit_of_state(skyhook, [this](RawEntries& entries) {
      std::erase_if(entries, [this](const auto& each) {
        const JsonView entry(each.second);
        return is_of_package(package, entry["name"].text(), entry["version"].text());
      });
    });
  }
  Cluster* cluster = TRY(context.cluster());
  const EditOutcome outcome = edit_nodes(*cluster, std::move(nodes), edit);
  if (outcome.changed > 0)
    context.say(R"(Successfully reset {} node(s) for Skyhook "{}")", outcome.changed, skyhook);
  return outcome.result("Errors resetting some nodes:");
}

json::object first_batch_state() {
  return {{"currentBatch", 1},  {"consecutiveFailures", 0}, {"completedNodes", 0},     {"failedNodes", 0},
          {"lastBatchSize", 0}, {"shouldStop", false},      {"lastBatchFailed", false}};
}

Result<std::size_t> reset_batches(Context& context, std::string_view skyhook, json::object status) {
  // Read after the prompt: a patch that named a compartment which has since gone would be refused.
  const packages::Skyhook stored = TRY(read_skyhook(context, skyhook));
  const auto compartments = stored.status["compartmentStatuses"].members();
  for (const auto& [name, compartment] : compartments) {
    object_at(status, {"compartmentStatuses", name})["batchState"] = first_batch_state();
  }
  json::object patch;
  patch["status"] = std::move(status);
  Cluster* cluster = TRY(context.cluster());
  TRY(about(fmt::format(R"(resetting the batch state of Skyhook "{}")", skyhook),
            cluster->call(
                kube::merge_patch(packages::objects_of(*stored.api).path("", skyhook, "status"), patch))));
  return compartments.size();
}

}  // namespace refit::cli
