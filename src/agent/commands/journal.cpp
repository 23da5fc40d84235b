#include "agent/commands/journal.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <thread>

#include "agent/signals.hpp"
#include "agent/tree.hpp"
#include "base/encoding.hpp"
#include "base/file.hpp"

namespace refit::agent {
namespace {

constexpr int journal_version = 1;

// Empty if another agent has it. The kernel takes it from an agent that dies.
Result<Descriptor> try_to_lock(const Path& task) {
  Descriptor lock = TRY(open_file(task / "lock", O_RDWR | O_CREAT, 0600));
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) return Descriptor();
    return cannot("lock", task);
  }
  struct stat status{};
  const bool pruned_meanwhile = fstat(lock.get(), &status) == 0 && status.st_nlink == 0;
  return pruned_meanwhile ? Descriptor() : std::move(lock);
}

Result<> prune_tasks() {
  const Directory all = TRY(open_directory(Journal::directory));
  const auto tasks = TRY(list_names(all));
  for (const std::string& task : tasks) {
    std::error_code gone;
    const auto written = std::filesystem::last_write_time(all.path / task, gone);
    if (gone || written + Journal::retention > std::chrono::file_clock::now()) continue;
    if (const auto lock = try_to_lock(all.path / task); lock && *lock) TRY(remove_tree(all.path / task));
  }
  return {};
}

}  // namespace

Journal::Journal(const host::CommandRequest& request, Path task, Descriptor lock)
    : request_(request), task_(std::move(task)), lock_(std::move(lock)) {}

Result<Journal> Journal::open(const host::CommandRequest& request) {
  TRY(make_directory(directory, 0700));  // Arguments and output may hold secrets.
  const Path task = Path(directory) / request.task;
  for (; !stop_requested(); std::this_thread::sleep_for(100ms)) {
    TRY(make_directories(task));
    Descriptor lock = TRY(try_to_lock(task));
    if (!lock) continue;
    std::ignore = prune_tasks();  // What cannot be removed is no reason to refuse a command.
    return Journal(request, task, std::move(lock));
  }
  return fail(ErrorKind::Unavailable, "stopped by SIGTERM");
}

Result<std::optional<Journal::Entry>> Journal::read() const {
  if (!TRY(is_present(file("json")))) return std::nullopt;
  const std::string text = TRY(read_file(file("json"), 1 << 20));
  const json::value stored = parse_json(text).value_or(json::value());
  const JsonView entry(stored);
  // A damaged entry still shows that the attempt began.
  if (!entry["version"]) return Entry();
  if (entry["version"].integer() != journal_version) {
    return invalid("{} is of version {}, and this agent knows version {}; use the agent that wrote it",
                   file("json").string(), entry["version"].scalar(), journal_version);
  }
  if (entry["command"].text() != command_digest()) {
    return invalid("{} is the record of another command; ask with a new attempt number",
                   file("json").string());
  }
  auto result = host::CommandResult::parse(to_text(entry["result"].value()));
  return Entry{parse_time(entry["startTime"].text()), result ? std::optional(*result) : std::nullopt};
}

std::string Journal::output() const { return read_file(file("log"), 2 * max_output_bytes).value_or(""); }

Path Journal::boot_note() const { return task_ / fmt::format("{}.boot", request_.index); }

Result<> Journal::begin(Instant start_time) {
  log_ = TRY(RunLog::overwrite(file("log"), max_output_bytes));
  return write({{"startTime", format_time(start_time)}});
}

Result<> Journal::withdraw() const { return remove_tree(file("json")); }

Result<> Journal::finish(const host::CommandResult& result) const {
  log_.sync();
  json::object entry;
  entry["result"] = TRY(parse_json(result.text()));
  return write(std::move(entry));
}

Path Journal::file(std::string_view extension) const {
  return task_ / fmt::format("{}-{}.{}", request_.index, request_.attempt, extension);
}

std::string Journal::command_digest() const { return sha256_hex(to_text(request_.command.to_json())); }

Result<> Journal::write(json::object entry) const {
  entry["version"] = journal_version;
  entry["command"] = command_digest();
  return write_file(file("json"), to_text(entry));
}

}  // namespace refit::agent
