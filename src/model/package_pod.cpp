#include "model/package_pod.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/memo.hpp"
#include "model/names.hpp"
#include "model/sparse.hpp"

namespace refit::model {
namespace {

std::optional<Exit> exit_from_json(JsonView state) {
  const auto ended = state["terminated"];
  if (!ended) return std::nullopt;
  return Exit{ended["exitCode"].integer(), ended["reason"].string(), ended["message"].string()};
}

void read_agent_container(JsonView agent, PackagePod& pod) {
  static const auto reboot = interrupt_payload({InterruptType::Reboot});
  const auto& args = agent["args"].array();
  pod.reboots =
      pod.part ? pod.part->interrupt == reboot : !args.empty() && JsonView(args.back()).text() == reboot;
  for (const JsonView variable : agent["env"].array()) {
    const auto name = variable["name"].text();
    if (name == agent_env::resource_id) pod.resource_id = variable["value"].string();
    if (name == agent_env::ordered_at_boot && agent["name"].text() == "interrupt")
      pod.ordered_at_boot = variable["value"].string();
    if (pod.digest.empty() && std::ranges::count(agent_env::all, name) == 0)
      pod.env.push_back(variable.value());
  }
  if (!pod.digest.empty()) return;
  const auto requests = agent["resources"]["requests"];
  const auto limits = agent["resources"]["limits"];
  pod.resources = {requests["cpu"].scalar(), limits["cpu"].scalar(), requests["memory"].scalar(),
                   limits["memory"].scalar()};
}

// By container: each part with only its label and digests.
using Descriptions = std::map<std::string, PackagePod, std::less<>>;

Descriptions parse_descriptions(std::string_view text) {
  const json::value document = parse_json(text).value_or(nullptr);
  Descriptions all;
  for (const auto& [name, about] : JsonView(document).members()) {
    all.emplace(name, PackagePod{.label = StageLabel::parse(about["label"].text()),
                                 .digest = about["digest"].string(),
                                 .inputs_digest = about["inputs"].string()});
  }
  return all;
}

// Each part has the containers that copy its packages, and then its own.
void read_parts(const Descriptions& described, JsonView containers, JsonView statuses, PackagePod& pod) {
  const auto copies = [](const StepContainer& each) { return each.name.ends_with("-init"); };
  // A webhook may have injected containers of its own.
  for (const JsonView container : containers.array()) {
    auto each = StepContainer::from_json(container, statuses);
    if (copies(each) || described.contains(each.name)) pod.containers.push_back(std::move(each));
  }
  for (const JsonView container : containers.array()) {
    const auto about = described.find(container["name"].text());
    auto order = about != described.end() && about->second.label ? visit::Part::of(container) : std::nullopt;
    if (!order) continue;
    PackagePod part = about->second;
    part.skyhook = pod.skyhook;
    part.api = pod.api;
    part.failure = pod.failure;
    part.part = std::move(order);
    std::ranges::copy_if(pod.containers, std::back_inserter(part.containers), [&](const StepContainer& each) {
      return copies(each) && std::ranges::count(part.part->after, each.name) > 0;
    });
    part.containers.push_back(*std::ranges::find(pod.containers, about->first, &StepContainer::name));
    read_agent_container(container, part);
    pod.reboots = pod.reboots || part.reboots;
    pod.parts.push_back(std::move(part));
  }
}

std::optional<PackagePod> pull_from_json(JsonView object) {
  const auto owner = object["metadata"]["labels"][own::pull];
  if (!owner) return std::nullopt;
  PackagePod pod{.skyhook = owner.string(), .only_pulls = true};
  for (const JsonView container : object["spec"]["containers"].array()) {
    if (!container["name"].text().starts_with("pull-")) continue;
    pod.containers.push_back(StepContainer::from_json(container, object["status"]["containerStatuses"]));
  }
  return pod;
}

}  // namespace

json::object Interrupt::to_json() const {
  json::object value{{"type", name_of(type)}};
  put(value, "services", refit::to_json(services));
  return value;
}

json::object PackageResources::to_json() const {
  json::object value{{"requests", json::object{{"cpu", cpu_request}, {"memory", memory_request}}}};
  if (!cpu_limit.empty()) value["limits"] = {{"cpu", cpu_limit}, {"memory", memory_limit}};
  return value;
}

StepContainer StepContainer::from_json(JsonView spec, JsonView statuses) {
  StepContainer container{spec["name"].string(), spec["image"].string(),
                          spec["resources"]["limits"]["memory"].scalar()};
  for (const JsonView status : statuses.array()) {
    if (status["name"].text() != container.name) continue;
    container.running = static_cast<bool>(status["state"]["running"]);
    container.exit = exit_from_json(status["state"]);
    container.last_exit = exit_from_json(status["lastState"]);
    container.waiting_reason = status["state"]["waiting"]["reason"].string();
    container.waiting_message = status["state"]["waiting"]["message"].string();
    container.restarts = status["restartCount"].integer();
  }
  return container;
}

std::string failure_of_pod(JsonView status) {
  if (status["phase"].text() != "Failed") return {};
  const auto reason = status["reason"] ? status["reason"].string() : "Failed";
  return status["message"] ? reason + ": " + status["message"].string() : reason;
}

std::optional<StageLabel> StageLabel::parse(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const auto document = parse_json(text).value_or(nullptr);
  const JsonView value(document);
  const auto named = parse_enum<Stage>(value["stage"].text());
  if (!named) return std::nullopt;
  return StageLabel{
      value["name"].string(),  value["version"].string(),      value["skyhook"].string(), *named,
      value["image"].string(), value["containerSHA"].string(), value["invalid"].boolean()};
}

std::string StageLabel::text() const {
  json::object value{{"name", package},
                     {"version", version},
                     {"skyhook", skyhook},
                     {"stage", name_of(stage)},
                     {"image", image}};
  put(value, "containerSHA", json::string(container_sha));
  put(value, "invalid", invalid);
  return to_text(value);
}

std::optional<PackagePod> PackagePod::from_json(JsonView object) {
  auto pod = of(object["metadata"], object["spec"], object["status"]);
  return pod ? pod : pull_from_json(object);
}

std::optional<PackagePod> PackagePod::of(JsonView metadata, JsonView spec, JsonView status) {
  static const auto newer_key = nodewright_api.owner_name();
  static const auto older_key = skyhook_api.owner_name();
  const auto newer = metadata["labels"][newer_key];
  const auto owner = newer ? newer : metadata["labels"][older_key];
  if (!owner) return std::nullopt;
  const auto& api = newer ? nodewright_api : skyhook_api;
  const auto annotations = metadata["annotations"];
  PackagePod pod{.skyhook = owner.string(),
                 .api = &api,
                 .label = StageLabel::parse(annotations[api.package()].text()),
                 .digest = annotations[own::step_digest].string(),
                 .inputs_digest = annotations[own::inputs_digest].string()};
  for (const JsonView container : spec["initContainers"].array()) {
    // A webhook may have injected containers of its own, before or after the agent's.
    const auto name = container["name"].text();
    if (!pod.label || !(name == "interrupt" || name.starts_with(pod.label->package + "-"))) continue;
    pod.containers.push_back(StepContainer::from_json(container, status["initContainerStatuses"]));
    if (name == "interrupt" || name.ends_with("check")) read_agent_container(container, pod);
  }
  pod.failure = failure_of_pod(status);
  if (const auto described = annotations[own::visit]) {
    static Memo parsed(parse_descriptions);
    read_parts(parsed(described.text()), spec["containers"], status["containerStatuses"], pod);
    pod.closed = static_cast<bool>(annotations[own::visit_closed]);
    pod.mounts_node_config_map = std::ranges::any_of(spec["volumes"].array(), [](JsonView volume) {
      return volume["configMap"] && volume["name"].text().starts_with(metadata_volume);
    });
  }
  return pod;
}

json::object PackagePod::describe_part(const StageLabel& label, std::string_view digest,
                                       std::string_view inputs_digest) {
  return {{"label", label.text()}, {"digest", digest}, {"inputs", inputs_digest}};
}

bool PackagePod::succeeded() const {
  if (part) return containers.back().exit && containers.back().exit->message == visit::done;
  // Every container, since after a reboot the last one's status can be left over from the run before.
  return !containers.empty() && std::ranges::all_of(containers, [](const StepContainer& each) {
    return each.exit && each.exit->code == 0;
  });
}

std::string interrupt_payload(const Interrupt& interrupt) {
  static constexpr auto agent_spellings =
      spelled("no_op", "service_restart", "restart_all_services", "node_restart");
  auto payload = interrupt.to_json();
  payload["type"] = agent_spellings.at(static_cast<std::size_t>(interrupt.type));
  return base64_encode(to_text(payload));
}

}  // namespace refit::model
