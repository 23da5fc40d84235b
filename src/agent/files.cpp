#include "agent/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <random>

namespace refit::agent {
namespace {

Result<> sync_parent(const Path& path) {
  const Descriptor directory = TRY(open_file(path.parent_path(), O_RDONLY | O_DIRECTORY));
  if (fsync(directory.get()) != 0) return cannot("sync", path.parent_path());
  return {};
}

// Has `make` create a neighbour of `path`, which then takes its place.
Result<> replace_entry(const Path& path, const std::function<bool(const Path&)>& make) {
  // Not built from the file's own name, which may be as long as a name can be.
  const Path temporary = path.parent_path() / fmt::format(".refit-{:08x}", std::random_device()());
  if (make(temporary) && rename(temporary.c_str(), path.c_str()) == 0) return sync_parent(path);
  const auto failure = cannot("write", path);
  unlink(temporary.c_str());
  return failure;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::unexpected<Error> cannot(std::string_view action, const Path& path) {
  const int code = errno;
  const ErrorKind kind = code == ENOENT   ? ErrorKind::NotFound
                         : code == EEXIST ? ErrorKind::Conflict
                                          : ErrorKind::Unavailable;
  return fail(kind, "cannot {} {}: {}", action, path.string(), std::strerror(code));
}

Result<Descriptor> open_file(const Path& path, int flags, mode_t mode) {
  Descriptor file(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!file) return cannot("open", path);
  return file;
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor, bytes.data(), bytes.size()));
    if (count < 0) return false;
    bytes.remove_prefix(count);
  }
  return true;
}

Result<bool> is_present(const Path& path) {
  if (access(path.c_str(), F_OK) == 0) return true;
  if (errno == ENOENT) return false;
  return cannot("look for", path);
}

Result<> make_directories(const Path& path) {
  if (TRY(is_present(path))) return {};
  TRY(make_directories(path.parent_path()));
  // Packages run side by side, so another agent may have been quicker.
  if (mkdir(path.c_str(), 0755) != 0 && errno != EEXIST) return cannot("create", path);
  return sync_parent(path);
}

Result<> write_file(const Path& path, std::string_view content) {
  TRY(make_directories(path.parent_path()));
  return replace_file(path, 0644, [&](int file) { return write_all(file, content); });
}

Result<> replace_file(const Path& path, mode_t mode, const std::function<bool(int)>& fill) {
  return replace_entry(path, [&](const Path& temporary) {
    const auto file = open_file(temporary, O_WRONLY | O_CREAT | O_EXCL, 0600);
    return file && fill(file->get()) && fchmod(file->get(), mode) == 0 && fsync(file->get()) == 0;
  });
}

Result<> replace_with_link(const Path& path, const Path& destination) {
  return replace_entry(
      path, [&](const Path& temporary) { return symlink(destination.c_str(), temporary.c_str()) == 0; });
}

Result<> rename_file(const Path& from, const Path& to) {
  if (rename(from.c_str(), to.c_str()) != 0) return cannot("rename", from);
  return sync_parent(to);
}

Result<> remove_tree(const Path& path) {
  std::error_code error;
  const auto removed = std::filesystem::remove_all(path, error);
  if (error) return fail(ErrorKind::Unavailable, "cannot remove {}: {}", path.string(), error.message());
  return removed > 0 ? sync_parent(path) : Result<>();
}

}  // namespace refit::agent
