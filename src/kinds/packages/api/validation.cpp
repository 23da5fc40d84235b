#include "kinds/packages/api/validation.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "base/quantity.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace refit::packages {
namespace {

// "nodeState_" and the name must fit the 63 characters of an annotation key.
constexpr std::size_t max_skyhook_name = 53;
// Every pattern is tried on every key, on the operator's one thread.
constexpr std::size_t max_config_patterns = 256;
constexpr std::size_t max_config_pattern_bytes = 1024;

Result<> check_package_identity(const Package& package) {
  if (!package.declared_name.empty() && package.declared_name != package.name) {
    return invalid("name \"{}\" differs from the key. Do not explicitly set the name",
                   shorten(package.declared_name, 80));
  }
  if (!is_package_name(package.name)) {
    return invalid(
        "package name [{}] is not valid: use 2 to 43 lower-case letters, digits and hyphens, "
        "with a letter at each end",
        shorten(package.name, 80));
  }
  if (!Version::parse(package.version)) {
    return invalid("version string for {} is invalid: \"{}\" is not a semantic version such as 1.2.3",
                   package.name, shorten(package.version, 80));
  }
  if (package.version.contains('+'))
    return invalid("version has a \"+\", which no image tag or label can hold");
  if (!model::is_label_value(package.name + "-" + package.version)) {
    return invalid(
        "name and version must together make a label value: at most 62 characters, "
        "ending in a letter or digit");
  }
  if (package.image.empty()) return invalid("image is empty: name the repository");
  if (package.image.contains('@')) return invalid("image has a digest: move it to containerSHA");
  return {};
}

Result<> check_package_config(const Package& package) {
  static const RE2 key_pattern("[-._a-zA-Z0-9]{1,253}");
  if (package.name == "root-mount" && !package.config_map.empty()) {
    return invalid("a package with a configMap cannot be called root-mount, which names the host's volume");
  }
  for (const auto& [key, text] : package.config_map) {
    if (!RE2::FullMatch(key, key_pattern) || key == "." || key.starts_with("..")) {
      return invalid("configMap key \"{}\" is not a file name of letters, digits, \"-\", \"_\" and \".\"",
                     shorten(key, 80));
    }
  }
  return {};
}

Result<> check_config_interrupts(const Package& package) {
  std::size_t patterns = 0;
  for (const auto& rule : package.config_interrupts) {
    const auto& pattern = rule.first;
    if (package.config_map.contains(pattern)) continue;
    if (++patterns > max_config_patterns)
      return invalid("configInterrupts: has over {} patterns: use fewer and wider ones", max_config_patterns);
    if (pattern.size() > max_config_pattern_bytes || pattern.contains('\0')) {
      return invalid("configInterrupts: \"{}\" is not a pattern: use at most {} bytes, with no NUL",
                     shorten(pattern, 80), max_config_pattern_bytes);
    }
    if (!pattern.contains('*')) {
      return invalid("configInterrupts: config interrupt for key that doesn't exist: add \"{}\" to configMap",
                     pattern);
    }
    if (std::ranges::none_of(package.config_map,
                             [&](const auto& file) { return glob_matches(pattern, file.first); })) {
      return invalid("configInterrupts: \"{}\" does not match any configMap keys", pattern);
    }
  }
  return {};
}

Result<> check_package_resources(const model::PackageResources& resources) {
  const auto read = [](std::string_view field, const std::string& text) -> Result<Quantity> {
    return text.empty() ? Quantity{} : about(field, parse_quantity(text));
  };
  const auto cpu_request = TRY(read("cpuRequest", resources.cpu_request));
  const auto cpu_limit = TRY(read("cpuLimit", resources.cpu_limit));
  const auto memory_request = TRY(read("memoryRequest", resources.memory_request));
  const auto memory_limit = TRY(read("memoryLimit", resources.memory_limit));
  const std::array all{cpu_request, cpu_limit, memory_request, memory_limit};
  const auto unset = std::ranges::count(all, Quantity{});
  if (unset != 0 && unset != 4) {
    return invalid("all of cpuRequest, cpuLimit, memoryRequest, memoryLimit must be set, or none");
  }
  if (cpu_limit < cpu_request) return invalid("cpuLimit must be >= cpuRequest");
  if (memory_limit < memory_request) return invalid("memoryLimit must be >= memoryRequest");
  if (std::ranges::min(all) < Quantity{}) return invalid("all resource values must be positive");
  return {};
}

Result<> check_not_negative(std::string_view field, const std::string& duration) {
  if (duration.empty() || TRY(about(field, parse_duration(duration))) >= Duration::zero()) return {};
  return invalid("{} must be greater than or equal to 0", field);
}

Result<> check_image_as_written(JsonView package) {
  const auto image = package["image"].text();
  if (image.contains('@')) return invalid("image contains an inline digest: move it to containerSHA");
  if (model::without_tag(image) != image)
    return invalid("image contains an inline tag: remove it, as version is the tag");
  if (image.find_first_of(" \t\r\n") != std::string_view::npos)
    return invalid("image contains white space: remove it");
  if (const auto digest = package["containerSHA"].string();
      !digest.empty() && !RE2::FullMatch(digest, "sha256:[0-9a-f]{64}"))
    return invalid("containerSHA must be sha256: and 64 lower-case hexadecimal digits");
  return {};
}

Result<> check_package(const Package& package, const SkyhookSpec& spec) {
  TRY(check_package_identity(package));
  TRY(check_package_config(package));
  TRY(check_config_interrupts(package));
  TRY(about("resources", check_package_resources(package.resources)));
  TRY(check_not_negative("gracefulShutdown", package.graceful_shutdown));
  TRY(check_not_negative("stageTimeout", package.stage_timeout));
  if (package.uninstall_apply && !package.uninstall_enabled) {
    return invalid("uninstall.apply requires uninstall.enabled to be true");
  }
  for (const auto& [name, version] : package.depends_on) {
    if (version.empty()) return invalid("dependsOn: DependsOn version is empty for [{}]", shorten(name, 80));
    if (spec.find(name, version) == nullptr) {
      return invalid("dependsOn: graph is not valid, missing: {} at version {}. Name a package of this spec",
                     shorten(name, 80), shorten(version, 80));
    }
  }
  return {};
}

// Peels off packages whose dependencies are all peeled. What remains is in a cycle, or behind one.
Result<> check_no_cycle(const SkyhookSpec& spec) {
  std::map<std::string_view, std::size_t> unmet;
  std::multimap<std::string_view, std::string_view> dependents;
  std::vector<std::string_view> free;
  for (const auto& [name, package] : spec.packages) {
    unmet[name] = package.depends_on.size();
    if (package.depends_on.empty()) free.push_back(name);
    for (const auto& dependency : package.depends_on) dependents.emplace(dependency.first, name);
  }
  while (!free.empty()) {
    const auto [first, last] = dependents.equal_range(free.back());
    unmet.erase(free.back());
    free.pop_back();
    for (auto edge = first; edge != last; ++edge) {
      if (--unmet[edge->second] == 0) free.push_back(edge->second);
    }
  }
  if (unmet.empty()) return {};
  std::vector<std::string_view> stuck;
  stuck.reserve(unmet.size());
  for (const auto& each : unmet) stuck.push_back(each.first);
  return invalid("spec.packages: graph is not valid: dependsOn forms a cycle, so {} could never start",
                 shorten(join(stuck, ", "), 1000));
}

Result<> check_group_name(std::string_view name) {
  if (model::is_label_value(name)) return {};
  return invalid(
      "metadata.annotations: {} is \"{}\": name one group, in at most 63 letters, digits, "
      "\"-\", \"_\" and \".\", with a letter or digit at each end",
      model::own::interrupt_group, shorten(name, 80));
}

bool lowers_version(const Package& old, const Skyhook& after) {
  const auto kept = after.spec.packages.find(old.name);
  return kept != after.spec.packages.end() && version_less(kept->second.version, old.version);
}

}  // namespace

Result<> check_skyhook(const Skyhook& skyhook) {
  const auto& spec = skyhook.spec;
  const auto& budget = spec.interruption_budget;
  if (skyhook.name.size() > max_skyhook_name) {
    return invalid(
        "metadata.name has {} characters: use at most {}, as it becomes part of node annotation keys",
        skyhook.name.size(), max_skyhook_name);
  }
  TRY(check_group_name(skyhook.interrupt_group));
  if (budget.percent && budget.count) {
    return invalid("spec.interruptionBudget: both percent and count can not be set at the same time");
  }
  if (!spec.deployment_policy.empty() && (budget.percent || budget.count)) {
    return invalid("spec: deploymentPolicy and interruptionBudget are mutually exclusive: remove one");
  }
  if (spec.cordon_after_runtime_required && !spec.runtime_required)
    return invalid("spec.runtimeRequiredCordonAfter requires runtimeRequired to be true");
  for (const auto& [name, package] : spec.packages) {
    TRY(about("spec.packages." + shorten(name, 80), check_package(package, spec)));
  }
  return check_no_cycle(spec);
}

Result<> check_group_change(JsonView old_object, JsonView new_object) {
  const auto group_of = [](JsonView object) {
    return object["metadata"]["annotations"][model::own::interrupt_group].text();
  };
  return group_of(old_object) == group_of(new_object) ? Result<>() : check_group_name(group_of(new_object));
}

Result<> check_nodewright_images(JsonView spec) {
  for (const auto& [name, package] : spec["packages"].members())
    TRY(about("spec.packages." + shorten(name, 80), check_image_as_written(package)));
  return {};
}

Result<> check_still_editable(JsonView old_object, JsonView new_object) {
  if (!old_object["metadata"]["annotations"][model::own::superseded]) return {};
  const auto before = Skyhook::from_json(old_object);
  const auto after = Skyhook::from_json(new_object);
  if (!before.superseded() || (keeps_spec(old_object, new_object) && before.paused() == after.paused() &&
                               before.disabled() == after.disabled()))
    return {};
  return invalid(
      "Skyhook {0} is read-only, as NodeWright {0} has taken its place: edit that, and delete this",
      before.name);
}

Result<> check_policy_exists(const Skyhook& skyhook, bool exists) {
  if (exists || skyhook.spec.deployment_policy.empty()) return {};
  return invalid("spec.deploymentPolicy: deploymentPolicy \"{}\" not found: create it first",
                 skyhook.spec.deployment_policy);
}

bool keeps_spec(JsonView old_object, JsonView new_object) {
  return normal_skyhook_spec(old_object) == normal_skyhook_spec(new_object);
}

std::vector<const Package*> packages_that_must_be_gone(const Skyhook& before, const Skyhook& after) {
  std::vector<const Package*> packages;
  for (const auto& [name, old] : before.spec.packages) {
    if (old.uninstall_enabled &&
        (!after.spec.packages.contains(name) || (old.uninstall_apply && lowers_version(old, after)))) {
      packages.push_back(&old);
    }
  }
  return packages;
}

Result<std::vector<std::string>> check_skyhook_update(const Skyhook& before, const Skyhook& after,
                                                      const std::function<bool(const Package&)>& is_gone) {
  for (const auto* old : packages_that_must_be_gone(before, after)) {
    if (is_gone(*old)) continue;
    if (after.spec.packages.contains(old->name)) {
      return invalid(
          "spec.packages.{}.version: uninstall has not yet completed: lower the version when it has",
          old->name);
    }
    return invalid(
        "spec.packages.{} has uninstall.enabled=true and is still installed: set "
        "uninstall.apply=true and wait for completion before removing from spec",
        old->name);
  }
  std::vector<std::string> warnings;
  for (const auto& [name, old] : before.spec.packages) {
    if (old.uninstall_enabled && !old.uninstall_apply && lowers_version(old, after)) {
      return invalid(
          "spec.packages.{}.version: downgrade not allowed while {} is installed: "
          "set uninstall.apply=true first",
          name, old.version);
    }
    const auto* kept = after.spec.find(name, old.version);
    if (kept != nullptr && old.uninstall_apply && !kept->uninstall_apply) {
      warnings.push_back(
          fmt::format("package \"{}\": uninstall cancelled, so it will be installed again", name));
    }
  }
  return warnings;
}

Result<> check_policy_deletion(std::string_view policy, std::vector<std::string> users) {
  if (users.empty()) return {};
  std::ranges::sort(users);
  return invalid(
      "DeploymentPolicy \"{}\" is still referenced by {} Skyhook(s): [{}]. Change or delete them first",
      policy, users.size(), shorten(join(users, " "), 1000));
}

bool is_package_name(const std::string& name) {
  static const RE2 pattern("[a-z][-a-z0-9]{0,41}[a-z]");
  return RE2::FullMatch(name, pattern);
}

}  // namespace refit::packages
