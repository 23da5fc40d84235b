#include "kinds/packages/manifests.hpp"

#include "base/quantity.hpp"
#include "base/text.hpp"
#include "model/sparse.hpp"

namespace refit::packages {
namespace {

using steps::Container;
using steps::StepSpec;

json::object variable(std::string_view name, std::string_view value) {
  return {{"name", name}, {"value", value}};
}

std::string copy_dir(const StageOrder& order) {
  return fmt::format("{}/{}/{}-{}-{}", order.settings.copy_dir_root, order.skyhook.name, order.package.name,
                     order.package.version, order.skyhook.generation_id());
}

const std::string& agent_image(const model::Settings& settings, const Package& package) {
  return package.agent_image_override.empty() ? settings.agent_image : package.agent_image_override;
}

Container agent_container(const StageOrder& order, const std::string& name, const std::string& mode) {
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

  return {.name = name,
          .image = agent_image(order.settings, order.package),
          .access = steps::Access::Host,
          .args = {mode, std::string(steps::host_mount), copy_dir(order)},
          .env = std::move(variables)};
}

// Each of `files` is mounted by itself, which leaves the rest of the folder as the image has it.
void mount_config_map(StepSpec& spec, const std::string& volume, const std::string& map,
                      std::string_view path, const StringMap& files = {}) {
  spec.volumes.push_back(json::object{{"name", volume}, {"configMap", json::object{{"name", map}}}});
  for (auto& container : spec.init_containers) {
    if (files.empty()) container.mounts.push_back(json::object{{"name", volume}, {"mountPath", path}});
    for (const auto& [file, digest] : files)
      container.mounts.push_back(json::object{{"name", volume},
                                              {"mountPath", fmt::format("{}/{}", path, file)},
                                              {"subPath", file},
                                              {"readOnly", true}});
  }
}

void add_stage_containers(const StageOrder& order, StepSpec& spec) {
  const auto& package = order.package;
  const std::string stage(model::name_of(order.stage));
  Container copy{
      .name = package.name + "-init",
      .image = package.image_reference(),
      .access = steps::Access::Host,
      .command = {"/bin/sh"},
      .args = {"-c", "mkdir -p /root/${SKYHOOK_DIR} && cp -r /skyhook-package/* /root/${SKYHOOK_DIR}"}};
  copy.env.push_back(variable("SKYHOOK_DIR", copy_dir(order)));
  spec.init_containers = {std::move(copy), agent_container(order, package.name + "-" + stage, stage),
                          agent_container(order, package.name + "-" + stage + "check", stage + "-check")};
  for (auto& container : spec.init_containers) {
    container.always_pulls = true;
    if (package.sets_resources()) container.resources = package.resources;
  }
  mount_config_map(spec, model::safe_name(63, {"metadata", order.node}),
                   node_config_map_name(order.skyhook, order.node), "/skyhook-package/node-metadata");
  if (order.config != nullptr && !order.config->empty()) {
    mount_config_map(spec, package.name, package_config_map_name(order.skyhook, package),
                     "/skyhook-package/configmaps",
                     order.skyhook.api->runs_jobs ? *order.config : StringMap());
  }
  if (const auto grace = parse_duration(package.graceful_shutdown))
    spec.grace_seconds = std::chrono::floor<std::chrono::seconds>(*grace).count();
}

StepSpec step_on(const model::Settings& settings, const Skyhook& skyhook, std::string_view node) {
  StepSpec spec{.node = std::string(node), .owners = owner_references(skyhook)};
  auto runtime_required = settings.runtime_required_taint.to_json();
  runtime_required["operator"] = "Equal";
  spec.tolerations.push_back(json::object{{"key", model::unschedulable_taint}, {"operator", "Exists"}});
  spec.tolerations.push_back(std::move(runtime_required));
  for (const auto& toleration : skyhook.spec.additional_tolerations) spec.tolerations.push_back(toleration);
  return spec;
}

void make_job(const StageOrder& order, StepSpec& spec) {
  constexpr std::size_t longest_label = 63;
  const auto& [skyhook, api] = std::tie(order.skyhook, *order.skyhook.api);
  spec.labels[api.stage()] = model::name_of(order.stage);
  spec.labels[api.generation()] = std::to_string(skyhook.generation);
  spec.labels[api.node()] =
      spec.node.size() > longest_label ? model::safe_name(longest_label, {spec.node}) : spec.node;
  spec.annotations[api.resource_id()] = fmt::format("{}-{}", skyhook.name, skyhook.generation_id());
  auto& last = spec.containers.front();  // It must end, which the pause container does not.
  last.name = model::Job::last_container;
  last.image = order.package.image_reference();
  last.command = {"/bin/sh", "-c", ":"};
  for (const auto key : {model::not_ready_taint, model::unreachable_taint})
    spec.tolerations.push_back(json::object{{"key", key}, {"operator", "Exists"}, {"effect", "NoExecute"}});
  // An interrupt is restarted in place, which is how a reboot's pod learns that it is over.
  spec.job = {model::is_interrupt(order.stage),
              parse_duration(order.package.stage_timeout).value_or(order.settings.jobs.stage_timeout)};
}

std::string step_digest(const StageOrder& order) {
  const auto& package = order.package;
  json::object asked{{"agent", package.agent_image_override}};
  if (!model::is_interrupt(order.stage)) {
    asked["image"] = package.image_reference();
    asked["env"] = package.env;
    if (package.sets_resources()) asked["resources"] = package.resources.to_json();
  }
  return model::short_digest(to_text(asked));
}

std::string inputs_digest(const StageOrder& order) {
  json::object inputs{{"agent", agent_image(order.settings, order.package)},
                      {"pullSecret", order.settings.image_pull_secret}};
  if (model::is_interrupt(order.stage)) inputs["interrupt"] = order.interrupt.to_json();
  if (!order.package.stage_timeout.empty()) inputs["timeout"] = order.package.stage_timeout;
  if (order.config != nullptr) inputs["config"] = to_json(*order.config);
  return model::short_digest(to_text(inputs));
}

// A pod that upstream made has no digest, so it is compared in the parts that no server fills in.
bool upstream_pod_matches(const model::PackagePod& pod, const StageOrder& order) {
  const auto& package = order.package;
  if (pod.containers.empty()) return false;
  if (!package.agent_image_override.empty() && pod.containers.back().image != package.agent_image_override)
    return false;
  if (model::is_interrupt(order.stage)) return true;
  const auto same_variable = [](JsonView left, JsonView right) {
    return left["name"].text() == right["name"].text() && left["value"].text() == right["value"].text();
  };
  const auto amounts = [](const model::PackageResources& each) {
    return std::array{parse_quantity(each.cpu_request), parse_quantity(each.cpu_limit),
                      parse_quantity(each.memory_request), parse_quantity(each.memory_limit)};
  };
  return pod.label->image == package.image && pod.label->container_sha == package.container_sha &&
         pod.env.size() >= package.env.size() &&
         std::equal(package.env.begin(), package.env.end(), pod.env.begin(), same_variable) &&
         (!package.sets_resources() || amounts(pod.resources) == amounts(package.resources));
}

planner::PutObject config_map(const planner::Cluster& cluster, const Skyhook& skyhook,
                              const std::string& name, const StringMap& labels, StringMap annotations,
                              const StringMap& data) {
  annotations[skyhook.api->owner_name()] = skyhook.name;
  json::object manifest{{"apiVersion", "v1"}, {"kind", "ConfigMap"}, {"data", to_json(data)}};
  manifest["metadata"] = {{"name", name},
                          {"namespace", cluster.settings.ns},
                          {"labels", to_json(labels)},
                          {"annotations", to_json(annotations)},
                          {"ownerReferences", owner_references(skyhook)}};
  // One of this name that belongs to someone else is never replaced: creating it fails, and says so.
  if (const auto* old = cluster.config_map(name); old != nullptr && old->skyhook == skyhook.name) {
    object_at(manifest, {"metadata"})["resourceVersion"] = old->resource_version;
  }
  return {"configmaps", std::move(manifest)};
}

}  // namespace

json::array owner_references(const Skyhook& skyhook) {
  json::array owners;
  owners.push_back(json::object{{"apiVersion", skyhook.api->api_version()},
                                {"kind", skyhook.api->kind},
                                {"name", skyhook.name},
                                {"uid", skyhook.uid},
                                {"controller", true},
                                {"blockOwnerDeletion", true}});
  return owners;
}

StepSpec stage_step(const StageOrder& order) {
  const auto& [skyhook, package, api] = std::tie(order.skyhook, order.package, *order.skyhook.api);
  const auto stage = model::name_of(order.stage);
  const model::StageLabel label{package.name, package.version, skyhook.name,
                                order.stage,  package.image,   package.container_sha};
  auto spec = step_on(order.settings, skyhook, order.node);
  spec.labels = {{api.owner_name(), skyhook.name}, {api.package(), package.name + "-" + package.version}};
  spec.annotations = {{api.package(), label.text()},
                      {std::string(model::own::step_digest), step_digest(order)},
                      {std::string(model::own::inputs_digest), inputs_digest(order)}};
  spec.containers = {{.name = "pause",
                      .image = order.settings.pause_image,
                      .resources = {{"100m", "100m", "20Mi", "20Mi"}}}};
  spec.retries = spec.has_token = true;
  if (model::is_interrupt(order.stage)) {
    spec.name = model::safe_name(63, {skyhook.name, stage, model::name_of(order.interrupt.type), order.node});
    spec.labels[api.interrupt()] = "True";
    auto& container = spec.init_containers.emplace_back(agent_container(order, "interrupt", "interrupt"));
    container.args.push_back(model::interrupt_payload(order.interrupt));
    container.resources = {"500m", "500m", "64Mi", "64Mi"};
  } else {
    spec.name = model::safe_name(63, {skyhook.name, package.name, package.version, stage, order.node});
    add_stage_containers(order, spec);
  }
  if (api.runs_jobs) make_job(order, spec);
  return spec;
}

StepSpec pull_step(const model::Settings& settings, const Skyhook& skyhook,
                   const std::vector<const Package*>& packages, std::string_view node) {
  std::set<std::string> package_images;
  std::set<std::string> agent_images;
  for (const auto* package : packages) {
    package_images.insert(package->image_reference());
    agent_images.insert(agent_image(settings, *package));
  }
  auto spec = step_on(settings, skyhook, node);
  const auto add = [&](Container container) {
    container.name = fmt::format("pull-{}", spec.containers.size());
    container.access = steps::Access::Confined;
    container.resources = {"0", "100m", "0", "64Mi"};  // It asks for nothing, so that it fits on a full node.
    spec.containers.push_back(std::move(container));
  };
  for (const auto& image : package_images)
    add({.image = image, .always_pulls = true, .command = {"/bin/sh", "-c", ":"}});
  for (const auto& image : agent_images) add({.image = image, .always_pulls = true, .args = {"--version"}});
  add({.image = settings.pause_image});
  spec.labels[std::string(model::own::pull)] = skyhook.name;
  // Other images make another name, so a corrected image is pulled at once.
  spec.name = model::safe_name(
      63, {skyhook.name, "pull", node, model::short_digest(to_text(steps::render_pod(settings, spec)))});
  return spec;
}

bool runs_as_ordered(const model::PackagePod& pod, const StageOrder& order) {
  return pod.digest.empty() ? upstream_pod_matches(pod, order) : pod.digest == step_digest(order);
}

bool has_same_inputs(const model::PackagePod& pod, const StageOrder& order) {
  return pod.inputs_digest == inputs_digest(order);
}

std::string package_config_map_name(const Skyhook& skyhook, const Package& package) {
  return lower_case(fmt::format("{}-{}-{}", skyhook.name, package.name, package.version));
}

std::string node_config_map_name(const Skyhook& skyhook, std::string_view node) {
  return model::safe_name(253, {skyhook.name, node, "metadata"});
}

std::string render_packages_json(const model::Settings& settings, const SkyhookSpec& spec) {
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

planner::PutObject render_package_config_map(const planner::Cluster& cluster, const Skyhook& skyhook,
                                             const Package& package) {
  const auto& api = *skyhook.api;
  return config_map(
      cluster, skyhook, package_config_map_name(skyhook, package), {{api.owner_name(), skyhook.name}},
      {{api.package_name(), package.name}, {api.package_version(), package.version}}, package.config_map);
}

std::optional<planner::PutObject> render_node_config_map(const planner::Cluster& cluster,
                                                         const Skyhook& skyhook, const model::Node& node,
                                                         const std::string& packages_json) {
  const auto name = node_config_map_name(skyhook, node.name);
  if (const auto* old = cluster.config_map(name);
      old != nullptr && skyhook.owns(old->owner) &&
      old->metadata_digest == model::node_metadata_digest(node.labels, node.annotations, packages_json)) {
    return std::nullopt;
  }
  return config_map(cluster, skyhook, name, {{skyhook.api->node_metadata(), skyhook.name}},
                    {{skyhook.api->node_name(), node.name}},
                    {{"labels.json", to_text(to_json(node.labels))},
                     {"annotations.json", to_text(to_json(node.annotations))},
                     {"packages.json", packages_json}});
}

}  // namespace refit::packages
