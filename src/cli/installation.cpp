#include "cli/installation.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/package.hpp"

namespace refit::cli {
namespace {

// Upstream's two names: its usual namespaces, in the order to try, and the mark of its Deployment.
constexpr std::array<std::string_view, 2> upstream_names{"nodewright", "skyhook"};

std::vector<std::string_view> images_of(JsonView deployment) {
  std::vector<std::string_view> images;
  for (const JsonView container : deployment["spec"]["template"]["spec"]["containers"].array()) {
    images.push_back(container["image"].text());
  }
  return images;
}

bool is_upstream_operator(JsonView deployment) {
  const JsonView labels = deployment["metadata"]["labels"];
  const std::string marks = lower_case(to_text(labels.value()) + join(images_of(deployment), " "));
  return labels["control-plane"].text() == "controller-manager" &&
         std::ranges::any_of(upstream_names, [&](std::string_view name) { return marks.contains(name); });
}

std::string version_of(JsonView deployment) {
  std::string version = deployment["metadata"]["labels"]["app.kubernetes.io/version"].string();
  for (std::string_view image : images_of(deployment)) {
    image = image.substr(0, image.find('@'));
    const std::string_view tag = image.substr(model::without_tag(image).size());
    if (version.empty() && !tag.empty() && tag != ":latest") version = tag.substr(1);
  }
  return version;
}

Result<Installation> operator_in(Cluster& cluster, std::string_view ns) {
  const auto deployments =
      TRY(about("listing Deployments", cluster.list({kube::deployments, std::string(ns)})));
  if (auto found = operator_among(deployments)) return std::move(*found);
  return fail(ErrorKind::NotFound, "no operator Deployment in {}",
              ns.empty() ? "any namespace" : fmt::format(R"(namespace "{}")", ns));
}

// A flag takes precedence over its variable. One that is taken from a ConfigMap or a Secret is not seen.
std::optional<std::string> setting_in(JsonView deployment, std::string_view variable) {
  std::string flag = "--" + lower_case(variable) + "=";
  std::ranges::replace(flag, '_', '-');
  std::optional<std::string> value;
  for (const JsonView container : deployment["spec"]["template"]["spec"]["containers"].array()) {
    for (const JsonView each : container["env"].array()) {
      if (each["name"].text() == variable && each["value"]) value = each["value"].string();
    }
    for (const JsonView word : container["args"].array()) {
      if (word.text().starts_with(flag)) value = word.text().substr(flag.size());
    }
  }
  return value;
}

}  // namespace

bool has_operator_labels(JsonView object) {
  const JsonView labels = object["metadata"]["labels"];
  return labels["app.kubernetes.io/part-of"].text() == "refit" &&
         labels["app.kubernetes.io/component"].text() == "operator";
}

std::optional<Installation> operator_among(const std::vector<json::value>& deployments) {
  for (const auto is_operator : {has_operator_labels, is_upstream_operator}) {
    const auto found = std::ranges::find_if(deployments, is_operator);
    if (found == deployments.end()) continue;
    return Installation{JsonView(*found)["metadata"]["namespace"].string(), version_of(*found), *found};
  }
  return std::nullopt;
}

Result<Installation> find_operator(Context& context) {
  Cluster* cluster = TRY(context.cluster());
  const std::string given = context.given().value("namespace");
  if (!given.empty()) return operator_in(*cluster, given);
  for (const std::string_view ns : upstream_names) {
    auto found = operator_in(*cluster, ns);
    if (found || found.error().kind == ErrorKind::Unavailable) return found;
  }
  return operator_in(*cluster, "");
}

model::Settings operator_settings(const Context& context, const std::optional<Installation>& found) {
  model::Settings settings;
  settings.ns = found ? found->ns : context.given().value("namespace", settings.ns);
  if (!found) return settings;
  const auto read = [&](std::string_view variable) { return setting_in(found->deployment, variable); };
  for (const auto& [variable, target] : {std::pair("NAMESPACE", &settings.ns),
                                         {"AGENT_IMAGE", &settings.agent_image},
                                         {"PAUSE_IMAGE", &settings.pause_image},
                                         {"IMAGE_PULL_SECRET", &settings.image_pull_secret},
                                         {"COPY_DIR_ROOT", &settings.copy_dir_root},
                                         {"AGENT_LOG_ROOT", &settings.agent_log_root}}) {
    *target = read(variable).value_or(*target);
  }
  const auto is_on = [&](std::string_view variable) {
    const std::string value = lower_case(read(variable).value_or(""));
    return value == "true" || value == "t" || value == "1";
  };
  settings.reapply_on_reboot = is_on("REAPPLY_ON_REBOOT");
  settings.standby_volumes = is_on("ENABLE_STANDBY_VOLUMES");
  if (const auto taint = model::Taint::parse(read("RUNTIME_REQUIRED_TAINT").value_or(""))) {
    settings.runtime_required_taint = *taint;
  }
  return settings;
}

Result<model::Settings> live_operator_settings(Context& context) {
  const auto found = find_operator(context);
  if (!found) {
    if (found.error().kind == ErrorKind::Denied) {
      context.warn("assuming the operator's default settings: " + found.error().message);
    } else if (found.error().kind != ErrorKind::NotFound) {
      return std::unexpected(found.error());
    }
    return operator_settings(context, std::nullopt);
  }
  const JsonView deployment(found->deployment);
  if (deployment["status"]["readyReplicas"].integer() == 0) {
    context.warn(fmt::format("the operator's Deployment {}/{} has no ready pod, so nothing moves", found->ns,
                             deployment["metadata"]["name"].text()));
  }
  return operator_settings(context, *found);
}

}  // namespace refit::cli
