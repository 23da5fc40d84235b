#include "base/host_probe.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace refit::host {
namespace {

constexpr std::array<std::string_view, 3> sign_names{"Absent", "Present", "Unknown"};
// A shell uses those above for a program that is missing, cannot be run or was killed.
constexpr std::int64_t highest_exit_code = 125;

std::optional<Sign> sign_named(JsonView name) {
  const auto* found = std::ranges::find(sign_names, name.text());
  return found == sign_names.end() ? std::nullopt
                                   : std::optional(static_cast<Sign>(found - sign_names.begin()));
}

Result<> read_probe_command(JsonView value, Probe& probe) {
  probe.command = value["command"].strings();
  if (probe.command.empty() || probe.command.front().empty() || join(probe.command, "").contains('\0'))
    return invalid("hostCommand.command: must list a program and its arguments, with no NUL character");
  if (!value["exitCodes"].array().empty()) probe.exit_codes.clear();
  for (const JsonView code : value["exitCodes"].array()) {
    probe.exit_codes.push_back(code.integer(-1));
    if (probe.exit_codes.back() < 0 || probe.exit_codes.back() > highest_exit_code)
      return invalid("hostCommand.exitCodes: each must be from 0 to {}", highest_exit_code);
  }
  if (probe.sign_of(0) == Sign::Present && probe.sign_of(1) == Sign::Present)
    return invalid("hostCommand.exitCodes: leave out 0 or 1, which then means that all is well");
  probe.every =
      value["every"] ? TRY(about("hostCommand.every", parse_duration(value["every"].scalar()))) : 1h;
  if (probe.every < Probe::quickest)
    return invalid("hostCommand.every: must be at least {}", format_duration(Probe::quickest));
  return {};
}

}  // namespace

std::optional<ProbeAnswer> ProbeAnswer::from_json(JsonView value) {
  const auto sign = sign_named(value["sign"]);
  return sign ? std::optional(ProbeAnswer{*sign, value["message"].string()}) : std::nullopt;
}

json::object ProbeAnswer::to_json() const {
  return {{"sign", sign_names.at(std::to_underlying(sign))}, {"message", shorten(printable(message), 400)}};
}

Result<Probe> Probe::from_json(JsonView when) {
  Probe probe{.file = when["hostFile"].string()};
  if (when["hostCommand"]) {
    TRY(read_probe_command(when["hostCommand"], probe));
  } else if (when["uptime"]) {
    probe.uptime = TRY(about("uptime", parse_duration(when["uptime"].scalar())));
  } else if (!probe.file.starts_with('/') || probe.file.contains('\0')) {
    return invalid("hostFile: must be an absolute path, such as /var/run/reboot-required");
  }
  return probe;
}

Sign Probe::sign_of(std::int64_t exit_code) const {
  if (std::ranges::count(exit_codes, exit_code) > 0) return Sign::Present;
  return exit_code == (std::ranges::count(exit_codes, 0) > 0 ? 1 : 0) ? Sign::Absent : Sign::Unknown;
}

std::string ProbeRequest::encode() const {
  json::object value{{"when", when}, {"waitsFirst", waits_first}, {"urgent", is_urgent}};
  if (known) value["known"] = sign_names.at(std::to_underlying(*known));
  return base64_encode(to_text(value));
}

Result<ProbeRequest> ProbeRequest::decode(std::string_view argument) {
  const std::string text = TRY(base64_decode(argument));
  const json::value document = TRY(parse_json(text));
  const JsonView value(document);
  return ProbeRequest{value["when"].object(), sign_named(value["known"]), value["waitsFirst"].boolean(),
                      value["urgent"].boolean()};
}

}  // namespace refit::host
