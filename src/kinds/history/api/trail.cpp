#include "kinds/history/api/trail.hpp"

#include "model/meta.hpp"
#include "model/names.hpp"
#include "model/sparse.hpp"

namespace refit::history {
namespace {

constexpr int trail_version = 1;

json::array works_json(const std::vector<Trail::Work>& works, bool with_uids) {
  json::array list;
  for (const auto& [id, author, reason] : works) {
    json::object work{{"kind", id.kind}, {"name", id.name}};
    if (with_uids) work["uid"] = id.uid;
    model::put(work, "by", json::string(author));
    model::put(work, "reason", json::string(reason));
    list.push_back(std::move(work));
  }
  return list;
}

}  // namespace

std::optional<Trail> Trail::of(const StringMap& annotations) {
  const auto found = annotations.find(model::own::trail);
  if (found == annotations.end()) return std::nullopt;
  const auto document = parse_json(found->second).value_or(nullptr);
  const JsonView value(document);
  if (value["version"].integer() != trail_version) return std::nullopt;
  Trail trail{.start = model::time_of(value["start"]),
              .cordoned = parse_time(value["cordoned"].text()),
              .was_cordoned = value["wasCordoned"].boolean(),
              .disturbed = value["disturbed"].boolean(),
              .versions = value["versions"].string_map()};
  for (const JsonView work : value["work"].array()) {
    trail.works.push_back({{work["kind"].string(), work["name"].string(), work["uid"].string()},
                           work["by"].string(),
                           work["reason"].string()});
  }
  for (auto& pod : value["leaving"].strings()) trail.leaving.insert(std::move(pod));
  for (auto& boot : value["boots"].strings()) trail.boots.insert(std::move(boot));
  return trail;
}

std::string Trail::text() const {
  json::object value{{"version", trail_version}, {"start", format_time(start)}};
  model::put_time(value, "cordoned", cordoned);
  model::put(value, "wasCordoned", was_cordoned);
  model::put(value, "disturbed", disturbed);
  value["work"] = works_json(works, true);
  model::put(value, "versions", to_json(versions));
  model::put(value, "leaving", json::array(leaving.begin(), leaving.end()));
  model::put(value, "boots", json::array(boots.begin(), boots.end()));
  return to_text(value);
}

json::object Trail::entry(std::string_view node) const {
  json::object value{{"node", node}, {"start", format_time(start)}, {"outcome", "UnderWay"}};
  value["work"] = works_json(works, false);
  model::put_time(value, "cordoned", cordoned);
  value["reboots"] = std::max<std::int64_t>(std::ssize(boots) - 1, 0);
  return value;
}

}  // namespace refit::history
