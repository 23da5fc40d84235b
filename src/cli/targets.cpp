#include "cli/targets.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace refit::cli {
namespace {

// Upstream's two names: its usual namespaces, in the order to try, and the mark of its Deployment.
constexpr std::array<std::string_view, 2> upstream_names{"nodewright", "skyhook"};

Result<> keep_matching(std::vector<model::Node>& nodes, const std::vector<std::string>& patterns) {
  std::set<std::string> chosen;
  for (const std::string& pattern : patterns) {
    if (std::ranges::binary_search(nodes, pattern, {}, &model::Node::name)) {
      chosen.insert(pattern);
      continue;
    }
    const RE2 expression(pattern, RE2::Quiet);
    if (!expression.ok()) {
      return invalid(
          R"(invalid node pattern "{}": {}; give a node's name or a regular expression such as "gpu-.*")",
          pattern, expression.error());
    }
    for (const model::Node& node : nodes) {
      if (RE2::FullMatch(node.name, expression)) chosen.insert(node.name);
    }
  }
  std::erase_if(nodes, [&](const model::Node& node) { return !chosen.contains(node.name); });
  return {};
}

std::vector<std::string_view> images_of(JsonView deployment) {
  std::vector<std::string_view> images;
  for (const JsonView container : deployment["spec"]["template"]["spec"]["containers"].array()) {
    images.push_back(container["image"].text());
  }
  return images;
}

bool is_own_operator(JsonView deployment) {
  const JsonView labels = deployment["metadata"]["labels"];
  return labels["app.kubernetes.io/part-of"].text() == "refit" &&
         labels["app.kubernetes.io/component"].text() == "operator";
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
  for (const auto is_operator : {is_own_operator, is_upstream_operator}) {
    for (const JsonView deployment : deployments) {
      if (is_operator(deployment))
        return Installation{deployment["metadata"]["namespace"].string(), version_of(deployment)};
    }
  }
  return fail(ErrorKind::NotFound, "no operator Deployment in {}",
              ns.empty() ? "any namespace" : fmt::format(R"(namespace "{}")", ns));
}

}  // namespace

kube::Resource resource_of(const model::Api& api) { return {api.group, api.version, api.plural}; }

Result<model::Skyhook> read_skyhook(Context& context, std::string_view name) {
  Cluster* cluster = TRY(context.cluster());
  const auto object = cluster->call(kube::get(resource_of(model::skyhook_api).path("", name)));
  if (!object && object.error().kind == ErrorKind::NotFound) {
    return fail(ErrorKind::NotFound, R"(Skyhook "{}" not found)", name);
  }
  if (!object) return fail(object.error().kind, R"(reading Skyhook "{}": {})", name, object.error().message);
  return model::Skyhook::from_json(*object);
}

Result<const model::Package*> package_in(const model::Skyhook& skyhook, std::string_view name) {
  const auto found = skyhook.spec.packages.find(name);
  if (found == skyhook.spec.packages.end()) {
    return fail(ErrorKind::NotFound, R"(package "{}" not found in skyhook "{}")", name, skyhook.name);
  }
  return &found->second;
}

Result<std::vector<model::Node>> read_nodes(Context& context, const std::vector<std::string>& patterns,
                                            std::string label_selector) {
  Cluster* cluster = TRY(context.cluster());
  const auto objects =
      TRY(about("listing nodes", cluster->list({kube::nodes, "", std::move(label_selector)})));
  std::vector<model::Node> nodes;
  nodes.reserve(objects.size());
  for (const JsonView object : objects) nodes.push_back(model::Node::from_json(object));
  std::ranges::sort(nodes, {}, &model::Node::name);
  if (!patterns.empty()) TRY(keep_matching(nodes, patterns));
  return nodes;
}

Result<model::Stage> parse_stage(std::string_view text, std::span<const model::Stage> allowed) {
  std::vector<std::string_view> names;
  for (const model::Stage stage : allowed) {
    if (model::name_of(stage) == text) return stage;
    names.push_back(model::name_of(stage));
  }
  return invalid(R"(invalid stage "{}": must be one of {})", text, join(names, ", "));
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

}  // namespace refit::cli
