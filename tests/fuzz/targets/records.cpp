// Parsers of what is stored in the cluster.

#include "base/encoding.hpp"
#include "base/host_command.hpp"
#include "base/text.hpp"
#include "kinds/daemonsets/api/upgrade_record.hpp"
#include "kinds/packages/api/node_state.hpp"
#include "kinds/packages/api/package_record.hpp"
#include "model/hold.hpp"
#include "model/names.hpp"
#include "model/package_pod.hpp"
#include "model/schedule.hpp"
#include "targets.hpp"

namespace refit::fuzz {
namespace {

// A record that changed by being written and read would be patched for ever.
template <typename Record, typename Read>
void require_round_trip(std::string_view input, const Record& record, Read read) {
  const std::string text = record.text();
  const Record again = read(text);
  require(again.text() == text);
  const bool may_have_part_seconds = input.contains('.') || input.contains("\\u");
  require(may_have_part_seconds || again == record);
}

}  // namespace

bool node_state(std::string_view input) {
  const auto state = packages::parse_node_state(input);
  if (!accepted(state)) return false;
  require(packages::parse_node_state(to_text(packages::node_state_to_json(*state))) == *state);
  return true;
}

bool hold(std::string_view input) {
  const auto read = [](std::string_view text) {
    return model::Hold::of({{std::string(model::own::hold), std::string(text)}});
  };
  const auto record = read(input);
  if (!accepted(record)) return false;
  // Taking a damaged record for none would free the node's share of the budget.
  require(record->has_value());
  require_round_trip(input, **record, [&](std::string_view text) { return read(text).value().value(); });
  return true;
}

bool package_record(std::string_view input) {
  const auto read = [](std::string_view text) {
    return packages::PackageRecord::of({{model::own::package_record("demo"), std::string(text)}}, "demo");
  };
  const auto record = read(input);
  require_round_trip(input, record, read);
  return record != packages::PackageRecord{};
}

bool upgrade_record(std::string_view input) {
  const auto read = [](std::string_view text) {
    return daemonsets::UpgradeRecord::of({{model::own::upgrade("demo"), std::string(text)}}, "demo");
  };
  const auto record = read(input);
  if (!accepted(record)) return false;
  require_round_trip(input, record->value(),
                     [&](std::string_view text) { return read(text).value().value(); });
  return true;
}

// Any pod can carry this annotation.
bool step_label(std::string_view input) {
  const auto label = model::StageLabel::parse(input);
  require(!label || model::StageLabel::parse(label->text()).value().text() == label->text());
  return label.has_value();
}

bool command_request(std::string_view input) {
  const auto request = host::CommandRequest::decode(base64_encode(input));
  if (!accepted(request)) return false;
  require(host::CommandRequest::decode(request->encode()) == *request);
  // A NUL would end an argument early, and so run another command than the one asked for.
  for (const host::Argv& argv : request->command.argvs())
    require(!argv.empty() && !argv.front().empty() && !join(argv, "").contains('\0'));
  return true;
}

// The input is also taken as what a command printed.
bool command_result(std::string_view input) {
  auto result = host::CommandResult::parse(input);
  if (!accepted(result)) return false;
  result->output += input;
  const std::string text = result->text();
  require(text.size() <= host::CommandResult::max_text_bytes);
  const auto again = host::CommandResult::parse(text).value();
  require(again.outcome == result->outcome && again.exit_code == result->exit_code);
  require(again.nothing_to_do == result->nothing_to_do);
  const std::string shown = again.output + again.message + join(again.argv, " ");
  require(printable(shown) == shown);
  return true;
}

// A MaintenancePolicy's spec, with the time to ask about as `now`.
bool schedule(std::string_view input) {
  const json::value spec = parse_json(input).value_or(nullptr);
  const auto now = parse_time(JsonView(spec)["now"].text());
  const auto parsed = model::Schedule::from_json(spec);
  if (!accepted(parsed) || !now) return false;
  const model::Opening opening = parsed->at(*now);
  require(opening.blackout == nullptr || !opening.open);
  const Instant until = opening.changes.value_or(*now + std::chrono::days(365));
  require(until > *now);
  for (const Instant time : {*now + (until - *now) / 2, until - 1ms})
    require(parsed->at(time).open == opening.open);
  require(!opening.changes || parsed->at(until).open != opening.open);
  return true;
}

}  // namespace refit::fuzz
