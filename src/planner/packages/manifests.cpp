#include "planner/packages/manifests.hpp"

#include <algorithm>

#include "base/quantity.hpp"
#include "base/text.hpp"
#include "model/sparse.hpp"
#include "planner/packages/job_manifest.hpp"

namespace refit::packages {
namespace {

constexpr std::string_view host_volume = "root-mount";
constexpr std::string_view host_mount = "/root";

json::object owned_object(std::string_view kind, const std::string& name, const model::Settings& settings,
                          const model::Skyhook& skyhook, const StringMap& labels,
                          const StringMap& annotations) {
  return {{"apiVersion", "v1"},
          {"kind", kind},
          {"metadata", json::object{{"name", name},
                                    {"namespace", settings.ns},
                                    {"labels", to_json(labels)},
                                    {"annotations", to_json(annotations)},
                                    {"ownerReferences", owner_references(skyhook)}}}};
}

json::object resources_json(const model::PackageResources& resources) {
  return {{"requests", json::object{{"cpu", resources.cpu_request}, {"memory", resources.memory_request}}},
          {"limits", json::object{{"cpu", resources.cpu_limit}, {"memory", resources.memory_limit}}}};
}

json::object variable(std::string_view name, std::string_view value) {
  return {{"name", name}, {"value", value}};
}

std::string copy_dir(const StepOrder& order) {
  return fmt::format("{}/{}/{}-{}-{}", order.settings.copy_dir_root, order.skyhook.name, order.package.name,
                     order.package.version, order.skyhook.generation_id());
}

const std::string& agent_image(const model::Settings& settings, const model::Package& package) {
  return package.agent_image_override.empty() ? settings.agent_image : package.agent_image_override;
}

json::object init_container(const std::string& name, const std::string& image) {
  json::array mounts;
  mounts.push_back(json::object{
      {"name", host_volume}, {"mountPath", host_mount}, {"mountPropagation", "HostToContainer"}});
  return {{"name", name},
          {"image", image},
          {"securityContext", json::object{{"privileged", true}}},
          // So that a failure says something even under an agent that writes no termination message.
          {"terminationMessagePolicy", "FallbackToLogsOnError"},
          {"volumeMounts", std::move(mounts)}};
}

json::object agent_container(const StepOrder& order, const std::string& name, const std::string& mode) {
  namespace env = agent_env;
  const auto& skyhook = order.skyhook;
  const bool interrupts = model::is_interrupt(order.stage);
  const auto run = interrupts ? order.interrupt_id : skyhook.generation_id();
  auto variables = interrupts ? json::array() : order.package.env;
  variables.push_back(variable(env::log_dir, order.settings.agent_log_root + "/" + skyhook.name));
  variables.push_back(variable(env::root_dir, order.settings.copy_dir_root + "/" + skyhook.name));
  variables.push_back(variable(env::copy_resolv, "false"));
  variables.push_back(variable(env::resource_id, fmt::format("{}-{}_{}_{}", skyhook.name, run,
                                                             order.package.name, order.package.version)));
  variables.push_back(variable(env::node_order, std::to_string(order.node_order)));
  if (!order.ordered_at_boot.empty())
    variables.push_back(variable(env::ordered_at_boot, order.ordered_at_boot));

  auto container = init_container(name, agent_image(order.settings, order.package));
  container["args"] = json::array{mode, host_mount, copy_dir(order)};
  container["env"] = std::move(variables);
  return container;
}

void add_interrupt_container(const StepOrder& order, json::object& spec) {
  auto container = agent_container(order, "interrupt", "interrupt");
  container["args"].as_array().emplace_back(model::interrupt_payload(order.interrupt));
  container["resources"] = resources_json({"500m", "500m", "64Mi", "64Mi"});
  spec["initContainers"].emplace_array().push_back(std::move(container));
}

// Each of `files` is mounted by itself, which leaves the rest of the folder as the image has it.
void mount_config_map(json::object& spec, const std::string& volume, const std::string& map,
                      std::string_view path, const StringMap& files = {}) {
  spec["volumes"].as_array().push_back(
      json::object{{"name", volume}, {"configMap", json::object{{"name", map}}}});
  for (auto& container : spec["initContainers"].as_array()) {
    auto& mounts = container.as_object()["volumeMounts"].as_array();
    if (files.empty()) mounts.push_back(json::object{{"name", volume}, {"mountPath", path}});
    for (const auto& [file, digest] : files)
      mounts.push_back(json::object{{"name", volume},
                                    {"mountPath", fmt::format("{}/{}", path, file)},
                                    {"subPath", file},
                                    {"readOnly", true}});
  }
}

void add_stage_containers(const StepOrder& order, json::object& spec) {
  const auto& package = order.package;
  const std::string stage(model::name_of(order.stage));
  auto copy = init_container(package.name + "-init", package.image_reference());
  copy["command"].emplace_array().emplace_back("/bin/sh");
  copy["args"] =
      json::array{"-c", "mkdir -p /root/${SKYHOOK_DIR} && cp -r /skyhook-package/* /root/${SKYHOOK_DIR}"};
  copy["env"].emplace_array().push_back(variable("SKYHOOK_DIR", copy_dir(order)));

  auto& containers = spec["initContainers"].emplace_array();
  containers.push_back(std::move(copy));
  containers.push_back(agent_container(order, package.name + "-" + stage, stage));
  containers.push_back(agent_container(order, package.name + "-" + stage + "check", stage + "-check"));
  for (auto& container : containers) {
    container.as_object()["imagePullPolicy"] = "Always";
    if (package.sets_resources()) container.as_object()["resources"] = resources_json(package.resources);
  }
  mount_config_map(spec, model::safe_name(63, {"metadata", order.node}),
                   node_config_map_name(order.skyhook, order.node), "/skyhook-package/node-metadata");
  if (order.config != nullptr && !order.config->empty()) {
    mount_config_map(spec, package.name, package_config_map_name(order.skyhook, package),
                     "/skyhook-package/configmaps",
                     order.skyhook.api->runs_jobs ? *order.config : StringMap());
  }
  if (const auto grace = parse_duration(package.graceful_shutdown)) {
    spec["terminationGracePeriodSeconds"] = std::chrono::floor<std::chrono::seconds>(*grace).count();
  }
}

json::object bound_pod_spec(const model::Settings& settings, const model::Skyhook& skyhook,
                            std::string_view node) {
  json::object spec{{"nodeName", node}};
  if (!settings.image_pull_secret.empty()) {
    spec["imagePullSecrets"].emplace_array().push_back(json::object{{"name", settings.image_pull_secret}});
  }
  auto runtime_required = settings.runtime_required_taint.to_json();
  runtime_required["operator"] = "Equal";
  auto& tolerations = spec["tolerations"].emplace_array();
  tolerations.push_back(json::object{{"key", model::unschedulable_taint}, {"operator", "Exists"}});
  tolerations.push_back(std::move(runtime_required));
  for (const auto& toleration : skyhook.spec.additional_tolerations) tolerations.push_back(toleration);
  return spec;
}

json::object idle_container(std::size_t index, const std::string& image) {
  const json::object confinement{
      {"runAsUser", 65534},
      {"runAsNonRoot", true},
      {"allowPrivilegeEscalation", false},
      {"readOnlyRootFilesystem", true},
      {"capabilities", json::object{{"drop", to_json(std::vector<std::string>{"ALL"})}}},
      {"seccompProfile", json::object{{"type", "RuntimeDefault"}}}};
  // It asks for nothing, so that it fits on a full node.
  return {{"name", fmt::format("pull-{}", index)},
          {"image", image},
          {"securityContext", confinement},
          {"resources", resources_json({"0", "100m", "0", "64Mi"})}};
}

json::object common_pod_spec(const StepOrder& order) {
  const auto& settings = order.settings;
  auto spec = bound_pod_spec(settings, order.skyhook, order.node);
  spec["restartPolicy"] = "OnFailure";
  spec["hostPID"] = true;
  spec["hostNetwork"] = true;

  spec["volumes"].emplace_array().push_back(
      json::object{{"name", host_volume}, {"hostPath", json::object{{"path", "/"}}}});
  spec["containers"].emplace_array().push_back(
      json::object{{"name", "pause"},
                   {"image", settings.pause_image},
                   {"resources", resources_json({"100m", "100m", "20Mi", "20Mi"})}});
  return spec;
}

std::string step_digest(const StepOrder& order) {
  const auto& package = order.package;
  json::object asked{{"agent", package.agent_image_override}};
  if (!model::is_interrupt(order.stage)) {
    asked["image"] = package.image_reference();
    asked["env"] = package.env;
    if (package.sets_resources()) asked["resources"] = resources_json(package.resources);
  }
  return model::short_digest(to_text(asked));
}

std::string inputs_digest(const StepOrder& order) {
  json::object inputs{{"agent", agent_image(order.settings, order.package)},
                      {"pullSecret", order.settings.image_pull_secret}};
  if (model::is_interrupt(order.stage)) inputs["interrupt"] = order.interrupt.to_json();
  if (!order.package.stage_timeout.empty()) inputs["timeout"] = order.package.stage_timeout;
  if (order.config != nullptr) inputs["config"] = to_json(*order.config);
  return model::short_digest(to_text(inputs));
}

// A pod that upstream made has no digest, so it is compared in the parts that no server fills in.
bool upstream_pod_matches(const model::Step& step, const StepOrder& order) {
  const auto& package = order.package;
  if (step.containers.empty()) return false;
  if (!package.agent_image_override.empty() && step.containers.back().image != package.agent_image_override)
    return false;
  if (model::is_interrupt(order.stage)) return true;
  const auto same_variable = [](JsonView left, JsonView right) {
    return left["name"].text() == right["name"].text() && left["value"].text() == right["value"].text();
  };
  const auto amounts = [](const model::PackageResources& each) {
    return std::array{parse_quantity(each.cpu_request), parse_quantity(each.cpu_limit),
                      parse_quantity(each.memory_request), parse_quantity(each.memory_limit)};
  };
  return step.label->image == package.image && step.label->container_sha == package.container_sha &&
         step.env.size() >= package.env.size() &&
         std::equal(package.env.begin(), package.env.end(), step.env.begin(), same_variable) &&
         (!package.sets_resources() || amounts(step.resources) == amounts(package.resources));
}

planner::PutConfigMap config_map(const planner::Cluster& cluster, const model::Skyhook& skyhook,
                                 std::string name, const StringMap& labels, StringMap annotations,
                                 const StringMap& data) {
  annotations[skyhook.api->owner_name()] = skyhook.name;
  auto manifest = owned_object("ConfigMap", name, cluster.settings, skyhook, labels, annotations);
  manifest["data"] = to_json(data);
  // One of this name that belongs to someone else is never replaced: creating it fails, and says so.
  if (const auto* old = cluster.config_map(name); old != nullptr && old->skyhook == skyhook.name) {
    object_at(manifest, {"metadata"})["resourceVersion"] = old->resource_version;
  }
  return {std::move(name), std::move(manifest)};
}

}  // namespace

json::array owner_references(const model::Skyhook& skyhook) {
  json::array owners;
  owners.push_back(json::object{{"apiVersion", skyhook.api->api_version()},
                                {"kind", skyhook.api->kind},
                                {"name", skyhook.name},
                                {"uid", skyhook.uid},
                                {"controller", true},
                                {"blockOwnerDeletion", true}});
  return owners;
}

planner::CreatePod render_run(const StepOrder& order) {
  const auto& [skyhook, package, api] = std::tie(order.skyhook, order.package, *order.skyhook.api);
  const auto stage = model::name_of(order.stage);
  StringMap labels{{api.owner_name(), skyhook.name}, {api.package(), package.name + "-" + package.version}};
  const model::StepLabel label{package.name, package.version, skyhook.name,
                               order.stage,  package.image,   package.container_sha};
  const StringMap annotations{{api.package(), label.text()},
                              {std::string(model::own::step_digest), step_digest(order)},
                              {std::string(model::own::inputs_digest), inputs_digest(order)}};
  auto spec = common_pod_spec(order);
  std::string name;
  if (model::is_interrupt(order.stage)) {
    name = model::safe_name(63, {skyhook.name, stage, model::name_of(order.interrupt.type), order.node});
    labels[api.interrupt()] = "True";
    add_interrupt_container(order, spec);
  } else {
    name = model::safe_name(63, {skyhook.name, package.name, package.version, stage, order.node});
    add_stage_containers(order, spec);
  }
  auto manifest = owned_object("Pod", name, order.settings, skyhook, labels, annotations);
  manifest["spec"] = std::move(spec);
  if (api.runs_jobs) return {std::move(name), job_around(std::move(manifest), order), model::Job::plural};
  return {std::move(name), std::move(manifest)};
}

planner::CreatePod render_pull_pod(const model::Settings& settings, const model::Skyhook& skyhook,
                                   const std::vector<const model::Package*>& packages,
                                   std::string_view node) {
  std::set<std::string> package_images;
  std::set<std::string> agent_images;
  for (const auto* package : packages) {
    package_images.insert(package->image_reference());
    agent_images.insert(agent_image(settings, *package));
  }
  json::array containers;
  for (const auto& image : package_images) {
    auto container = idle_container(containers.size(), image);
    container["command"] = to_json(std::vector<std::string>{"/bin/sh", "-c", ":"});
    container["imagePullPolicy"] = "Always";
    containers.push_back(std::move(container));
  }
  for (const auto& image : agent_images) {
    auto container = idle_container(containers.size(), image);
    container["args"].emplace_array().emplace_back("--version");
    container["imagePullPolicy"] = "Always";
    containers.push_back(std::move(container));
  }
  containers.push_back(idle_container(containers.size(), settings.pause_image));

  auto spec = bound_pod_spec(settings, skyhook, node);
  spec["restartPolicy"] = "Never";
  spec["automountServiceAccountToken"] = false;
  spec["containers"] = std::move(containers);
  // Other images make another name, so a corrected image is pulled at once.
  auto name =
      model::safe_name(63, {skyhook.name, "pull", node, model::short_digest(skyhook.uid + to_text(spec))});
  auto manifest =
      owned_object("Pod", name, settings, skyhook, {{std::string(model::own::pull), skyhook.name}}, {});
  manifest["spec"] = std::move(spec);
  return {std::move(name), std::move(manifest)};
}

bool runs_as_ordered(const model::Step& step, const StepOrder& order) {
  return step.digest.empty() ? upstream_pod_matches(step, order) : step.digest == step_digest(order);
}

bool has_same_inputs(const model::Step& step, const StepOrder& order) {
  return step.inputs_digest == inputs_digest(order);
}

std::string package_config_map_name(const model::Skyhook& skyhook, const model::Package& package) {
  return lower_case(fmt::format("{}-{}-{}", skyhook.name, package.name, package.version));
}

std::string node_config_map_name(const model::Skyhook& skyhook, std::string_view node) {
  return model::safe_name(253, {skyhook.name, node, "metadata"});
}

std::string render_packages_json(const model::Settings& settings, const model::SkyhookSpec& spec) {
  json::object all;
  for (const auto& [name, package] : spec.packages) {
    json::object one{{"name", name}, {"version", package.version}, {"image", package.image}};
    model::put(one, "agentImageOverride", json::string(package.agent_image_override));
    if (package.interrupt) one["interrupt"] = package.interrupt->to_json();
    for (const auto& [key, interrupt] : package.config_interrupts) {
      object_at(one, {"configInterrupts"})[key] = interrupt.to_json();
    }
    all[name] = std::move(one);
  }
  return to_text(
      json::object{{"agentVersion", split(settings.agent_image, ':').back()}, {"packages", std::move(all)}});
}

planner::PutConfigMap render_package_config_map(const planner::Cluster& cluster,
                                                const model::Skyhook& skyhook,
                                                const model::Package& package) {
  const auto& api = *skyhook.api;
  return config_map(
      cluster, skyhook, package_config_map_name(skyhook, package), {{api.owner_name(), skyhook.name}},
      {{api.package_name(), package.name}, {api.package_version(), package.version}}, package.config_map);
}

std::optional<planner::PutConfigMap> render_node_config_map(const planner::Cluster& cluster,
                                                            const model::Skyhook& skyhook,
                                                            const model::Node& node,
                                                            const std::string& packages_json) {
  auto name = node_config_map_name(skyhook, node.name);
  if (const auto* old = cluster.config_map(name);
      old != nullptr && skyhook.owns(old->owner) &&
      old->metadata_digest == model::node_metadata_digest(node.labels, node.annotations, packages_json)) {
    return std::nullopt;
  }
  return config_map(cluster, skyhook, std::move(name), {{skyhook.api->node_metadata(), skyhook.name}},
                    {{skyhook.api->node_name(), node.name}},
                    {{"labels.json", to_text(to_json(node.labels))},
                     {"annotations.json", to_text(to_json(node.annotations))},
                     {"packages.json", packages_json}});
}

}  // namespace refit::packages
