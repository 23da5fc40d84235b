#include "agent/host.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include "agent/tree.hpp"
#include "base/file.hpp"

namespace refit::agent {
namespace {

// In place, because the file is often a link or a mount point that must stay one. It is cut to length last,
// so that neither a kill nor a full disk leaves it empty.
Result<> overwrite_resolver_settings(std::string_view content) {
  const Descriptor file = TRY(open_file(resolver_settings, O_WRONLY | O_CREAT, 0644));
  if (!write_all(file.get(), content) || ftruncate(file.get(), std::ssize(content)) != 0) {
    return cannot("write", resolver_settings);
  }
  return {};
}

// The directory appears whole or not at all, since the next run takes its existence for a finished copy.
Result<> fill_copy_directory(const Path& directory, const Result<Directory>& package,
                             const Result<Directory>& node_files) {
  if (TRY(is_present(directory))) return {};
  if (!package) {
    return invalid("the host has no {}, and SKYHOOK_DATA_DIR cannot supply it: {}", directory.string(),
                   package.error().message);
  }
  const Path partial = directory.string() + ".partial";
  TRY(remove_tree(partial));
  TRY(make_directories(partial));
  TRY(copy_tree(*package, partial));
  if (node_files) TRY(copy_tree(*node_files, partial));
  return rename_file(partial, directory);
}

}  // namespace

Result<> enter_root(const Path& root_mount) {
  if (chroot(root_mount.c_str()) != 0 || chdir("/") != 0)
    return cannot("enter the host's root at", root_mount);
  return {};
}

Result<Host> enter_host(const Invocation& invocation, const Settings& settings) {
  Descriptor container_root = TRY(open_file("/", O_RDONLY | O_DIRECTORY));
  const auto package = open_directory(settings.data_directory);
  const auto node_files = open_directory("/etc/nvidia-bootstrap/node-files");
  std::string resolver;
  if (settings.copy_resolv) resolver = TRY(about("COPY_RESOLV", read_file(resolver_settings, 1 << 20)));

  TRY(enter_root(invocation.root_mount));

  if (settings.copy_resolv) TRY(about("COPY_RESOLV", overwrite_resolver_settings(resolver)));
  const bool needs_package = std::holds_alternative<Mode>(invocation.task);
  if (needs_package || package) TRY(fill_copy_directory(invocation.copy_directory, package, node_files));
  return Host{std::move(container_root), invocation.root_mount, invocation.copy_directory};
}

// Not sync(), which also waits for the workloads' volumes, and for ever if one's server is gone.
Result<> sync_system() {
  std::set<dev_t> synced;
  for (const char* path :
       {"/", "/boot", "/boot/efi", "/etc", "/opt", "/usr", "/usr/local", "/var", "/var/lib"}) {
    const auto directory = open_file(path, O_RDONLY | O_DIRECTORY);
    struct stat status{};
    if (!directory || fstat(directory->get(), &status) != 0) continue;
    if (synced.insert(status.st_dev).second && syncfs(directory->get()) != 0) return cannot("sync", path);
  }
  return {};
}

}  // namespace refit::agent
