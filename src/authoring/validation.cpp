#include "authoring/validation.hpp"

#include <algorithm>
#include <fstream>
#include <set>

#include "agent/package_folder.hpp"
#include "authoring/field_lines.hpp"
#include "base/file.hpp"

namespace refit::authoring {
namespace {

// Empty if the kernel would try to.
std::string_view why_it_cannot_start(const Path& program) {
  std::string head(256, '\0');  // As much as the kernel reads.
  std::ifstream file(program, std::ios::binary);
  if (!file) return "it cannot be read; mend its permissions";
  head.resize(file.read(head.data(), std::ssize(head)).gcount());
  if (head.starts_with("\177ELF")) return {};
  if (agent::without_byte_order_mark(head).size() < head.size())
    return "it begins with a byte order mark; save it without one";
  if (!head.starts_with("#!")) return "it has no #! line; begin it with one, such as #!/bin/sh";
  return head.substr(0, head.find('\n')).ends_with('\r') ? "it has CRLF line ends; save it with LF" : "";
}

void check_programs(const Path& package, Verdict& verdict) {
  std::set<Path> programs;
  for (const auto& [mode, scripts] : verdict.config.modes) {
    for (const agent::Script& script : scripts) programs.insert(package / script.file());
  }
  for (const Path& program : programs) {
    std::error_code missing;
    if (!std::filesystem::is_regular_file(program, missing)) continue;
    if (!agent::is_part_of(package, program).value_or(false)) {
      verdict.findings.push_back(
          {program, 1, false, "it leads out of the package, and so to another file on each node"});
    } else if (const auto why = why_it_cannot_start(program); !why.empty()) {
      verdict.findings.push_back({program, 1, true, std::string(why)});
    }
  }
}

}  // namespace

std::string Finding::text() const {
  return fmt::format("{}:{}: {}: {}", file.lexically_normal().string(), line, is_fault ? "error" : "warning",
                     message);
}

std::size_t Verdict::faults() const { return std::ranges::count_if(findings, &Finding::is_fault); }

Result<Verdict> validate_package(const Path& package) {
  const Path file = package / "config.json";
  if (!TRY(agent::is_present(file)))
    return fail(ErrorKind::NotFound, "{} is not a package: it has no config.json. `package init` writes one",
                package.string());
  const std::string text = TRY(read_file(file, agent::max_config_bytes));
  auto report = agent::parse_config_in(package, text);
  const FieldLines lines(agent::without_byte_order_mark(text));

  Verdict verdict{std::move(report.config)};
  for (const auto& fault : report.faults)
    verdict.findings.push_back({file, lines.line_of(fault), true, fault});
  for (const auto& warning : report.warnings)
    verdict.findings.push_back({file, lines.line_of(warning), false, warning});
  std::ranges::stable_sort(verdict.findings, {}, &Finding::line);
  check_programs(package, verdict);
  if (const auto usable = agent::has_root_dir(package); !usable)
    verdict.findings.push_back({package / "root_dir", 1, true, usable.error().message});
  return verdict;
}

}  // namespace refit::authoring
