#include "agent/tree.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <span>

namespace refit::agent {
namespace {

bool copy_bytes(int from, int to) {
  ssize_t count = 0;
  do {
    count = TEMP_FAILURE_RETRY(sendfile(to, from, nullptr, std::size_t{1} << 24));
  } while (count > 0);
  return count == 0;
}

Result<Descriptor> open_in(const Directory& directory, const std::string& name) {
  Descriptor entry(openat(directory.descriptor.get(), name.c_str(), O_RDONLY | O_CLOEXEC));
  if (!entry) return cannot("open", directory.path / name);
  return entry;
}

Result<> copy_link(const Directory& source, const std::string& name, const Path& target) {
  std::array<char, PATH_MAX> destination{};
  if (readlinkat(source.descriptor.get(), name.c_str(), destination.data(), destination.size() - 1) < 0) {
    return cannot("read", source.path / name);
  }
  return replace_with_link(target, destination.data());
}

Result<> copy_entry(const Directory& source, const std::string& name, const Path& target) {
  const Path path = source.path / name;
  struct stat status{};
  if (fstatat(source.descriptor.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
    return cannot("read", path);
  }
  if (S_ISLNK(status.st_mode)) return copy_link(source, name, target);
  if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) {
    return invalid("{} is not a file, a directory or a link; have a step create it", path.string());
  }
  const mode_t mode = status.st_mode & ALLPERMS;
  if (S_ISREG(status.st_mode)) {
    // A link such as /bin would be replaced like any other, and cut the node off from all that is behind it.
    if (std::error_code missing; std::filesystem::is_directory(target, missing))
      return invalid("cannot write {}: Is a directory", target.string());
    return copy_file(source, name, target, mode);
  }
  Descriptor entry = TRY(open_in(source, name));
  TRY(make_directory(target, mode));
  return copy_tree({std::move(entry), path}, target);
}

}  // namespace

Result<Directory> open_directory(const Path& path) {
  Descriptor descriptor = TRY(open_file(path, O_RDONLY | O_DIRECTORY));
  return Directory{std::move(descriptor), path};
}

Result<std::vector<std::string>> list_names(const Directory& directory) {
  dirent** entries = nullptr;
  const int count = scandirat(directory.descriptor.get(), ".", &entries, nullptr, nullptr);
  if (count < 0) return cannot("list", directory.path);
  std::vector<std::string> names;
  for (dirent* entry : std::span(entries, count)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
    std::free(entry);
  }
  std::free(static_cast<void*>(entries));
  std::ranges::sort(names);
  return names;
}

Result<> copy_file(const Directory& source, const std::string& name, const Path& target, mode_t mode) {
  const Descriptor original = TRY(open_in(source, name));
  return replace_file(target, mode, [&](int copy) { return copy_bytes(original.get(), copy); });
}

Result<> copy_tree(const Directory& source, const Path& target) {
  const auto names = TRY(list_names(source));
  for (const std::string& name : names) TRY(copy_entry(source, name, target / name));
  return {};
}

}  // namespace refit::agent
