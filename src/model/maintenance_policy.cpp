#include "model/maintenance_policy.hpp"

#include <re2/re2.h>

#include "base/text.hpp"
#include "model/names.hpp"
#include "model/node.hpp"

namespace refit::model {
namespace {

Result<StringMap> checked_hold_labels(JsonView given) {
  auto labels = given.string_map();
  for (const auto& [key, value] : labels) {
    if (!is_label_key(key) || !is_label_value(value) || is_operator_key(key)) {
      return invalid(R"(spec.hold.labels: "{}" is not a label that a hold may set; write one like {})",
                     shorten(fmt::format("{}={}", key, value), 80), "example.com/held: \"true\"");
    }
  }
  return labels;
}

Result<> read_health(JsonView spec, MaintenancePolicy& policy) {
  for (const JsonView check : spec["healthChecks"].array()) {
    const auto field = fmt::format("spec.healthChecks[{}]", policy.health_checks.size());
    policy.health_checks.push_back(TRY(about(field, HealthCheck::from_json(check))));
  }
  for (const JsonView condition : spec["release"]["conditions"].array()) {
    const auto [type, status] = std::pair(condition["type"].text(), condition["status"].text());
    if (!is_of_monitor(type))
      return invalid("spec.release.conditions: {} is the kubelet's or Refit's own; leave it out",
                     shorten(type, 80));
    if (status != "True" && status != "False")
      return invalid(R"(spec.release.conditions: the status of {} must be "True" or "False")",
                     shorten(type, 80));
    policy.release_conditions.emplace(type, status);
  }
  policy.release_commands =
      TRY(host::plain_commands("spec.release.commands", spec["release"]["commands"], false));
  return {};
}

Result<> read_notices(JsonView spec, MaintenancePolicy& policy) {
  for (const JsonView item : spec["notices"].array()) {
    const auto field = fmt::format("spec.notices[{}]", policy.notices.size());
    auto& receiver =
        policy.notices.emplace_back(item["secretName"].string(), item["format"].text() == "Slack");
    if (receiver.secret.empty()) return invalid("{}.secretName: name the Secret that has the address", field);
    for (const auto& name : item["events"].strings()) {
      const auto event = parse_enum<NoticeEvent>(name);
      if (!event)
        return invalid("{}.events: each must be one of {}", field, join(spellings<NoticeEvent>, ", "));
      receiver.events.push_back(*event);
    }
    if (receiver.events.empty())
      std::ranges::copy(all_of_enum<NoticeEvent>(), std::back_inserter(receiver.events));
  }
  return {};
}

Result<> read_policy_spec(JsonView spec, MaintenancePolicy& policy) {
  // First, so that a policy with another fault stops only its own nodes.
  policy.node_selector = TRY(about("spec.nodeSelector", Selector::from_json(spec["nodeSelector"])));
  policy.paused = spec["paused"].boolean();
  const auto drain = spec["drain"];
  const auto release = spec["release"];
  policy.topology_key = spec["topology"]["key"].string();
  policy.max_domains = spec["topology"]["maxDomains"].integer(1);
  policy.domains_together = spec["topology"]["together"].boolean();
  policy.pull_images_first = spec["pullImagesFirst"].boolean(true);
  policy.wait_for_daemon_sets = release["waitForDaemonSets"].strings();
  policy.wait_for_workloads = release["waitForWorkloads"].boolean();
  policy.wait_for_pods = TRY(about("spec.drain.waitForPods", Selector::from_json(drain["waitForPods"])));

  if (spec["maxUnavailable"])
    policy.max_unavailable = TRY(Budget::parse("spec.maxUnavailable", spec["maxUnavailable"].scalar()));
  policy.force = drain["force"].optional_boolean();
  policy.hold_labels = TRY(checked_hold_labels(spec["hold"]["labels"]));
  policy.schedule = TRY(Schedule::from_json(spec));
  policy.soak = TRY(duration_in("spec.release.soak", release["soak"]));
  if (const auto timeout = TRY(duration_in("spec.drain.timeout", drain["timeout"])); timeout > 0s) {
    policy.drain_timeout = timeout;
  }
  const auto on_timeout =
      drain["onTimeout"] ? parse_enum<OnTimeout>(drain["onTimeout"].text()) : OnTimeout::Wait;
  if (!on_timeout) return invalid("spec.drain.onTimeout must be one of {}", join(spellings<OnTimeout>, ", "));
  policy.on_timeout = *on_timeout;
  if (policy.on_timeout == OnTimeout::Evict && !policy.drain_timeout)
    return invalid("spec.drain.onTimeout Evict needs a spec.drain.timeout above 0, such as 6h");
  if (drain["reserve"]) policy.reserve = TRY(Budget::parse("spec.drain.reserve", drain["reserve"].scalar()));
  policy.prefer_finished = drain["preferFinished"].boolean();
  policy.job_labels = drain["jobLabels"].strings();
  const auto fit_check = drain["fitCheck"] ? parse_enum<FitCheck>(drain["fitCheck"].text()) : FitCheck::Warn;
  if (!fit_check) return invalid("spec.drain.fitCheck must be one of {}", join(spellings<FitCheck>, ", "));
  policy.fit_check = *fit_check;
  TRY(read_notices(spec, policy));
  return read_health(spec, policy);
}

}  // namespace

Budget Budget::from_json(JsonView budget) {
  return {budget["percent"].optional_integer(), budget["count"].optional_integer()};
}

Result<Budget> Budget::parse(std::string_view field, const std::string& text) {
  static const RE2 pattern("([0-9]{1,9})(%?)");
  std::int64_t number = 0;
  std::string percent;
  if (!RE2::FullMatch(text, pattern, &number, &percent) || (!percent.empty() && number > 100)) {
    return invalid("{}: \"{}\" is not a count such as 2 or a percentage such as 10%", field,
                   shorten(text, 40));
  }
  return percent.empty() || number == 0 ? Budget{.count = number} : Budget{.percent = number};
}

std::int64_t Budget::ceiling(std::int64_t nodes) const {
  if (count) return *count;
  return nodes == 0 ? 0 : std::max<std::int64_t>(1, nodes * percent.value_or(100) / 100);
}

MaintenancePolicy MaintenancePolicy::from_json(JsonView object) {
  MaintenancePolicy policy{Meta::from_json(object)};
  policy.status = object["status"].object();
  if (const auto read = read_policy_spec(object["spec"], policy); !read)
    policy.problem = read.error().message;
  return policy;
}

}  // namespace refit::model
