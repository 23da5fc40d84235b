#include "authoring/snapshot.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "base/encoding.hpp"
#include "base/file.hpp"

namespace refit::authoring {
namespace {

constexpr std::size_t most_bytes_compared = 64 << 20;

std::string content_of(const agent::Path& path, const struct stat& status) {
  std::error_code unreadable;
  if (S_ISLNK(status.st_mode)) return std::filesystem::read_symlink(path, unreadable);
  if (!S_ISREG(status.st_mode)) return {};
  // One that is too large or may not be read is judged by its size and time.
  const auto bytes = read_file(path, most_bytes_compared);
  return bytes ? sha256_hex(*bytes)
               : fmt::format("{} {}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

}  // namespace

Result<Snapshot> Snapshot::take(const agent::Path& root, const Filter& is_left_out, const Snapshot& earlier) {
  namespace fs = std::filesystem;
  Snapshot snapshot;
  std::error_code error;
  for (fs::recursive_directory_iterator walk(root, fs::directory_options::skip_permission_denied, error);
       !error && walk != fs::recursive_directory_iterator(); walk.increment(error)) {
    struct stat status{};
    if (lstat(walk->path().c_str(), &status) != 0) return agent::cannot("inspect", walk->path());
    const std::string path =
        walk->path().string().substr(root.string().size()) + (S_ISDIR(status.st_mode) ? "/" : "");
    if (is_left_out(path)) continue;
    Item& item = snapshot.items_[path];
    item.stamp = fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                             status.st_ctim.tv_nsec);
    const auto known = earlier.items_.find(path);
    const bool is_untouched = known != earlier.items_.end() && known->second.stamp == item.stamp;
    item.description = is_untouched
                           ? known->second.description
                           : fmt::format("{:o} {}", status.st_mode, content_of(walk->path(), status));
  }
  if (error) return fail(ErrorKind::Unavailable, "cannot list {}: {}", root.string(), error.message());
  return snapshot;
}

std::vector<Change> Snapshot::changes_since(const Snapshot& earlier) const {
  std::vector<Change> changes;
  for (const auto& [path, item] : items_) {
    const auto old = earlier.items_.find(path);
    if (old == earlier.items_.end()) {
      changes.push_back({Change::Kind::Added, path});
    } else if (old->second.description != item.description) {
      changes.push_back({Change::Kind::Modified, path});
    }
  }
  for (const auto& [path, item] : earlier.items_) {
    if (!items_.contains(path)) changes.push_back({Change::Kind::Removed, path});
  }
  std::ranges::stable_sort(changes, {}, &Change::path);
  return changes;
}

}  // namespace refit::authoring
