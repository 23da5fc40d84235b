#include "kinds/triggers/api/repair_record.hpp"

#include "model/sparse.hpp"

namespace refit::triggers {
namespace {

constexpr int repair_record_version = 1;

}  // namespace

std::string RepairRecord::key(std::string_view trigger) {
  return fmt::format("{}{}", model::own::trigger_prefix, trigger);
}

std::vector<std::string> RepairRecord::names_in(const StringMap& annotations) {
  return model::names_after(model::own::trigger_prefix, annotations);
}

Result<std::optional<RepairRecord>> RepairRecord::of(const StringMap& annotations, std::string_view trigger) {
  const auto found = annotations.find(key(trigger));
  if (found == annotations.end()) return std::nullopt;
  const auto document = parse_json(found->second).value_or(nullptr);
  const JsonView value(document);
  const auto phase = model::parse_enum<Phase>(value["phase"].text());
  if (value["version"].integer() != repair_record_version || !phase || value["attempts"].integer() < 0)
    return invalid("annotation {} is not a version {} record of a Trigger", found->first,
                   repair_record_version);
  return RepairRecord{value["triggerUID"].string(),
                      *phase,
                      model::time_of(value["since"]),
                      value["attempts"].integer(),
                      host::ProbeAnswer::from_json(value["answer"]).value_or(host::ProbeAnswer{}),
                      value["spell"].string(),
                      steps::CommandProgress::from_json(value["progress"]),
                      value["note"].string(),
                      value["hung"].boolean()};
}

std::string RepairRecord::text() const {
  json::object value{
      {"version", repair_record_version}, {"triggerUID", trigger_uid}, {"phase", model::name_of(phase)}};
  model::put_time(value, "since", since);
  model::put(value, "attempts", attempts);
  if (answer.sign != host::Sign::Absent) value["answer"] = answer.to_json();
  model::put(value, "spell", json::string(spell));
  if (phase == Phase::Running) value["progress"] = progress.to_json();
  model::put(value, "note", json::string(note));
  model::put(value, "hung", has_hung);
  return to_text(value);
}

}  // namespace refit::triggers
