#include "authoring/validation.hpp"
#include "cli/commands.hpp"

namespace refit::cli {

Result<> run_package_validate(Context& context) {
  const auto verdict = TRY(authoring::validate_package(context.argument(0)));
  const std::size_t faults = verdict.faults();
  context.exit_code = faults == 0 ? 0 : 1;
  json::array findings;
  for (const auto& each : verdict.findings) {
    findings.push_back(json::object{{"file", each.file.lexically_normal().string()},
                                    {"line", each.line},
                                    {"severity", each.is_fault ? "error" : "warning"},
                                    {"message", each.message}});
  }
  if (!context.present(json::object{{"valid", faults == 0}, {"findings", std::move(findings)}}, false, ""))
    return {};

  for (const auto& each : verdict.findings) context.say("{}", each.text());
  if (faults == 0) {
    context.say("{} {} is valid", verdict.config.name, verdict.config.version);
  } else {
    context.say("{} to mend", counted(faults, "error"));
  }
  return {};
}

}  // namespace refit::cli
