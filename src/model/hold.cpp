#include "model/hold.hpp"

#include "base/memo.hpp"
#include "model/meta.hpp"
#include "model/names.hpp"
#include "model/sparse.hpp"

namespace refit::model {
namespace {

constexpr int hold_version = 1;

Holder holder_from_json(JsonView value) {
  return {.id = {value["kind"].string(), value["name"].string(), value["uid"].string()},
          .mode = parse_enum<HoldMode>(value["mode"].text()).value_or(HoldMode::Drain),
          .since = time_of(value["since"]),
          .evicting_since = parse_time(value["evictingSince"].text()),
          .disturbed = value["disturbed"].boolean(),
          .boot_id = value["bootId"].string(),
          .done = value["done"].boolean()};
}

HoldPhase phase_from_json(JsonView value) {
  const auto finished = parse_time(value["finished"].text());
  if (value["reserved"].boolean()) return Reserved{};
  if (const auto retry_at = parse_time(value["retryAt"].text()))
    return value["yielded"].boolean() ? HoldPhase(Yielded{*retry_at}) : GivenUp{*retry_at};
  if (const auto released = parse_time(value["released"].text()))
    return Soaking{finished.value_or(*released), *released};
  return finished ? HoldPhase(Releasing{*finished}) : Holding{};
}

json::object holder_to_json(const Holder& holder) {
  json::object value{{"kind", holder.id.kind},
                     {"name", holder.id.name},
                     {"uid", holder.id.uid},
                     {"mode", name_of(holder.mode)}};
  put_time(value, "since", holder.since);
  put_time(value, "evictingSince", holder.evicting_since);
  put(value, "disturbed", holder.disturbed);
  put(value, "bootId", json::string(holder.boot_id));
  put(value, "done", holder.done);
  return value;
}

Result<std::optional<Hold>> parse_hold(std::string_view text) {
  const auto document = parse_json(text).value_or(nullptr);
  const JsonView value(document);
  if (value["version"].integer() != hold_version) {
    return invalid("annotation {} is not a version {} hold record: restore it, or remove it and the cordon",
                   own::hold, hold_version);
  }
  Hold hold{.since = time_of(value["since"]),
            .phase = phase_from_json(value),
            .reserved_since = parse_time(value["reservedSince"].text()),
            .yields = value["yields"].integer(),
            .domains = value["domains"].string_map(),
            .foreign_cordon = value["foreignCordon"].boolean(),
            .was_ready = !value["wasNotReady"].boolean(),
            .uncounted = value["uncounted"].boolean(),
            .disturbed = value["disturbed"].boolean(),
            .evicting = value["evicting"].boolean(),
            .undo = value["undo"].string_map(),
            .labels = value["labels"].string_map(),
            .labels_before = value["labelsBefore"].string_map(),
            .volumes = value["volumes"].strings(),
            .unmounting_since = parse_time(value["unmountingSince"].text()),
            .boot_id = value["bootId"].string(),
            .last_boot_id = value["lastBootId"].string(),
            .last_boot = parse_time(value["lastBoot"].text()),
            .prior_marks = value["priorMarks"].strings(),
            .prior_ailments = value["priorAilments"].strings(),
            .daemon_sets = value["daemonSets"].strings(),
            .containers = value["containers"].string_map(),
            .soak_until = parse_time(value["soakUntil"].text()),
            .taint_may_return = value["taintMayReturn"].boolean()};
  if (const auto reason = parse_enum<WaitReason>(value["waitingReason"].text()))
    hold.waiting = {*reason, value["waitingFor"].string()};
  for (const auto holder : value["holders"].items()) hold.holders.push_back(holder_from_json(holder));
  for (const auto& [uid, ready] : value["workloads"].members()) hold.workloads.emplace(uid, ready.integer());
  if (const auto standbys = value["standbys"])
    hold.standbys = {time_of(standbys["since"]), standbys["claims"].strings()};
  return hold;
}

}  // namespace

Result<std::optional<Hold>> Hold::of(const StringMap& annotations) {
  static Memo parsed(parse_hold);
  const auto found = annotations.find(own::hold);
  return found == annotations.end() ? std::nullopt : parsed(found->second);
}

std::optional<Instant> Hold::finished() const {
  if (const auto* soaking = in<Soaking>()) return soaking->finished;
  return in<Releasing>() != nullptr ? std::optional(in<Releasing>()->finished) : std::nullopt;
}

std::optional<Instant> Hold::retry_at() const {
  if (const auto* yielded = in<Yielded>()) return yielded->retry_at;
  return in<GivenUp>() != nullptr ? std::optional(in<GivenUp>()->retry_at) : std::nullopt;
}

std::string Hold::text() const {
  json::object value{{"version", hold_version}};
  auto& list = value["holders"].emplace_array();
  for (const auto& holder : holders) list.push_back(holder_to_json(holder));
  put_time(value, "since", since);
  put(value, "reserved", reserves());
  put_time(value, "reservedSince", reserved_since);
  put(value, "yielded", in<Yielded>() != nullptr);
  put(value, "yields", yields);
  put(value, "domains", to_json(domains));
  put(value, "foreignCordon", foreign_cordon);
  put(value, "wasNotReady", !was_ready);
  put(value, "uncounted", uncounted);
  put(value, "disturbed", disturbed);
  put(value, "evicting", evicting);
  put(value, "undo", to_json(undo));
  put(value, "labels", to_json(labels));
  put(value, "labelsBefore", to_json(labels_before));
  put(value, "volumes", to_json(volumes));
  put_time(value, "unmountingSince", unmounting_since);
  if (standbys)
    value["standbys"] = {{"since", format_time(standbys->since)}, {"claims", to_json(standbys->claims)}};
  put(value, "bootId", json::string(boot_id));
  put(value, "lastBootId", json::string(last_boot_id));
  put_time(value, "lastBoot", last_boot);
  put(value, "priorMarks", to_json(prior_marks));
  put(value, "priorAilments", to_json(prior_ailments));
  put(value, "daemonSets", to_json(daemon_sets));
  put(value, "containers", to_json(containers));
  for (const auto& [uid, ready] : workloads) object_at(value, {"workloads"})[uid] = ready;
  put_time(value, "finished", finished());
  if (const auto* soaking = in<Soaking>()) put_time(value, "released", soaking->released);
  put_time(value, "soakUntil", soak_until);
  put(value, "taintMayReturn", taint_may_return);
  put_time(value, "retryAt", retry_at());
  if (waiting) {
    value["waitingReason"] = name_of(waiting->reason);
    put(value, "waitingFor", json::string(waiting->cause));
  }
  return to_text(value);
}

}  // namespace refit::model
