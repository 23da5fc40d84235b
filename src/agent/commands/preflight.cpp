#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <map>

#include "agent/commands/actions.hpp"
#include "agent/commands/binaries.hpp"
#include "agent/commands/static_pod.hpp"
#include "base/text.hpp"

namespace refit::agent {
namespace {

constexpr std::uintmax_t mebibyte = 1 << 20;
constexpr std::uintmax_t spare_bytes = 100 * mebibyte;

// What will be written, summed for each file system.
class SpaceNeeded {
 public:
  Result<> add(const Path& directory, std::uintmax_t bytes) {
    struct stat status{};
    struct statvfs disk{};
    if (stat(directory.c_str(), &status) != 0 || statvfs(directory.c_str(), &disk) != 0) {
      return cannot("find", directory);
    }
    if ((disk.f_flag & ST_RDONLY) != 0) return invalid("{} is read-only", directory.string());
    disks_.try_emplace(status.st_dev, Disk{directory, disk.f_bavail * disk.f_frsize}).first->second.needed +=
        bytes;
    return {};
  }

  [[nodiscard]] std::vector<std::string> shortages() const {
    std::vector<std::string> found;
    for (const auto& [device, disk] : disks_) {
      if (disk.free >= disk.needed) continue;
      found.push_back(fmt::format("the disk with {} has {} MiB free and needs {} MiB",
                                  disk.directory.string(), disk.free / mebibyte,
                                  (disk.needed + mebibyte - 1) / mebibyte));
    }
    return found;
  }

 private:
  struct Disk {
    Path directory;
    std::uintmax_t free = 0;
    std::uintmax_t needed = spare_bytes;
  };
  std::map<dev_t, Disk> disks_;
};

// An upgrade copies a local etcd's data to /etc/kubernetes/tmp.
std::uintmax_t etcd_data_bytes() {
  const auto etcd = StaticPod::load("etcd");
  if (!etcd) return 0;
  std::uintmax_t total = 0;
  std::error_code unlisted;
  for (std::filesystem::recursive_directory_iterator entry(etcd->flag("data-dir"), unlisted), end;
       entry != end; entry.increment(unlisted)) {
    std::error_code no_file;
    if (const auto size = entry->file_size(no_file); !no_file) total += size;
  }
  return total;
}

Result<> check_kubeadm_file(const Path& file) {
  if (TRY(is_present(file))) return {};
  return invalid("the node has no {}, so kubeadm did not set it up", file.string());
}

Result<> check_installable(Attempt& attempt, const std::string& name, const std::string& version,
                           SpaceNeeded& space) {
  TRY(check_in_image(attempt, name, version));
  struct stat status{};
  if (fstatat(attempt.image()->descriptor.get(), name.c_str(), &status, 0) != 0) return cannot("read", name);
  const Path place = TRY(place_of(attempt, name));
  if (name == "kubelet") TRY(try_new_kubelet(attempt));
  return space.add(place.parent_path(), status.st_size);
}

}  // namespace

Result<> run_preflight(Attempt& attempt, const host::Preflight& command) {
  std::vector<std::string> faults;
  const auto check = [&](const auto& result) {
    if (!result && std::ranges::count(faults, result.error().message) == 0) {
      faults.push_back(result.error().message);
    }
  };
  check(attempt.locate("kubeadm"));
  check(attempt.locate("systemctl"));
  check(check_kubeadm_file(kubelet_config));
  check(check_kubeadm_file("/etc/kubernetes/kubelet.conf"));

  SpaceNeeded space;
  check(space.add("/etc/kubernetes", command.kubernetes_version.empty() ? 0 : etcd_data_bytes()));
  check(space.add("/var/lib/kubelet", 0));
  if (command.binaries && command.binaries->image.empty()) {
    check(about("binaries.command", attempt.locate(command.binaries->command.front())));
  } else if (command.binaries) {
    for (const char* name : host::binary_names) {
      check(check_installable(attempt, name, command.kubernetes_version, space));
    }
    warn_of_package_managers(attempt, {host::binary_names.begin(), host::binary_names.end()});
  }
  std::ranges::move(space.shortages(), std::back_inserter(faults));

  if (!command.renewal.certificates.empty()) check(check_certificates(attempt, command.renewal));
  if (!faults.empty()) return invalid("{}", join(faults, "\n"));
  attempt.note("the node passes every check");
  return {};
}

}  // namespace refit::agent
