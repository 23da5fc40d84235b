#include "kinds/packages/api/package_record.hpp"

#include <algorithm>

#include "base/memo.hpp"
#include "base/version.hpp"
#include "model/meta.hpp"
#include "model/names.hpp"
#include "model/sparse.hpp"

namespace refit::packages {
namespace {

constexpr int package_record_version = 1;

PackageFacts facts_from_json(JsonView value) {
  const auto keys = value["changedKeys"].strings();
  return {.config = value["config"] ? std::optional(value["config"].string_map()) : std::nullopt,
          .changed_keys = {keys.begin(), keys.end()},
          .owes_own_interrupt = value["owesOwnInterrupt"].boolean(),
          .owes_post_interrupt = value["owesPostInterrupt"].boolean(),
          .interrupt_id = value["interruptId"].string(),
          .interrupting = value["interrupting"].boolean(),
          .ordered_at_boot = value["orderedAtBoot"].string(),
          .share = value["share"].string(),
          .shared_services = value["sharedServices"].strings(),
          .stuck_since = parse_time(value["stuckSince"].text()),
          .displaced = value["displaced"].boolean()};
}

json::object facts_to_json(const PackageFacts& facts) {
  json::object value;
  if (facts.config) value["config"] = to_json(*facts.config);
  model::put(value, "changedKeys", json::array(facts.changed_keys.begin(), facts.changed_keys.end()));
  model::put(value, "owesOwnInterrupt", facts.owes_own_interrupt);
  model::put(value, "owesPostInterrupt", facts.owes_post_interrupt);
  model::put(value, "interruptId", json::string(facts.interrupt_id));
  model::put(value, "interrupting", facts.interrupting);
  model::put(value, "orderedAtBoot", json::string(facts.ordered_at_boot));
  model::put(value, "share", json::string(facts.share));
  model::put(value, "sharedServices", to_json(facts.shared_services));
  model::put_time(value, "stuckSince", facts.stuck_since);
  model::put(value, "displaced", facts.displaced);
  return value;
}

VisitRecord visit_from_json(JsonView value) {
  VisitRecord visit{.id = value["id"].string(),
                    .digest = value["digest"].string(),
                    .generation = value["generation"].string(),
                    .held = value["held"].boolean(),
                    .closed = parse_time(value["closed"].text()),
                    .spoilt = value["spoilt"].boolean()};
  for (const JsonView part : value["open"].array()) {
    if (const auto stage = model::parse_enum<model::Stage>(part["stage"].text()))
      visit.open.push_back({part["name"].string(), part["package"].string(), part["version"].string(), *stage,
                            part["begun"].boolean()});
  }
  return visit;
}

json::object visit_to_json(const VisitRecord& visit) {
  json::object value{{"id", visit.id}, {"digest", visit.digest}, {"generation", visit.generation}};
  for (const auto& [name, package, version, stage, begun] : visit.open) {
    json::object part{
        {"name", name}, {"package", package}, {"version", version}, {"stage", model::name_of(stage)}};
    model::put(part, "begun", begun);
    array_at(value, "open").push_back(std::move(part));
  }
  model::put(value, "held", visit.held);
  model::put_time(value, "closed", visit.closed);
  model::put(value, "spoilt", visit.spoilt);
  return value;
}

// Whether `left` is taken to have been attempted after `right`. An upgrade or an uninstall that ends leaves
// no other entry, so one that has not is the latest. Otherwise versions can only have been lowered.
bool came_later(const Entry& left, const Entry& right) {
  const auto is_open = [](const Entry& entry) {
    return model::is_uninstall(entry.stage) || (entry.stage == model::Stage::Upgrade && entry.unfinished());
  };
  if (is_open(left) != is_open(right)) return is_open(left);
  return is_open(left) ? version_less(right.version, left.version)
                       : version_less(left.version, right.version);
}

PackageRecord parse_record(std::string_view text) {
  const auto document = parse_json(text);
  if (!document) return {};
  const JsonView value(*document);
  PackageRecord record{.was_new = value["wasNew"].boolean(),
                       .started = value["started"].boolean(),
                       .validated = value["validated"].string(),
                       .stalled_since = parse_time(value["stalledSince"].text()),
                       .boot_id = value["bootId"].string(),
                       .expects_reboot = value["expectsReboot"].boolean(),
                       .reason = value["reason"].string(),
                       .message = value["message"].string()};
  if (value["visit"]) record.visit = visit_from_json(value["visit"]);
  if (value["picked"]) record.pick = Pick{model::time_of(value["picked"]), value["order"].integer()};
  for (const auto& [key, facts] : value["packages"].members())
    record.packages.emplace(key, facts_from_json(facts));
  return record;
}

}  // namespace

PackageRecord PackageRecord::of(const StringMap& annotations, std::string_view skyhook) {
  static Memo parsed(parse_record);
  const auto found = annotations.find(model::own::package_record(skyhook));
  return found == annotations.end() ? PackageRecord{} : parsed(found->second);
}

std::string PackageRecord::text() const {
  json::object value{{"version", package_record_version}};
  for (const auto& [key, facts] : packages) object_at(value, {"packages"})[key] = facts_to_json(facts);
  if (pick) {
    model::put_time(value, "picked", pick->time);
    value["order"] = pick->order;
  }
  model::put(value, "wasNew", was_new);
  model::put(value, "started", started);
  if (visit) value["visit"] = visit_to_json(*visit);
  model::put(value, "validated", json::string(validated));
  model::put_time(value, "stalledSince", stalled_since);
  model::put(value, "bootId", json::string(boot_id));
  model::put(value, "expectsReboot", expects_reboot);
  model::put(value, "reason", json::string(reason));
  model::put(value, "message", json::string(message));
  return to_text(value);
}

bool is_displaced(const NodeState& state, const PackageRecord& record, std::string_view key) {
  const auto is_marked = [&](std::string_view each) {
    const auto facts = record.packages.find(each);
    return facts != record.packages.end() && facts->second.displaced;
  };
  const auto own = state.find(key);
  if (own == state.end()) return false;
  return is_marked(key) || std::ranges::any_of(state, [&](const auto& other) {
           return other.second.name == own->second.name && other.first != key && !is_marked(other.first) &&
                  came_later(other.second, own->second);
         });
}

InstalledVersion installed_version(const NodeState& state, const PackageRecord& record,
                                   std::string_view package) {
  using enum InstalledVersion::Kind;
  InstalledVersion installed;
  for (const auto& [key, entry] : state) {
    if (entry.name != package) continue;
    installed.kind = Unknown;
    if (is_displaced(state, record, key)) continue;
    const bool changes_version = entry.stage == model::Stage::Apply || entry.stage == model::Stage::Upgrade ||
                                 entry.stage == model::Stage::Uninstall;
    if (changes_version && entry.unfinished()) return {Unknown};
    return model::is_uninstall(entry.stage) ? InstalledVersion{None} : InstalledVersion{Known, entry.version};
  }
  return installed;
}

}  // namespace refit::packages
