#include "kinds/packages/api/drift_record.hpp"

#include "model/names.hpp"
#include "model/sparse.hpp"

namespace refit::packages {
namespace {

constexpr int drift_record_version = 1;

}  // namespace

std::string DriftRecord::key(std::string_view skyhook) {
  return fmt::format("{}{}", model::own::drift_prefix, skyhook);
}

std::optional<DriftRecord> DriftRecord::of(const StringMap& annotations, std::string_view skyhook) {
  const auto found = annotations.find(key(skyhook));
  if (found == annotations.end()) return std::nullopt;
  const auto document = parse_json(found->second).value_or(nullptr);
  const JsonView value(document);
  if (value["version"].integer() != drift_record_version) return std::nullopt;
  return DriftRecord{model::time_of(value["checked"]), value["request"].string(), value["drift"].strings(),
                     value["unknown"].strings()};
}

json::object DriftRecord::to_json() const {
  json::object value{{"version", drift_record_version}};
  model::put_time(value, "checked", checked);
  model::put(value, "request", json::string(request));
  model::put(value, "drift", refit::to_json(drift));
  model::put(value, "unknown", refit::to_json(unknown));
  return value;
}

}  // namespace refit::packages
