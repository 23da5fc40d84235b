#include "cli/installation.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/pod.hpp"
#include "model/setting_table.hpp"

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
  for (const std::string_view image : images_of(deployment)) {
    if (const auto tag = model::tag_of(image); version.empty() && tag != "latest") version = tag;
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
std::optional<std::string> setting_in(JsonView deployment, const setting::Setting& wanted) {
  const std::string flag = wanted.flag() + "=";
  std::optional<std::string> value;
  for (const JsonView container : deployment["spec"]["template"]["spec"]["containers"].array()) {
    for (const JsonView each : container["env"].array()) {
      if (each["name"].text() == wanted.variable && each["value"]) value = each["value"].string();
    }
    for (const JsonView word : container["args"].array()) {
      if (word.text().starts_with(flag)) value = word.text().substr(flag.size());
    }
  }
  return value;
}

}  // namespace

bool has_operator_labels(JsonView object) {
  return object["metadata"]["labels"]["app.kubernetes.io/part-of"].text() == "refit";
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
  if (std::string ns = found ? found->ns : context.given().value("namespace"); !ns.empty())
    settings.ns = std::move(ns);
  if (!found) return settings;
  for (const auto& each : model::setting_table(settings)) {
    // An operator with a wrong value does not start, and the caller warns of that.
    if (const auto value = setting_in(found->deployment, each)) std::ignore = each.read(*value);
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
