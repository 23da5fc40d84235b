#include "kinds/packages/api/skyhook.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "kinds/packages/api/validation.hpp"

namespace refit::packages {
namespace {

Result<std::optional<Duration>> drain_duration(JsonView config, std::string_view field) {
  if (!config[field]) return std::nullopt;
  const auto subject = fmt::format("spec.drainConfig.{}", field);
  const auto duration = TRY(about(subject, parse_duration(config[field].text())));
  if (duration < Duration::zero()) return invalid("{} must be greater than or equal to 0", subject);
  return duration;
}

// The fields that cannot be read without being checked.
Result<> read_checked_fields(JsonView value, SkyhookSpec& spec) {
  spec.node_selector = TRY(about("spec.nodeSelectors: node selectors are not valid",
                                 model::Selector::from_json(value["nodeSelectors"])));
  spec.drain.protected_pods = TRY(about("spec.podNonInterruptLabels is not valid",
                                        model::Selector::from_json(value["podNonInterruptLabels"])));
  spec.drain.grace_period = TRY(drain_duration(value["drainConfig"], "gracePeriod"));
  spec.drain.timeout = TRY(drain_duration(value["drainConfig"], "timeout"));
  if (spec.drain.timeout == Duration::zero()) spec.drain.timeout.reset();
  return {};
}

SkyhookSpec read_plain_fields(JsonView value) {
  const auto drain = value["drainConfig"];
  SkyhookSpec spec{.serial = value["serial"].boolean(),
                   .priority = value["priority"].integer(SkyhookSpec{}.priority),
                   .sequence_all = value["sequencing"].text() == "all",
                   .interruption_budget = model::Budget::from_json(value["interruptionBudget"]),
                   .deployment_policy = value["deploymentPolicy"].string(),
                   .drain = {.disable_eviction = drain["disableEviction"].boolean(),
                             .delete_empty_dir_data = drain["deleteEmptyDirData"].boolean(true),
                             .force = drain["force"].optional_boolean(),
                             .ignore_daemon_sets = drain["ignoreDaemonSets"].boolean(true)},
                   .additional_tolerations = value["additionalTolerations"].array(),
                   .tolerations = model::tolerations_from_json(value["additionalTolerations"]),
                   .runtime_required = value["runtimeRequired"].boolean(),
                   .cordon_after_runtime_required = value["runtimeRequiredCordonAfter"].boolean(),
                   .auto_taint_new_nodes = value["autoTaintNewNodes"].boolean()};
  if (const auto options = value["deploymentPolicyOptions"]) {
    spec.reset_batch_state_on_completion = options["resetBatchStateOnCompletion"].boolean(true);
  }
  for (const auto& [name, package] : value["packages"].members()) {
    spec.packages.emplace(name, Package::from_json(name, package));
  }
  return spec;
}

void read_verification(Skyhook& skyhook) {
  skyhook.is_asked_to_verify = !model::value_of(skyhook.annotations, model::own::verify).empty();
  const auto every = model::value_of(skyhook.annotations, model::own::verify_every);
  skyhook.verify_every = parse_duration(trim(every)).value_or(0s);
  if (every.empty() || skyhook.verify_every >= 1min) return;
  skyhook.verify_every = 0s;
  skyhook.verify_problem =
      fmt::format(R"(metadata.annotations: {} is "{}": give a duration of 1m or more, such as 24h)",
                  model::own::verify_every, shorten(every, 40));
}

}  // namespace

const Package* SkyhookSpec::find(std::string_view name, std::string_view version) const {
  const auto found = packages.find(name);
  return found != packages.end() && found->second.version == version ? &found->second : nullptr;
}

Skyhook Skyhook::from_json(JsonView object) {
  Skyhook skyhook{model::Meta::from_json(object), &model::api_of(object)};
  skyhook.finalizers = object["metadata"]["finalizers"].strings();
  skyhook.spec = read_plain_fields(object["spec"]);
  skyhook.status = SkyhookStatus::from_json(object["status"]);
  skyhook.interrupt_group = model::value_of(skyhook.annotations, model::own::interrupt_group);
  skyhook.is_paused = model::value_of(skyhook.annotations, skyhook.api->pause()) == "true";
  skyhook.is_disabled = model::value_of(skyhook.annotations, skyhook.api->disable()) == "true";
  read_verification(skyhook);
  if (!skyhook.api->runs_jobs)
    skyhook.normalizing_patch = make_merge_patch(object["spec"].object(), normal_skyhook_spec(object));
  skyhook.bytes_without_status =
      to_text(object["metadata"].value()).size() + to_text(object["spec"].value()).size();

  auto valid = read_checked_fields(object["spec"], skyhook.spec);
  if (valid && skyhook.api->runs_jobs) valid = check_nodewright_images(object["spec"]);
  if (valid) valid = check_skyhook(skyhook);
  if (!valid) skyhook.problem = valid.error().message;
  return skyhook;
}

std::vector<std::string> Skyhook::awaited_daemon_sets() const {
  std::vector<std::string> names;
  for (const auto item : split(model::value_of(annotations, model::own::wait_for_daemon_sets), ',')) {
    if (!trim(item).empty()) names.emplace_back(trim(item));
  }
  return names;
}

bool Skyhook::has_finalizer() const { return std::ranges::count(finalizers, api->finalizer()) > 0; }

json::object normal_skyhook_spec(JsonView object) {
  const auto spec = object["spec"];
  json::object normal = spec.object();
  for (const std::string_view field : {"nodeSelectors", "podNonInterruptLabels", "interruptionBudget"}) {
    object_at(normal, {field});
  }
  for (const auto& [name, package] : spec["packages"].members()) {
    auto& fields = object_at(normal, {"packages", name});
    if (package["name"].text().empty()) fields["name"] = name;
    if (package["image"] && !model::api_of(object).runs_jobs)
      fields["image"] = model::without_tag(package["image"].text());
  }
  return normal;
}

}  // namespace refit::packages
