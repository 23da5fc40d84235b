#include "planner/packages/job_manifest.hpp"

namespace refit::packages {
namespace {

constexpr std::size_t longest_label = 63;

// Null if there is no limit.
json::value deadline_seconds(const StepOrder& order) {
  const auto timeout =
      parse_duration(order.package.stage_timeout).value_or(order.settings.jobs.stage_timeout);
  if (timeout == Duration::zero()) return nullptr;
  return std::min<std::int64_t>(std::chrono::ceil<std::chrono::seconds>(timeout).count(), INT32_MAX);
}

void make_pod_end(json::object& spec, const StepOrder& order) {
  auto& last = spec["containers"].as_array().front().as_object();
  last["name"] = model::Job::last_container;
  last["image"] = order.package.image_reference();
  last["command"] = to_json(std::vector<std::string>{"/bin/sh", "-c", ":"});
  auto& tolerations = spec["tolerations"].as_array();
  for (const auto key : {model::not_ready_taint, model::unreachable_taint})
    tolerations.push_back(json::object{{"key", key}, {"operator", "Exists"}, {"effect", "NoExecute"}});
}

json::object ignoring_disruptions() {
  json::object rule{{"action", "Ignore"}};
  rule["onPodConditions"].emplace_array().push_back(
      json::object{{"type", "DisruptionTarget"}, {"status", "True"}});
  json::object policy;
  policy["rules"].emplace_array().push_back(std::move(rule));
  return policy;
}

}  // namespace

json::object job_around(json::object pod, const StepOrder& order) {
  const auto& skyhook = order.skyhook;
  const auto& api = *skyhook.api;
  auto metadata = std::move(pod["metadata"].as_object());
  auto& labels = object_at(metadata, {"labels"});
  labels[api.stage()] = model::name_of(order.stage);
  labels[api.generation()] = std::to_string(skyhook.generation);
  labels[api.node()] = order.node.size() > longest_label ? model::safe_name(longest_label, {order.node})
                                                         : std::string(order.node);
  object_at(metadata, {"annotations"})[api.resource_id()] =
      fmt::format("{}-{}", skyhook.name, skyhook.generation_id());

  auto pod_spec = std::move(pod["spec"].as_object());
  make_pod_end(pod_spec, order);
  json::object spec{{"podReplacementPolicy", "Failed"}};
  // An interrupt is restarted in place, which is how a reboot's pod learns that it is over.
  const bool interrupts = model::is_interrupt(order.stage);
  spec["backoffLimit"] = interrupts ? INT32_MAX : order.settings.jobs.retries;
  if (!interrupts) {
    spec["podFailurePolicy"] = ignoring_disruptions();
    pod_spec["restartPolicy"] = "Never";
  }
  if (auto seconds = deadline_seconds(order); !seconds.is_null())
    (interrupts ? spec : pod_spec)["activeDeadlineSeconds"] = std::move(seconds);
  for (const char* map : {"labels", "annotations"})
    object_at(spec, {"template", "metadata"})[map] = metadata[map];
  object_at(spec, {"template"})["spec"] = std::move(pod_spec);
  return {{"apiVersion", "batch/v1"},
          {"kind", model::Job::kind},
          {"metadata", std::move(metadata)},
          {"spec", std::move(spec)}};
}

}  // namespace refit::packages
