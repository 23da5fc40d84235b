#include "kinds/daemonsets/api/daemon_set_rollout.hpp"

#include "model/choice.hpp"

namespace refit::daemonsets {
namespace {

// Far beyond any use, and small enough to add to a time.
constexpr std::int64_t most_timeout_seconds = 1'000'000'000;

Duration timeout_in(JsonView owner, std::int64_t otherwise) {
  return 1s * std::clamp<std::int64_t>(owner["timeoutSeconds"].integer(otherwise), 0, most_timeout_seconds);
}

std::optional<Duration> limit_in(JsonView owner, std::int64_t otherwise) {
  const auto timeout = timeout_in(owner, otherwise);
  return timeout > 0s ? std::optional(timeout) : std::nullopt;
}

// One that is given must narrow something down, since "everything" is never what was meant.
Result<model::Selector> narrowing_selector(JsonView owner, std::string_view field) {
  auto selector = TRY(about(field, model::Selector::from_json(owner[field])));
  if (owner[field] && selector.empty()) return invalid("{}: give matchLabels or matchExpressions", field);
  return selector;
}

Result<std::string> key_in(JsonView owner, std::string_view field) {
  auto key = owner[field].string();
  if (key.empty() || model::is_label_key(key)) return key;
  return invalid(R"({}: "{}" is not a key such as example.com/name)", field, shorten(key, 80));
}

model::DrainOptions removal_options(JsonView owner) {
  return {.delete_empty_dir_data = owner["deleteEmptyDir"].boolean(),
          .force = owner["force"].optional_boolean(),
          .timeout = limit_in(owner, 300)};
}

Result<ComponentSpec> component_from(JsonView value, const std::vector<ComponentSpec>& earlier) {
  ComponentSpec component{.name = value["name"].string(),
                          .ns = value["namespace"].string(),
                          .daemon_set = value["daemonSet"].string(),
                          .optional = value["optional"].boolean(),
                          .min_nodes = value["minNodes"].integer(),
                          .timeout = timeout_in(value, 1200)};
  component.selector = TRY(narrowing_selector(value, "selector"));
  component.restart = TRY(model::choice_in(value, "restart", RestartRule::WhenOutdated));
  component.pause_label = TRY(key_in(value, "pauseLabel"));
  if (component.daemon_set.empty() == component.selector.empty())
    return invalid("give exactly one of daemonSet and selector");
  for (const auto& other : earlier) {
    if (other.name == component.name) return invalid("name: give each component a name of its own");
    if (!other.pause_label.empty() && other.pause_label == component.pause_label)
      return invalid("pauseLabel: component {} has it too; only the first that it pauses needs it",
                     other.name);
  }
  return component;
}

Result<AwaitedJobs> awaited_jobs_from(JsonView value) {
  auto pods = TRY(narrowing_selector(value, "podSelector"));
  if (pods.empty()) return invalid("podSelector: is required");
  return AwaitedJobs{std::move(pods), limit_in(value, 0), value["onTimeout"].text() == "Fail"};
}

Result<PodDeletion> pod_deletion_from(JsonView value) {
  auto pods = TRY(narrowing_selector(value, "podSelector"));
  PodDeletion deletion{value["resources"].strings(), value["deviceDrivers"].strings(), std::move(pods),
                       removal_options(value)};
  if (deletion.resources.empty() && deletion.device_drivers.empty() && deletion.pods.empty())
    return invalid("give resources, deviceDrivers or podSelector, or no pod would be evicted");
  return deletion;
}

Result<Validation> validation_from(JsonView value, const ComponentSpec& first) {
  auto pods = TRY(narrowing_selector(value, "podSelector"));
  if (pods.empty() && value["allocatable"].object().empty())
    return invalid("give podSelector or allocatable");
  return Validation{value["namespace"] ? value["namespace"].string() : first.ns, std::move(pods),
                    model::Resources::from_json(value["allocatable"]), timeout_in(value, 600)};
}

Result<> read_rollout_spec(JsonView spec, DaemonSetRollout& rollout) {
  for (const JsonView item : spec["components"].array()) {
    const auto field = fmt::format("components[{}]", rollout.components.size());
    rollout.components.push_back(TRY(about(field, component_from(item, rollout.components))));
  }
  if (rollout.components.empty()) return invalid("components: give at least one");
  rollout.node_selector = TRY(about("nodeSelector", model::Selector::from_json(spec["nodeSelector"])));
  if (const auto jobs = spec["waitForCompletion"])
    rollout.jobs = TRY(about("waitForCompletion", awaited_jobs_from(jobs)));
  if (const auto deletion = spec["podDeletion"])
    rollout.pod_deletion = TRY(about("podDeletion", pod_deletion_from(deletion)));
  const auto usual_drain = rollout.pod_deletion ? DrainWhen::Never : DrainWhen::Always;
  rollout.drain_when = TRY(about("drain", model::choice_in(spec["drain"], "when", usual_drain)));
  if (rollout.drain_when == DrainWhen::EvictionFailed && !rollout.pod_deletion)
    return invalid("drain.when: EvictionFailed needs podDeletion");
  rollout.drain = removal_options(spec["drain"]);
  if (const auto validation = spec["validation"])
    rollout.validation = TRY(about("validation", validation_from(validation, rollout.components.front())));
  rollout.skip_label = spec["skipLabel"] ? TRY(key_in(spec, "skipLabel")) : "refit.dev/rollout-skip";
  rollout.safe_load_annotation = TRY(key_in(spec, "safeLoadAnnotation"));
  return {};
}

}  // namespace

DaemonSetRollout DaemonSetRollout::from_json(JsonView object) {
  const auto spec = object["spec"];
  DaemonSetRollout rollout{model::Meta::from_json(object)};
  rollout.auto_upgrade = spec["autoUpgrade"].boolean(true);
  rollout.paused = spec["paused"].boolean();
  rollout.max_parallel = spec["maxParallelUpgrades"].integer(1);
  rollout.max_failures = spec["maxFailures"].integer(1);
  if (const auto read = read_rollout_spec(spec, rollout); !read)
    rollout.problem = "spec." + read.error().message;
  rollout.finalizers = object["metadata"]["finalizers"].strings();
  rollout.status = object["status"].object();
  return rollout;
}

}  // namespace refit::daemonsets
