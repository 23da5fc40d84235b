#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kinds/packages/api/deployment_policy.hpp"
#include "kinds/packages/api/package.hpp"
#include "kinds/packages/api/skyhook_status.hpp"
#include "kube/resource.hpp"
#include "model/drain_options.hpp"
#include "model/hold.hpp"
#include "model/meta.hpp"
#include "model/names.hpp"
#include "model/taint.hpp"

namespace refit::packages {

[[nodiscard]] constexpr kube::Resource objects_of(const model::Api& api) {
  return {api.group, api.version, api.plural};
}
[[nodiscard]] constexpr kube::Resource policies_of(const model::Api& api) {
  return {api.group, api.version, model::deployment_policy_plural};
}

struct SkyhookSpec {
  model::Selector node_selector;
  std::map<std::string, Package, std::less<>> packages;
  bool serial = false;
  std::int64_t priority = 200;
  bool sequence_all = false;  // Later Skyhooks wait until it is complete on every node.
  model::Budget interruption_budget;
  std::string deployment_policy;
  std::optional<bool> reset_batch_state_on_completion;
  model::DrainOptions drain;
  json::array additional_tolerations;  // As written, for the pods.
  std::vector<model::Toleration> tolerations;
  bool runtime_required = false;
  bool cordon_after_runtime_required = false;
  bool auto_taint_new_nodes = false;

  // Null unless both match.
  [[nodiscard]] const Package* find(std::string_view name, std::string_view version) const;
};

// Or a NodeWright.
struct Skyhook : model::Meta {
  const model::Api* api = &model::skyhook_api;
  std::vector<std::string> finalizers;
  SkyhookSpec spec;
  SkyhookStatus status;
  // From its annotations.
  std::string interrupt_group;  // Empty if it is in none.
  Duration verify_every{};      // 0 is never.
  std::string verify_problem;   // Why that cannot be read. It stops nothing else.
  bool is_asked_to_verify = false;
  bool is_paused = false;
  bool is_disabled = false;
  // The first admission rule that it breaks, with the field and the remedy. Empty if it is valid.
  std::string problem;
  json::object normalizing_patch;  // The merge patch that puts the spec in normal form.
  std::size_t bytes_without_status = 0;
  bool borrows_status =
      false;  // `status` is that of the Skyhook it succeeds, and has yet to be stored on it.

  // Never fails: an invalid one is read as far as it can be, and has a `problem`.
  [[nodiscard]] static Skyhook from_json(JsonView object);

  [[nodiscard]] bool paused() const { return is_paused; }
  [[nodiscard]] bool disabled() const { return is_disabled; }
  [[nodiscard]] bool is_verified() const { return is_asked_to_verify || verify_every > 0s; }
  [[nodiscard]] bool superseded() const {
    return !api->runs_jobs && model::value_of(annotations, model::own::superseded) == "true";
  }
  [[nodiscard]] bool has_finalizer() const;
  // The release checks that its annotation asks for.
  [[nodiscard]] std::vector<std::string> awaited_daemon_sets() const;
  // What the other kind made under its name is its own too.
  [[nodiscard]] bool owns(const model::OwnerReference& owner) const {
    return owner.uid == uid || (owner.kind == api->other().kind && owner.name == name);
  }
  // What the hosts know this generation by.
  [[nodiscard]] std::string generation_id() const { return fmt::format("{}-{}", uid, generation); }
  [[nodiscard]] model::HolderId holder_id() const { return {std::string(api->kind), name, uid}; }
  [[nodiscard]] bool uninstalls(const Package& package) const {
    return package.uninstall_enabled && (package.uninstall_apply || deleting);
  }
};

// The object's spec with package names filled in, the selectors and budget present, and a Skyhook's tags
// dropped.
[[nodiscard]] json::object normal_skyhook_spec(JsonView object);

}  // namespace refit::packages
