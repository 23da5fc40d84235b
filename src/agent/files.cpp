#include "agent/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <random>

namespace refit::agent {
namespace {

Result<> sync_parent(const Path& path) {
  const Descriptor directory = TRY(open_file(path.parent_path(), O_RDONLY | O_DIRECTORY));
  if (fsync(directory.get()) != 0) return cannot("sync", path.parent_path());
  return {};
}

// A plain rename would replace an empty directory that another agent has just made and is about to fill.
// NFS and older ZFS have no other kind.
int rename_if_vacant(const char* from, const char* to) {
  const int result = renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
  return result != 0 && errno == EINVAL ? rename(from, to) : result;
}

// Has `make` create a neighbour of `path`, which then takes its place. The neighbour's name is fixed, so that
// the next write clears away what a killed agent left. Only the holder of the directory's lock may use that
// name. Any user can hold the lock, so nobody waits for it.
Result<> replace_entry(const Path& path, const std::function<bool(const Path&)>& make,
                       int (*move)(const char*, const char*) = rename) {
  const Descriptor directory = TRY(open_file(path.parent_path(), O_RDONLY | O_DIRECTORY));
  Path temporary = path.parent_path() / ".refit-partial";
  if (flock(directory.get(), LOCK_EX | LOCK_NB) != 0 ||
      (std::remove(temporary.c_str()) != 0 && errno != ENOENT)) {
    temporary += fmt::format("-{:08x}", std::random_device()());
  }
  if (make(temporary) && move(temporary.c_str(), path.c_str()) == 0) return sync_parent(path);
  const auto failure = cannot("write", path);
  std::remove(temporary.c_str());
  return failure;
}

// Whether a directory has yet to be made at `path`.
Result<bool> is_vacant(const Path& path) {
  if (TRY(is_present(path))) return false;
  std::error_code no_link;
  const Path destination = std::filesystem::read_symlink(path, no_link);
  if (no_link) return true;
  return invalid("{} is a link to {}, which the node does not have; create that or remove the link",
                 path.string(), destination.string());
}

std::string_view remedy_for(int code) {
  if (code == ENOSPC || code == EDQUOT) return "; free some space on the node";
  return code == EROFS ? "; mount it for writing on the node" : "";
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
  return fail(kind, "cannot {} {}: {}{}", action, path.string(), std::strerror(code), remedy_for(code));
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

Result<Path> resolve_links(const Path& path) {
  std::error_code error;
  Path resolved = std::filesystem::canonical(path, error);
  errno = error.value();
  if (error) return cannot("find", path);
  return resolved;
}

bool is_mounted_noexec(const Path& path) {
  struct statvfs disk{};
  return statvfs(path.c_str(), &disk) == 0 && (disk.f_flag & ST_NOEXEC) != 0;
}

Result<> make_directories(const Path& path) {
  if (!TRY(is_vacant(path))) return {};
  TRY(make_directories(path.parent_path()));
  // Packages run side by side, so another agent may have been quicker.
  if (mkdir(path.c_str(), 0755) != 0 && errno != EEXIST) return cannot("create", path);
  return sync_parent(path);
}

Result<> make_directory(const Path& path, mode_t mode) {
  if (!TRY(is_vacant(path))) return {};
  TRY(make_directories(path.parent_path()));
  const auto make = [&](const Path& temporary) {
    return mkdir(temporary.c_str(), 0700) == 0 && chmod(temporary.c_str(), mode) == 0;
  };
  const auto made = replace_entry(path, make, rename_if_vacant);
  return TRY(is_present(path)) ? Result<>() : made;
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

Result<> replace_with_hard_link(const Path& path, const Path& existing) {
  // Renaming one name of a file to another does nothing, and would leave both.
  if (std::error_code missing; std::filesystem::equivalent(path, existing, missing)) return {};
  return replace_entry(path,
                       [&](const Path& temporary) { return link(existing.c_str(), temporary.c_str()) == 0; });
}

Result<> rename_file(const Path& from, const Path& to) {
  if (rename(from.c_str(), to.c_str()) != 0) return cannot("rename", from);
  return sync_parent(to);
}

Result<> remove_tree(const Path& path) {
  std::error_code error;
  const auto removed = std::filesystem::remove_all(path, error);
  errno = error.value();
  if (error) return cannot("remove", path);
  return removed > 0 ? sync_parent(path) : Result<>();
}

}  // namespace refit::agent
