#include "agent/invocation.hpp"

#include <algorithm>

#include "agent/settings.hpp"
#include "base/encoding.hpp"
#include "base/text.hpp"

namespace refit::agent {
namespace {

constexpr std::array<std::string_view, 5> interrupt_names{
    "node_restart", "service_restart", "restart_all_services", "no_op", "script_interrupt"};

Result<std::vector<std::string>> read_services(JsonView list) {
  if (list && !list.value().is_array()) return invalid("services must be a list of systemd units");
  for (const JsonView service : list.items()) {
    // systemctl would take a leading dash for an option.
    if (service.text().empty() || service.text().starts_with('-') || service.text().contains('\0')) {
      return invalid("services: {} is not the name of a systemd unit", to_text(service.value()));
    }
  }
  return list.strings();
}

}  // namespace

Result<Interrupt> parse_interrupt(std::string_view data) {
  const std::string text = TRY(base64_decode(data));
  const json::value document = TRY(parse_json(text));
  const JsonView request(document);
  const auto* name = std::ranges::find(interrupt_names, request["type"].text());
  if (name == interrupt_names.end()) {
    return invalid("type must be one of {}, not {}", join(interrupt_names, ", "),
                   to_text(request["type"].value()));
  }
  Interrupt interrupt{.type = static_cast<Interrupt::Type>(name - interrupt_names.begin())};
  if (interrupt.type == Interrupt::Type::RestartServices) {
    interrupt.services = TRY(read_services(request["services"]));
  }
  return interrupt;
}

std::string_view name_of(Interrupt::Type type) { return interrupt_names.at(std::to_underlying(type)); }

Result<Invocation> parse_invocation(std::span<const std::string_view> arguments) {
  if (arguments.empty()) return invalid("{}", usage);
  const std::string_view verb = arguments.front();
  const auto mode = parse_mode(verb);
  if (!mode && verb != "interrupt") {
    return invalid(R"(unknown mode "{}"; use command, interrupt, visit, or {})", verb, known_modes);
  }
  const std::size_t paths = arguments.size() - std::min<std::size_t>(arguments.size(), mode ? 1 : 2);
  if (paths != 1 && paths != 2) return invalid("{}", usage);

  Invocation invocation;
  invocation.root_mount = TRY(absolute_path("the root mount", paths == 2 ? arguments[1] : "/root"));
  invocation.copy_directory = TRY(absolute_path("the copy directory", arguments[paths]));
  if (mode) {
    invocation.task = *mode;
  } else {
    invocation.task = TRY(about("the interrupt's data", parse_interrupt(arguments.back())));
  }
  return invocation;
}

}  // namespace refit::agent
