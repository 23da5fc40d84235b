#include "agent/output.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <ranges>

#include "base/text.hpp"

namespace refit::agent {
namespace {

// What a terminal would be left showing, near enough: progress meters redraw their line after a return.
std::string displayed_line(std::string_view line) {
  line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
  return printable(line.substr(line.rfind('\r') + 1));
}

}  // namespace

void say(std::string_view line) { write_all(STDOUT_FILENO, printable(line) + "\n"); }

void warn(std::string_view line) { write_all(STDERR_FILENO, "warning: " + printable(line) + "\n"); }

void OutputTail::append(std::string_view bytes) {
  constexpr std::size_t kept = 8 * max_bytes;
  bytes_ += bytes;
  if (bytes_.size() > kept) bytes_.erase(0, bytes_.size() - kept);
}

std::string OutputTail::lines() const {
  constexpr std::size_t max_line_bytes = max_bytes / 4;
  const auto all = split(bytes_, '\n');
  std::string result;
  std::size_t count = 0;
  for (const std::string_view raw : all | std::views::reverse) {
    const std::string line = shorten(displayed_line(raw), max_line_bytes);
    if (line.empty()) continue;
    if (++count > max_lines || result.size() + line.size() >= max_bytes) break;
    result.insert(0, "\n" + line);
  }
  return result;
}

TerminationLog::TerminationLog() : file_(open("/dev/termination-log", O_WRONLY | O_TRUNC | O_CLOEXEC)) {}

void TerminationLog::write(std::string_view message) const {
  write_verbatim(shorten(printable(message), max_bytes));
}

void TerminationLog::write_verbatim(std::string_view text) const {
  if (file_) write_all(file_.get(), text);
}

}  // namespace refit::agent
