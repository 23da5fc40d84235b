#include "kinds/packages/api/package.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "base/quantity.hpp"
#include "model/pod.hpp"

namespace refit::packages {
namespace {

model::Interrupt interrupt_from_json(JsonView interrupt) {
  return {
      model::parse_enum<model::InterruptType>(interrupt["type"].text()).value_or(model::InterruptType::Noop),
      interrupt["services"].strings()};
}

}  // namespace

void merge_interrupt(std::optional<model::Interrupt>& merged, const std::optional<model::Interrupt>& other) {
  if (!other || (merged && other->type < merged->type)) return;
  if (!merged || merged->type < other->type) merged = model::Interrupt{other->type};
  if (other->type != model::InterruptType::Service) return;
  std::set<std::string> all(merged->services.begin(), merged->services.end());
  all.insert(other->services.begin(), other->services.end());
  merged->services.assign(all.begin(), all.end());
}

Package Package::from_json(std::string_view name, JsonView package) {
  const auto resources = package["resources"];
  Package result{.name = std::string(name),
                 .declared_name = package["name"].string(),
                 .version = package["version"].string(),
                 .image = std::string(model::without_tag(package["image"].text())),
                 .container_sha = package["containerSHA"].string(),
                 .agent_image_override = package["agentImageOverride"].string(),
                 .depends_on = package["dependsOn"].string_map(),
                 .config_map = package["configMap"].string_map(),
                 .env = package["env"].array(),
                 .resources = {resources["cpuRequest"].scalar(), resources["cpuLimit"].scalar(),
                               resources["memoryRequest"].scalar(), resources["memoryLimit"].scalar()},
                 .graceful_shutdown = package["gracefulShutdown"].string(),
                 .stage_timeout = package["stageTimeout"].string(),
                 .uninstall_enabled = package["uninstall"]["enabled"].boolean(),
                 .uninstall_apply = package["uninstall"]["apply"].boolean()};
  if (package["interrupt"]) result.interrupt = interrupt_from_json(package["interrupt"]);
  for (const auto& [pattern, interrupt] : package["configInterrupts"].members()) {
    result.config_interrupts.emplace(pattern, interrupt_from_json(interrupt));
  }
  return result;
}

std::string Package::image_reference() const {
  return container_sha.empty() ? image + ":" + version : image + "@" + container_sha;
}

bool Package::sets_resources() const {
  return !resources.cpu_request.empty() &&
         parse_quantity(resources.cpu_request).value_or(Quantity{}).nanos > 0;
}

std::optional<model::Interrupt> Package::interrupt_for_keys(const std::set<std::string>& keys) const {
  std::optional<model::Interrupt> merged;
  for (const auto& rule : config_interrupts) {
    if (std::ranges::any_of(keys, [&](const std::string& key) { return glob_matches(rule.first, key); })) {
      merge_interrupt(merged, rule.second);
    }
  }
  return merged;
}

bool glob_matches(const std::string& pattern, const std::string& key) {
  return fnmatch(pattern.c_str(), key.c_str(), 0) == 0;
}

}  // namespace refit::packages
