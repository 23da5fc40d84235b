#include "agent/verify.hpp"

#include <algorithm>
#include <fstream>

#include "agent/package_folder.hpp"
#include "agent/script_program.hpp"
#include "agent/signals.hpp"
#include "base/text.hpp"

namespace refit::agent {
namespace {

namespace fs = std::filesystem;
using Faults = std::vector<std::string>;

constexpr std::chrono::minutes check_time_limit(10);
// Escaped, these still fit a termination message.
constexpr std::size_t most_faults = 8;
constexpr std::size_t max_fault_bytes = 240;

bool has_same_bytes(const Path& left, const Path& right) {
  std::ifstream one(left, std::ios::binary);
  std::ifstream other(right, std::ios::binary);
  using Bytes = std::istreambuf_iterator<char>;
  return one && other && std::equal(Bytes(one), Bytes(), Bytes(other), Bytes());
}

// Empty if the host has it as copy_tree would leave it.
std::string difference_at(const Path& shipped, const Path& laid) {
  std::error_code unreadable;
  const auto wanted = fs::symlink_status(shipped, unreadable);
  const auto found =
      is_directory(wanted) ? fs::status(laid, unreadable) : fs::symlink_status(laid, unreadable);
  if (!exists(found)) return "is missing";
  if (found.type() != wanted.type()) return "is another type of file";
  if (is_symlink(wanted))
    return fs::read_symlink(shipped, unreadable) == fs::read_symlink(laid, unreadable) ? ""
                                                                                       : "links elsewhere";
  if (!is_regular_file(wanted)) return "";
  if (!has_same_bytes(shipped, laid)) return "has other content";
  if (found.permissions() == wanted.permissions()) return "";
  return fmt::format("has mode {:o}, not {:o}", std::to_underlying(found.permissions()),
                     std::to_underlying(wanted.permissions()));
}

Result<Faults> compare_root_dir(const Path& package) {
  Faults faults;
  if (!TRY(has_root_dir(package))) return faults;
  const Path tree = package / "root_dir";
  std::error_code error;
  for (fs::recursive_directory_iterator each(tree, error), end; !error && each != end;
       each.increment(error)) {
    const Path laid = "/" / each->path().lexically_relative(tree);
    const auto difference = difference_at(each->path(), laid);
    if (difference.empty()) continue;
    faults.push_back(fmt::format("{} {}", laid.string(), difference));
    each.disable_recursion_pending();
  }
  if (error) return invalid("cannot read {}: {}", tree.string(), error.message());
  std::ranges::sort(faults);
  return faults;
}

Result<Faults> find_drift(const Host& host, const Settings& settings,
                          std::span<const std::string_view> modes) {
  const Config config = TRY(load_config(host.copy_directory));
  Faults faults = TRY(compare_root_dir(host.copy_directory));
  for (const auto name : modes) {
    const auto mode = parse_mode(name);
    if (!mode || !mode->check) return invalid(R"("{}" is not a check mode)", name);
    for (const Script& script : config.scripts(*mode)) {
      Program program = TRY(program_for(script, host, settings.environment, {}));
      const auto limit = Clock::now() + check_time_limit;
      program.deadline = Deadline{limit, limit};
      const Ending ending = run_program(program, write_all);
      if (stop_requested()) return fail(ErrorKind::Unavailable, "stopped by SIGTERM");
      if (ending.exit_code && std::ranges::count(script.success_codes, *ending.exit_code) > 0) continue;
      const auto last_line = split(ending.last_lines, '\n').back();
      faults.push_back(fmt::format("{} step {} {}{}{}", name, script.name,
                                   ending.timed_out ? "ran out of time" : ending.summary,
                                   last_line.empty() ? "" : ": ", last_line));
    }
  }
  return faults;
}

}  // namespace

Result<> serve_verify(std::span<const std::string_view> arguments, const TerminationLog& log) {
  if (arguments.size() < 2) return invalid("{}", usage);
  Invocation invocation;
  invocation.root_mount = TRY(absolute_path("the root mount", arguments[0]));
  invocation.copy_directory = TRY(absolute_path("the copy directory", arguments[1]));
  if (!invocation.copy_directory.filename().string().starts_with(".verify-"))
    return invalid("the copy directory is removed afterwards, so its name must begin with .verify-");
  Settings settings = TRY(read_settings(own_environment()));
  settings.copy_resolv = false;
  const Host host = TRY(enter_host(invocation, settings));
  auto found = find_drift(host, settings, arguments.subspan(2));
  TRY(remove_tree(host.copy_directory));
  Faults faults = TRY(std::move(found));
  for (auto& fault : faults) {
    say(printable(fault));
    fault = shorten(printable(fault), max_fault_bytes);
  }
  if (const auto count = faults.size(); count > most_faults) {
    faults.resize(most_faults - 1);
    faults.push_back(fmt::format("and {} more", count - faults.size()));
  }
  log.write_verbatim(to_text(to_json(faults)));
  return {};
}

}  // namespace refit::agent
