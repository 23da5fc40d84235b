#pragma once

#include <optional>
#include <string>

#include "kinds/packages/api/skyhook.hpp"
#include "model/package_pod.hpp"
#include "planner/steps/runner.hpp"

// The objects that package work creates.
namespace refit::packages {

// What a stage's pod is labelled with, to tell later whether it still runs what is asked.
struct StageDigests {
  std::string step;
  std::string inputs;
};

// Everything that one stage's pod is made from.
struct StageOrder {
  const model::Settings& settings;
  const Skyhook& skyhook;
  const Package& package;
  model::Stage stage;
  std::string_view node;
  std::int64_t node_order = 0;
  const StringMap* config = nullptr;  // Digests of the live configuration. Null or empty if there is none.
  model::Interrupt interrupt;         // For the two interrupt stages.
  std::string interrupt_id;
  std::string ordered_at_boot;
  const StageDigests* digests = nullptr;  // If they have been worked out already.
};

// One container of a visit.
struct PartOrder {
  StageOrder stage;
  bool validates = false;  // In place of running that stage.
  bool disruptive = false;
  std::vector<std::string> after;  // Earlier parts.

  [[nodiscard]] std::string name() const;
  // Changes with all that the container is made from.
  [[nodiscard]] std::string digest() const;
};

// Each is a bare pod or a Job, as the object's kind has it.
[[nodiscard]] steps::StepSpec visit_step(const std::string& id, const std::vector<PartOrder>& parts);
[[nodiscard]] steps::StepSpec stage_step(const StageOrder& order);
[[nodiscard]] json::array owner_references(const Skyhook& skyhook);

// An unprivileged pod that does nothing, with every image that these packages' steps need.
[[nodiscard]] steps::StepSpec pull_step(const model::Settings& settings, const Skyhook& skyhook,
                                        const std::vector<const Package*>& packages, std::string_view node);

[[nodiscard]] StageDigests digests_of(const StageOrder& order);
// Whether the pod still runs what the spec asks for.
[[nodiscard]] bool runs_as_ordered(const model::PackagePod& pod, const StageOrder& order);
// Whether a new pod would see the same inputs. If not, a failing one is replaced; a healthy one finishes.
[[nodiscard]] bool has_same_inputs(const model::PackagePod& pod, const StageOrder& order);

[[nodiscard]] std::string package_config_map_name(const Skyhook& skyhook, const Package& package);
[[nodiscard]] std::string node_config_map_name(const Skyhook& skyhook, std::string_view node);
[[nodiscard]] std::string render_packages_json(const model::Settings& settings, const SkyhookSpec& spec);

[[nodiscard]] planner::PutObject render_package_config_map(const planner::Cluster& cluster,
                                                           const Skyhook& skyhook, const Package& package);
// Empty if the one that exists will do.
[[nodiscard]] std::optional<planner::PutObject> render_node_config_map(const planner::Cluster& cluster,
                                                                       const Skyhook& skyhook,
                                                                       const model::Node& node,
                                                                       const std::string& packages_json);
// Puts that ConfigMap's files in the pod itself, which spares the cluster an object for each node. Returns
// false, and changes nothing, if they are too large.
[[nodiscard]] bool carry_node_metadata(steps::StepSpec& spec, const model::Node& node,
                                       const std::string& packages_json);

}  // namespace refit::packages
