#include "work/package_hosts.hpp"

namespace refit::simulation {
namespace {

constexpr std::string_view completions = "nodes called complete, and compared with their hosts";

bool is_called_complete(const Object& node, std::string_view skyhook) {
  return annotation_of(node, fmt::format("status_{}", skyhook)) == "complete";
}

bool is_ordered(const PackageStep& step, const Object& pod, const Object& node) {
  if (const std::string visit = pod.label("refit.dev/visit"); !visit.empty())
    return node.annotation("refit.dev/packages_" + step.skyhook).contains(visit);
  const json::value entries = entries_on(node, step.skyhook);
  const JsonView entry = JsonView(entries)[fmt::format("{}|{}", step.package, step.version)];
  return entry["stage"].text() == step.stage && entry["state"].text() != "complete";
}

}  // namespace

std::string annotation_of(const Object& object, std::string_view key) {
  const std::string value = object.annotation(fmt::format("{}/{}", package_groups[0], key));
  return value.empty() ? object.annotation(fmt::format("{}/{}", package_groups[1], key)) : value;
}

json::value entries_on(const Object& node, std::string_view skyhook) {
  return parse_json(annotation_of(node, fmt::format("nodeState_{}", skyhook))).value_or(nullptr);
}

std::vector<PackageStep> PackageStep::all_of(const Object& pod) {
  std::vector<PackageStep> steps;
  const auto add = [&](std::string_view text, std::string_view container) {
    const json::value parsed = parse_json(text).value_or(nullptr);
    const JsonView label(parsed);
    if (label)
      steps.push_back({label["skyhook"].string(), label["name"].string(), label["version"].string(),
                       container.ends_with("-validate") ? "" : label["stage"].string(),
                       std::string(container)});
  };
  add(annotation_of(pod, "package"), "");
  const json::value parts = parse_json(pod.annotation("refit.dev/visit")).value_or(nullptr);
  for (const auto& [container, part] : JsonView(parts).members()) add(part["label"].text(), container);
  return steps;
}

PackageStep PackageStep::of(const sim::Launch& launch) {
  for (auto& step : all_of(launch.pod)) {
    if (step.container.empty() || step.container == launch.name()) return std::move(step);
  }
  return {};
}

PackageHosts::PackageHosts(Scene& scene) : scene_(scene) {
  scene.witness(completions, 0);
  scene.world.observe([this](const sim::Change& change) {
    if (change.kind->is(kube::nodes) && change.before && change.after) on_node(change);
  });
}

void PackageHosts::note(const sim::Launch& launch, const sim::Fate& fate) {
  const auto step = PackageStep::of(launch);
  if (step.stage.empty()) return;
  const Object node = scene_.world.node(launch.node());
  auto& installs = machines_[{std::string(node.uid()), step.skyhook}];
  const std::string work = fmt::format("{}-{}", step.package, step.stage);
  if (!launch.name().starts_with(work) || step.stage.contains("interrupt")) return;
  Install& install = installs[step.package];
  const std::string version = step.stage == "uninstall" ? "" : step.version;
  const bool is_check = launch.name() != work;
  if (!is_check && step.stage != "config" && install.version != version)
    install = {.version = version, .checked = false, .meddled_with = !is_ordered(step, launch.pod, node)};
  // In a visit, one container does the work and checks it.
  const bool passes = (is_check || !step.container.empty()) && fate.duration && fate.exit_code == 0 &&
                      install.version == version;
  if (step.stage == "config") {
    install.configured |= passes;
    if (is_ordered(step, launch.pod, node)) install.configured_in = launch.boot_id;
  } else {
    install.checked |= passes;
  }
}

// `wanted` is empty for an uninstall.
std::string PackageHosts::Install::fault(std::string_view wanted, std::string_view boot_to_end) const {
  if (meddled_with) return "";
  if (version != wanted) return version.empty() ? "is not there" : "is at " + version;
  if (!checked) return "has not passed its check";
  if (wanted.empty()) return "";
  if (!configured) return "is not configured";
  return !boot_to_end.empty() && configured_in == boot_to_end ? "has not had its reboot" : "";
}

std::string PackageHosts::mismatch(const Object& skyhook, const Object& node) const {
  if (!selects(skyhook["spec"]["nodeSelectors"], node)) return "";
  const auto machine = machines_.find({std::string(node.uid()), std::string(skyhook.name())});
  for (const auto& [name, package] : skyhook["spec"]["packages"].members()) {
    const JsonView uninstall = package["uninstall"];
    if (skyhook.terminating() && !uninstall["enabled"].boolean()) continue;
    const bool goes = skyhook.terminating() || uninstall["apply"].boolean();
    const bool touched = machine != machines_.end() && machine->second.contains(name);
    const auto fault = (touched ? machine->second.find(name)->second : Install{})
                           .fault(goes ? "" : package["version"].text(),
                                  name == "boot" ? node["status"]["nodeInfo"]["bootID"].text() : "");
    if (!fault.empty()) return fmt::format("{} of {} {} on {}", name, skyhook.name(), fault, node.key());
  }
  return "";
}

void PackageHosts::on_node(const sim::Change& change) {
  const Object& node = change.after;
  if (by_operator(change)) {
    for (const auto& [key, value] : node.metadata()["annotations"].members()) {
      constexpr std::string_view mark = "/status_";
      const auto at = key.find(mark);
      if (at == std::string_view::npos || value.text() != "complete") continue;
      const std::string skyhook(key.substr(at + mark.size()));
      if (!is_called_complete(change.before, skyhook)) check_complete(skyhook, node);
    }
    return;
  }
  for (auto& [key, installs] : machines_) {
    if (key.first != node.uid() || entries_on(change.before, key.second) == entries_on(node, key.second))
      continue;
    for (auto& item : installs) item.second.meddled_with = true;
  }
}

void PackageHosts::check_complete(const std::string& skyhook, const Object& node) {
  scene_.witness(completions);
  std::string found;
  const auto matches = [&](const Object& spec) {
    found = mismatch(spec, node);
    return found.empty();
  };
  const bool is_heirs =
      !node.annotation(fmt::format("{}/status_{}", sim::nodewrights.group, skyhook)).empty();
  if (!ever(scene_.believable(is_heirs ? sim::nodewrights : sim::skyhooks, skyhook), matches))
    scene_.violate(5, "a node was called complete, and its host is not", found);
}

}  // namespace refit::simulation
