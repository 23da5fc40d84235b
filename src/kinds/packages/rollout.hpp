#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kinds/packages/api/drift_record.hpp"
#include "kinds/packages/compartments.hpp"
#include "kinds/packages/manifests.hpp"
#include "kinds/packages/progress.hpp"
#include "kinds/packages/reports.hpp"

namespace refit::packages {

struct Verification {
  std::optional<DriftRecord> last;
  std::string obstacle;  // Why the node cannot be verified now.

  bool operator==(const Verification&) const = default;
};

// What a pass over a node leaves for one rollout.
struct NodeResult {
  std::optional<NodeReport> report;  // Empty if the node is not selected.
  bool residue = false;              // Keys or running steps remain that clean-up must wait for.
  std::optional<Verification> verification;
};

enum class DeletionBlock : std::uint8_t { Malformed, Paused, Disabled };

// A Skyhook and all that is derived for it. It is made anew when the spec, the controls or the policy change.
struct Rollout {
  Rollout(const planner::Cluster& cluster, const gate::Ledger& ledger, std::shared_ptr<const Skyhook> object,
          const std::shared_ptr<const DeploymentPolicy>& named_policy);

  std::shared_ptr<const Skyhook> skyhook;  // Replaced in place when only its status changes.
  std::shared_ptr<const DeploymentPolicy> policy;
  // Every pass asks for these, so they are spelled once.
  const model::HolderId id = skyhook->holder_id();
  const std::string state_key = skyhook->api->node_state(skyhook->name);
  const std::string other_state_key = skyhook->api->other().node_state(skyhook->name);  // Until it is moved.
  const std::string status_key = skyhook->api->node_status(skyhook->name);
  const std::string release_key = skyhook->api->node_release(skyhook->name);
  const std::string record_key = model::own::package_record(skyhook->name);
  std::string policy_problem;  // Why the policy that it names cannot be used, if so.
  Compartments compartments;
  NodeReports reports;
  planner::Names residue;
  planner::ByName<Verification> verifications;  // By node.

  LiveConfigs wanted_configs;
  LiveConfigs configs;
  planner::ByName<StageDigests> digests;  // By package, for all its stages but the interrupts.
  std::string validation_digest;          // Of all that validating its packages looks at.
  planner::Names unwanted_config_maps;
  std::string packages_json;

  // Conclusions about the whole fleet that passes over single nodes rely on. See conclude().
  bool finished = false;
  bool cleaning = false;
  // A deleted Skyhook, before the server has been asked for a NodeWright that the cache may lack.
  bool may_have_successor = false;

  std::vector<std::string> picking;  // Picks on their way to the server.
  std::int64_t widest_batch = 0;
  // It has no node at work or to pick, and no report has changed since its last pass.
  bool is_idle = false;
  planner::Names declined;  // Nodes on offer that have been considered and not picked.

  // Each returns whether the reports of other nodes may now be wrong.
  bool update(const planner::Cluster& cluster, const model::Node& node, const gate::Standing& standing);
  bool remove(const planner::Cluster& cluster, const std::string& node);
  bool note_config_map(const planner::Cluster& cluster, const std::string& name);
  bool conclude();
  // Returns whether anything changed.
  bool record(const model::Node& node, NodeResult result);

  [[nodiscard]] bool all_have_reported() const {
    return std::ssize(reports.rows()) == compartments.selected();
  }
  [[nodiscard]] bool config_pending() const { return configs != wanted_configs; }
  [[nodiscard]] bool usable() const { return skyhook->problem.empty() && policy_problem.empty(); }
  [[nodiscard]] bool complete() const {
    return finished && usable() && !skyhook->paused() && reports.counts().complete == compartments.selected();
  }
  // The stored status has yet to say so.
  [[nodiscard]] bool newly_complete() const {
    return complete() && skyhook->status["status"].text() != model::name_of(model::Status::Complete);
  }
  // Whether batch state starts afresh on completion and on a new version.
  [[nodiscard]] bool resets_batches() const {
    return skyhook->spec.reset_batch_state_on_completion.value_or(policy &&
                                                                  policy->reset_batch_state_on_completion);
  }
  [[nodiscard]] std::optional<DeletionBlock> deletion_block() const;
  // Whether too many batches have failed in the compartment.
  [[nodiscard]] bool stopped(std::size_t compartment) const;
  // Why the compartment cannot have one more such node held, besides `promised` that are about to be.
  [[nodiscard]] std::optional<gate::Wait> budget_wait(const gate::Ledger& ledger, std::size_t compartment,
                                                      const gate::Standing& standing,
                                                      std::int64_t promised) const;
};

// The kind's objects, as the API server has them.
struct Objects {
  planner::Store<Skyhook> skyhooks;
  planner::Store<Skyhook> nodewrights;
  planner::Store<DeploymentPolicy> skyhook_policies;
  planner::Store<DeploymentPolicy> nodewright_policies;

  // The NodeWright of that name, or else the Skyhook unless it has been superseded. Null if there is neither.
  [[nodiscard]] std::shared_ptr<const Skyhook> live(std::string_view name) const;
  // The DeploymentPolicy that it names, from its own API or else from the other.
  [[nodiscard]] std::shared_ptr<const DeploymentPolicy> policy_of(const Skyhook& skyhook) const;
};

struct Rollouts : planner::ByName<Rollout> {
  Objects objects;

  [[nodiscard]] Rollout* get(std::string_view name);
  // By priority, then name.
  [[nodiscard]] std::vector<const Rollout*> in_order() const;
};

}  // namespace refit::packages
