#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <string_view>
#include <utility>

#include "base/result.hpp"

namespace refit::agent {

using Path = std::filesystem::path;

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

// "cannot <action> <path>: <errno's text>", with a remedy where one is known.
[[nodiscard]] std::unexpected<Error> cannot(std::string_view action, const Path& path);

// Scripts inherit no descriptor that this opens. A missing file is NotFound, and a taken name a Conflict.
[[nodiscard]] Result<Descriptor> open_file(const Path& path, int flags, mode_t mode = 0);
// False, with errno set, if a write fails.
bool write_all(int descriptor, std::string_view bytes);

// An error when it cannot tell: taking an unreadable flag for a missing one would repeat a reboot.
[[nodiscard]] Result<bool> is_present(const Path& path);
[[nodiscard]] Result<Path> resolve_links(const Path& path);
[[nodiscard]] bool is_mounted_noexec(const Path& path);

// What follows has reached the disk on return, because a reboot may be the very next thing. A reader sees a
// file's old content or its new, never a part.
[[nodiscard]] Result<> make_directories(const Path& path);
// It never exists with another mode. One that is there already is left as it is.
[[nodiscard]] Result<> make_directory(const Path& path, mode_t mode);
[[nodiscard]] Result<> write_file(const Path& path, std::string_view content);  // Makes its directories.
[[nodiscard]] Result<> replace_file(const Path& path, mode_t mode, const std::function<bool(int)>& fill);
[[nodiscard]] Result<> replace_with_link(const Path& path, const Path& destination);
[[nodiscard]] Result<> replace_with_hard_link(const Path& path, const Path& existing);
[[nodiscard]] Result<> rename_file(const Path& from, const Path& to);
[[nodiscard]] Result<> remove_tree(const Path& path);  // A file or a directory. It need not exist.

}  // namespace refit::agent
