#include "planner/steps/spec.hpp"

#include <algorithm>

#include "base/visit.hpp"
#include "model/sparse.hpp"

namespace refit::steps {
namespace {

constexpr std::string_view host_volume = "root-mount";
// No package's name, which its volume has too, ends in a digit.
constexpr std::string_view marks_volume = "visit-0";
constexpr std::string_view control_volume = "visit-1";

json::object security_context(const Container& container) {
  if (container.access == Access::Confined) {
    return {{"runAsUser", 65534},
            {"runAsNonRoot", true},
            {"allowPrivilegeEscalation", false},
            {"readOnlyRootFilesystem", true},
            {"capabilities", json::object{{"drop", to_json(std::vector<std::string>{"ALL"})}}},
            {"seccompProfile", json::object{{"type", "RuntimeDefault"}}}};
  }
  json::object context;
  if (container.as_root) context["runAsUser"] = 0;
  model::put(context, "privileged", container.access == Access::Host);
  return context;
}

json::object render(const model::Settings& settings, const Container& container) {
  json::object object(10);
  object["name"] = container.name;
  object["image"] = container.image;
  model::put(object, "command", to_json(container.command));
  model::put(object, "args", to_json(container.args));
  model::put(object, "env", container.env);
  if (container.resources) object["resources"] = container.resources->to_json();
  if (settings.forecasts) return object;
  model::put(object, "securityContext", security_context(container));
  if (container.always_pulls) object["imagePullPolicy"] = "Always";
  auto mounts = container.mounts;
  if (container.access == Access::Host) {
    mounts.insert(mounts.begin(), json::object{{"name", host_volume},
                                               {"mountPath", host_mount},
                                               {"mountPropagation", "HostToContainer"}});
  }
  // So that a failure says something even under an agent that writes no termination message.
  if (!mounts.empty()) object["terminationMessagePolicy"] = "FallbackToLogsOnError";
  model::put(object, "volumeMounts", std::move(mounts));
  return object;
}

json::object metadata_of(const model::Settings& settings, const StepSpec& spec) {
  json::object metadata{{"name", spec.name},
                        {"namespace", settings.ns},
                        {"labels", to_json(spec.labels)},
                        {"annotations", to_json(spec.annotations)}};
  model::put(metadata, "ownerReferences", spec.owners);
  return metadata;
}

std::int64_t seconds_of(const JobSpec& job) {
  return std::min<std::int64_t>(std::chrono::ceil<std::chrono::seconds>(job.timeout).count(), INT32_MAX);
}

json::object pod_spec_of(const model::Settings& settings, const StepSpec& step) {
  const bool retries = step.job ? step.job->restarts_in_place : step.retries;
  json::object spec{{"nodeName", step.node},
                    {"restartPolicy", retries ? "OnFailure" : "Never"},
                    {"tolerations", step.tolerations}};
  bool reaches_host = false;
  for (const auto& [key, list] :
       {std::pair("initContainers", &step.init_containers), {"containers", &step.containers}}) {
    for (const auto& container : *list) array_at(spec, key).push_back(render(settings, container));
    reaches_host = reaches_host || std::ranges::count(*list, Access::Host, &Container::access) > 0;
  }
  auto volumes = step.volumes;
  if (reaches_host) {
    spec["hostPID"] = true;
    spec["hostNetwork"] = true;
    volumes.insert(volumes.begin(),
                   json::object{{"name", host_volume}, {"hostPath", json::object{{"path", "/"}}}});
  }
  model::put(spec, "volumes", std::move(volumes));
  if (!settings.image_pull_secret.empty())
    array_at(spec, "imagePullSecrets").push_back(json::object{{"name", settings.image_pull_secret}});
  model::put(spec, "priorityClassName", json::string(settings.step_priority_class));
  if (!step.has_token) {
    spec["automountServiceAccountToken"] = false;
    spec["enableServiceLinks"] = false;
  }
  if (step.grace_seconds) spec["terminationGracePeriodSeconds"] = *step.grace_seconds;
  if (step.job && !retries) model::put(spec, "activeDeadlineSeconds", seconds_of(*step.job));
  return spec;
}

}  // namespace

json::object volume_of_annotations(std::string_view name, const StringMap& keys) {
  json::object volume{{"name", name}};
  for (const auto& [file, key] : keys) {
    json::object item{{"path", file}};
    object_at(item, {"fieldRef"})["fieldPath"] = fmt::format("metadata.annotations['{}']", key);
    array_at(object_at(volume, {"downwardAPI"}), "items").push_back(std::move(item));
  }
  return volume;
}

void add_visit_volumes(StepSpec& spec) {
  spec.volumes.push_back(json::object{{"name", marks_volume}, {"emptyDir", json::object()}});
  spec.volumes.push_back(volume_of_annotations(
      control_volume, {{std::string(visit::closed_file), std::string(model::own::visit_closed)}}));
  for (auto& container : spec.containers) {
    container.mounts.push_back(json::object{{"name", marks_volume}, {"mountPath", visit::marks_folder}});
    if (container.command.empty())
      container.mounts.push_back(
          json::object{{"name", control_volume}, {"mountPath", visit::control_folder}});
  }
}

json::object render_pod(const model::Settings& settings, const StepSpec& spec) {
  json::object pod{{"apiVersion", "v1"}, {"kind", "Pod"}};
  pod["metadata"] = metadata_of(settings, spec);
  pod["spec"] = pod_spec_of(settings, spec);
  return pod;
}

json::object render_job(const model::Settings& settings, const StepSpec& spec) {
  json::object job{{"podReplacementPolicy", "Failed"},
                   {"backoffLimit", spec.job->restarts_in_place ? INT32_MAX : settings.jobs.retries}};
  if (spec.job->restarts_in_place) {
    model::put(job, "activeDeadlineSeconds", seconds_of(*spec.job));
  } else {
    json::object rule{{"action", "Ignore"}};
    array_at(rule, "onPodConditions")
        .push_back(json::object{{"type", "DisruptionTarget"}, {"status", "True"}});
    array_at(object_at(job, {"podFailurePolicy"}), "rules").push_back(std::move(rule));
  }
  object_at(job, {"template"})["metadata"] = {{"labels", to_json(spec.labels)},
                                              {"annotations", to_json(spec.annotations)}};
  object_at(job, {"template"})["spec"] = pod_spec_of(settings, spec);
  return {{"apiVersion", "batch/v1"},
          {"kind", model::Job::kind},
          {"metadata", metadata_of(settings, spec)},
          {"spec", std::move(job)}};
}

}  // namespace refit::steps
