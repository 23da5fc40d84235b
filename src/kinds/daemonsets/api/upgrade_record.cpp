#include "kinds/daemonsets/api/upgrade_record.hpp"

#include "model/meta.hpp"
#include "model/names.hpp"
#include "model/sparse.hpp"

namespace refit::daemonsets {
namespace {

constexpr int upgrade_record_version = 1;

UpgradeRecord::Uids uids_in(JsonView list) {
  const auto uids = list.strings();
  return {uids.begin(), uids.end()};
}

}  // namespace

Result<std::optional<UpgradeRecord>> UpgradeRecord::of(const StringMap& annotations,
                                                       std::string_view rollout) {
  const auto found = annotations.find(model::own::upgrade(rollout));
  if (found == annotations.end()) return std::nullopt;
  const auto document = parse_json(found->second).value_or(nullptr);
  const JsonView value(document);
  const auto state = model::parse_enum<UpgradeState>(value["state"].text());
  if (value["version"].integer() != upgrade_record_version || !state || *state >= UpgradeState::Done) {
    return invalid("annotation {} is not a version {} upgrade record", found->first, upgrade_record_version);
  }
  UpgradeRecord record{.rollout_uid = value["rolloutUID"].string(),
                       .state = *state,
                       .since = model::time_of(value["since"]),
                       .forced = value["forced"].boolean(),
                       .jobs_overruled = value["jobsOverruled"].boolean(),
                       .drains = value["drains"].boolean(),
                       .disturbed = value["disturbed"].boolean(),
                       .stopping_since = parse_time(value["stoppingSince"].text()),
                       .targets = value["targets"].string_map(),
                       .old_pods = uids_in(value["oldPods"]),
                       .old_validators = uids_in(value["oldValidators"]),
                       .paused = value["paused"].string_map(),
                       .failure = value["failure"].string(),
                       .failure_message = value["failureMessage"].string(),
                       .failed_templates = value["failedTemplates"].string()};
  for (const auto& [component, began] : value["waits"].members())
    record.waits.emplace(component, model::time_of(began));
  return record;
}

std::string UpgradeRecord::text() const {
  json::object value{
      {"version", upgrade_record_version}, {"rolloutUID", rollout_uid}, {"state", model::name_of(state)}};
  model::put_time(value, "since", since);
  model::put(value, "forced", forced);
  model::put(value, "jobsOverruled", jobs_overruled);
  model::put(value, "drains", drains);
  model::put(value, "disturbed", disturbed);
  model::put_time(value, "stoppingSince", stopping_since);
  model::put(value, "targets", to_json(targets));
  model::put(value, "oldPods", json::array(old_pods.begin(), old_pods.end()));
  model::put(value, "oldValidators", json::array(old_validators.begin(), old_validators.end()));
  model::put(value, "paused", to_json(paused));
  for (const auto& [component, began] : waits) object_at(value, {"waits"})[component] = format_time(began);
  model::put(value, "failure", json::string(failure));
  model::put(value, "failureMessage", json::string(failure_message));
  model::put(value, "failedTemplates", json::string(failed_templates));
  return to_text(value);
}

}  // namespace refit::daemonsets
