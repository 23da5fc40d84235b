#include "agent/run_log.hpp"

#include <absl/time/clock.h>
#include <fcntl.h>
#include <re2/re2.h>
#include <unistd.h>

#include "agent/output.hpp"
#include "agent/tree.hpp"

namespace refit::agent {
namespace {

Result<> prune_logs(const Path& stem, const Path& newest) {
  const RE2 same_stem(RE2::QuoteMeta(stem.filename().string()) + R"(-\d{4}-\d\d-\d\d-\d{6}\.log)");
  const Directory directory = TRY(open_directory(stem.parent_path()));
  // Names sort by time. The newest is set apart, so that it survives a clock that was put back.
  auto older = TRY(list_names(directory));
  std::erase_if(older, [&](const std::string& name) {
    return name == newest.filename() || !RE2::FullMatch(name, same_stem);
  });
  for (std::size_t index = 0; older.size() - index >= RunLog::runs_kept; ++index) {
    TRY(remove_tree(directory.path / older[index]));
    TRY(remove_tree(directory.path / (older[index] + ".err")));  // Skyhook's agent splits the streams.
  }
  return {};
}

// A name has whole seconds, and one script can run several times in one. So a name may be a little ahead of
// the clock, and comes after all others that are.
Result<std::pair<Descriptor, Path>> create_dated_log(const Path& stem) {
  constexpr int most_seconds_ahead = 60;
  TRY(make_directories(stem.parent_path()));
  const auto path_at = [&stem, now = absl::Now()](int ahead) -> Path {
    return stem.string() +
           absl::FormatTime("-%Y-%m-%d-%H%M%S.log", now + absl::Seconds(ahead), absl::UTCTimeZone());
  };
  int ahead = most_seconds_ahead;
  while (ahead > 0 && !TRY(is_present(path_at(ahead - 1)))) --ahead;
  for (;; ++ahead) {
    auto file = open_file(path_at(ahead), O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (file) return std::pair(std::move(*file), path_at(ahead));
    if (file.error().kind != ErrorKind::Conflict) return std::unexpected(file.error());
  }
}

}  // namespace

Result<RunLog> RunLog::create(const Settings& settings, const Path& name) {
  RunLog log;
  if (!settings.write_logs) return log;
  const Path stem = (settings.log_directory / name).lexically_normal();
  std::tie(log.file_, log.path_) = TRY(create_dated_log(stem));
  if (const auto pruned = prune_logs(stem, log.path_); !pruned) warn(pruned.error().message);
  return log;
}

Result<RunLog> RunLog::overwrite(const Path& path, std::size_t limit) {
  RunLog log;
  log.file_ = TRY(open_file(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, 0600));
  log.path_ = path;
  log.limit_ = limit;
  return log;
}

Result<> RunLog::append(std::string_view bytes) {
  if (!file_) return {};
  if (size_ + bytes.size() > limit_) {
    return give_up(fmt::format("{} has reached its limit of {} MiB", path_.string(), limit_ >> 20));
  }
  if (write_all(file_.get(), bytes)) {
    size_ += bytes.size();
    return {};
  }
  const Error error = cannot("write", path_).error();
  // It may be this very log that has filled the disk, on which results have yet to be recorded.
  const auto half = static_cast<off_t>(size_ / 2);
  if (ftruncate(file_.get(), half) == 0) lseek(file_.get(), half, SEEK_SET);
  return give_up(error.message);
}

void RunLog::sync() const {
  if (file_) fsync(file_.get());
}

std::unexpected<Error> RunLog::give_up(std::string_view why) {
  const auto failure =
      fail(ErrorKind::Unavailable, "the rest of the output is only in the pod's log: {}", why);
  write_all(file_.get(), fmt::format("\n[{}]\n", failure.error().message));
  file_ = Descriptor();
  return failure;
}

}  // namespace refit::agent
