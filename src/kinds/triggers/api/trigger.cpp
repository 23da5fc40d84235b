#include "kinds/triggers/api/trigger.hpp"

#include "base/text.hpp"

namespace refit::triggers {
namespace {

using host::Sign;

constexpr std::size_t longest_name = 63;  // It ends an annotation's key.
constexpr Duration least_uptime = 1h;
// With less, a cause that keeps coming back would get its attempts again and again.
constexpr Duration shortest_memory = 1h;

std::string status_on(const model::Node& node, const std::string& type) {
  static constexpr auto readiness = model::spelled("True", "False", "Unknown");
  if (type == "Ready") return std::string(readiness.at(std::to_underlying(node.readiness)));
  if (!model::is_of_monitor(type)) return std::ranges::count(node.ailments, type) > 0 ? "True" : "False";
  const auto found = std::ranges::find(node.readings, type, &model::Reading::type);
  return found == node.readings.end() ? "" : found->status;
}

Result<ConditionCause> condition_cause_from(JsonView value) {
  ConditionCause cause{value["type"].string(), value["status"].string(),
                       TRY(model::duration_in("spec.when.condition.for", value["for"]))};
  if (cause.type.empty() ||
      (!model::is_of_monitor(cause.type) && cause.type != "Ready" && !cause.type.ends_with("Pressure")))
    return invalid(
        "spec.when.condition.type: name a condition that the kubelet or a monitor keeps, and not Refit");
  if (cause.status != "True" && cause.status != "False" && cause.status != "Unknown")
    return invalid(R"(spec.when.condition.status: must be "True", "False" or "Unknown", in quotes)");
  return cause;
}

Result<> read_cause(JsonView when, Trigger& trigger) {
  const auto given = std::ranges::count_if(std::array{"condition", "hostFile", "hostCommand", "uptime"},
                                           [&](const char* key) { return static_cast<bool>(when[key]); });
  if (given != 1)
    return invalid("spec.when: give exactly one of condition, hostFile, hostCommand and uptime");
  if (when["condition"]) {
    trigger.condition = TRY(condition_cause_from(when["condition"]));
    trigger.stop_above = model::Budget{.percent = 20};
    return {};
  }
  const auto probe = host::Probe::from_json(when);
  if (!probe) return invalid("spec.when.{}", probe.error().message);
  if (when["uptime"] && probe->uptime < least_uptime) return invalid("spec.when.uptime: must be at least 1h");
  trigger.when = when.object();
  if (host::ProbeRequest{trigger.when, Sign::Unknown}.encode().size() > host::max_request_bytes)
    return invalid("spec.when: is too long to pass to a program; put it in a script on the host");
  return {};
}

Result<> read_trigger_spec(JsonView spec, Trigger& trigger) {
  if (trigger.name.size() > longest_name)
    return invalid("metadata.name: must be at most {} characters", longest_name);
  trigger.node_selector = TRY(about("spec.nodeSelector", model::Selector::from_json(spec["nodeSelector"])));
  TRY(read_cause(spec["when"], trigger));
  for (const JsonView attempt : spec["attempts"].array()) {
    const auto field = fmt::format("spec.attempts[{}]", trigger.attempts.size());
    const auto disruption = attempt["disruption"] ? attempt["disruption"].text() : "Drain";
    if (disruption != "Drain" && disruption != "Cordon")
      return invalid("{}.disruption: must be Drain or Cordon", field);
    trigger.attempts.push_back({TRY(host::plain_commands(field + ".commands", attempt["commands"], true)),
                                *model::parse_enum<model::HoldMode>(disruption)});
    if (trigger.attempts.back().commands.empty()) return invalid("{}.commands: give at least one", field);
  }
  if (trigger.attempts.empty()) return invalid("spec.attempts: give at least one");
  trigger.settle = TRY(model::duration_in("spec.settle", spec["settle"], 5min));
  trigger.forget_after = TRY(model::duration_in("spec.forgetAfter", spec["forgetAfter"], 24h));
  if (trigger.forget_after < shortest_memory) return invalid("spec.forgetAfter: must be at least 1h");
  if (spec["stopAbove"])
    trigger.stop_above = TRY(model::Budget::parse("spec.stopAbove", spec["stopAbove"].scalar()));
  trigger.max_parallel = spec["maxParallel"].optional_integer();
  if (trigger.max_parallel.value_or(1) < 1) return invalid("spec.maxParallel: must be at least 1");
  return {};
}

}  // namespace

Sign ConditionCause::sign_on(const model::Node& node) const {
  const auto found = status_on(node, type);
  return found == status ? Sign::Present : found == "Unknown" ? Sign::Unknown : Sign::Absent;
}

std::string ConditionCause::spell_on(const model::Node& node) const {
  const auto found = std::ranges::find(node.readings, type, &model::Reading::type);
  return found == node.readings.end() ? "" : format_time(found->changed);
}

Trigger Trigger::from_json(JsonView object) {
  Trigger trigger{model::Meta::from_json(object)};
  trigger.paused = object["spec"]["paused"].boolean();
  if (const auto read = read_trigger_spec(object["spec"], trigger); !read)
    trigger.problem = read.error().message;
  trigger.finalizers = object["metadata"]["finalizers"].strings();
  trigger.status = object["status"].object();
  return trigger;
}

}  // namespace refit::triggers
