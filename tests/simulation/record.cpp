#include "record.hpp"

namespace refit::simulation {

Record::Record(const Object& node) {
  const JsonView annotation = node.metadata()["annotations"][hold_annotation];
  if (!annotation) return;
  const json::value document = parse_json(annotation.text()).value_or(nullptr);
  const JsonView record(document);
  for (const JsonView holder : record["holders"].array()) {
    Holder read{holder["kind"].string(),          holder["name"].string(),
                holder["uid"].string(),           holder["disturbed"].boolean(),
                holder["mode"].text() == "Drain", parse_time(holder["since"].text()).value_or(Instant())};
    names_a_skyhook = names_a_skyhook || read.work() == "Skyhook";
    if (!holder["done"].boolean()) holders.push_back(std::move(read));
  }
  since = parse_time(record["since"].text()).value_or(Instant());
  closed_since = parse_time(record["reservedSince"].text()).value_or(since);
  domains = record["domains"].string_map();
  reserved = record["reserved"].boolean();
  yielded = record["yielded"].boolean();
  takes_share = !record["retryAt"] && !reserved;
  open = takes_share && !record["released"];
  foreign_cordon = record["foreignCordon"].boolean();
  disturbed = record["disturbed"].boolean();
  evicting = record["evicting"].boolean();
  drain_timed_out = record["waitingReason"].text() == "DrainTimeout";
}

bool Record::lists(std::string_view uid) const { return std::ranges::count(holders, uid, &Holder::uid) > 0; }

std::string domain_of(const Object& node, std::string_view key) {
  const Record record(node);
  const auto recorded = record.domains.find(key);
  return record.takes_share && recorded != record.domains.end() ? recorded->second : node.label(key);
}

}  // namespace refit::simulation
