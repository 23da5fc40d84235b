#include "kinds/standbys/standby_volume.hpp"

#include "model/choice.hpp"
#include "model/names.hpp"

namespace refit::standbys {
namespace {

Result<> read_standby_spec(JsonView spec, StandbyVolume& object) {
  if (!spec["claimSelector"])
    return invalid("claimSelector: is required; {{}} selects every claim in the namespace");
  object.claims = TRY(about("claimSelector", model::Selector::from_json(spec["claimSelector"])));
  object.always = TRY(model::choice_in(spec, "when", StandbyTime::BeforeDrain)) == StandbyTime::Always;
  object.steers = TRY(model::choice_in(spec, "steering", Steering::Prefer)) == Steering::Prefer;
  return {};
}

}  // namespace

StandbyVolume StandbyVolume::from_json(JsonView object) {
  const auto spec = object["spec"];
  StandbyVolume found{model::Meta::from_json(object)};
  found.replicas = std::clamp<std::int64_t>(spec["replicas"].integer(1), 0, 16);
  // A tenant writes this, and must not be able to hold maintenance up for long.
  found.prepare_timeout = 1s * std::clamp<std::int64_t>(spec["prepareTimeoutSeconds"].integer(120), 0, 600);
  found.idle = 1s * std::clamp<std::int64_t>(spec["idleSeconds"].integer(300), 0, INT32_MAX);
  if (const auto read = read_standby_spec(spec, found); !read) found.problem = "spec." + read.error().message;
  found.status = object["status"].object();
  return found;
}

const StandbyVolume* owner_among(const std::vector<const StandbyVolume*>& all,
                                 const StringMap& claim_labels) {
  const StandbyVolume* oldest = nullptr;
  for (const auto* each : all) {
    if (each->deleting || !each->problem.empty() || !each->claims.matches(claim_labels)) continue;
    if (oldest == nullptr || std::tie(each->created, each->name) < std::tie(oldest->created, oldest->name))
      oldest = each;
  }
  return oldest;
}

json::object steering_term(std::string_view volume) {
  json::object term{{"weight", 100}};
  object_at(term, {"preference"})["matchExpressions"].emplace_array().push_back(
      json::object{{"key", model::own::steering_label(volume)}, {"operator", "Exists"}});
  return term;
}

}  // namespace refit::standbys
