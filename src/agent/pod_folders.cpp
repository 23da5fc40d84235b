#include "agent/pod_folders.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "agent/boot.hpp"
#include "agent/signals.hpp"
#include "base/encoding.hpp"
#include "base/time.hpp"
#include "base/visit.hpp"

namespace refit::agent {

Result<PodFolders> PodFolders::open() {
  Directory marks = TRY(open_directory(visit::marks_folder));
  Directory control = TRY(open_directory(visit::control_folder));
  return PodFolders{std::move(marks), std::move(control)};
}

bool PodFolders::has(const std::string& mark) const {
  return faccessat(marks.descriptor.get(), mark.c_str(), F_OK, 0) == 0;
}

bool PodFolders::has_all(const std::vector<std::string>& wanted) const {
  return std::ranges::all_of(wanted, [&](const std::string& mark) { return has(mark); });
}

Result<> PodFolders::leave(const std::string& mark) const {
  const Descriptor file(openat(marks.descriptor.get(), mark.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
  if (!file || fsync(marks.descriptor.get()) != 0) return cannot("write", marks.path / mark);
  return {};
}

bool PodFolders::is_closed() const {
  struct stat status{};
  return fstatat(control.descriptor.get(), std::string(visit::closed_file).c_str(), &status, 0) == 0 &&
         status.st_size > 0;
}

Result<bool> PodFolders::note_boot() const {
  constexpr std::string_view prefix = "boot.";
  const std::string own = std::string(prefix) + sha256_hex(TRY(present_boot()).text());
  const auto names = TRY(list_names(marks));
  TRY(leave(own));
  return std::ranges::any_of(
      names, [&](const std::string& name) { return name.starts_with(prefix) && name != own; });
}

std::string_view PodFolders::await_turn(const std::vector<std::string>& after, bool had_begun) const {
  for (;; std::this_thread::sleep_for(10ms)) {
    if (stop_requested()) return "the container is being stopped";
    const bool has_turn = has_all(after);
    if (is_closed() && !(had_begun && has_turn)) return "the operator has closed the visit";
    if (has_turn) return "";
  }
}

}  // namespace refit::agent
