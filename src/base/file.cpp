#include "base/file.hpp"

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

namespace refit {

Result<std::string> read_file(const std::string& path, std::size_t max_bytes) {
  const auto unreadable = [&] {
    return fail(errno == ENOENT ? ErrorKind::NotFound : ErrorKind::Invalid, "cannot read {}: {}", path,
                std::strerror(errno));
  };
  const std::unique_ptr<FILE, decltype([](FILE* open) { std::fclose(open); })> file(
      std::fopen(path.c_str(), "rbe"));
  if (!file) return unreadable();
  std::string bytes;
  std::array<char, 65536> buffer{};
  while (const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), file.get())) {
    bytes.append(buffer.data(), count);
    if (bytes.size() > max_bytes) return invalid("{} is larger than the limit of {} bytes", path, max_bytes);
  }
  if (std::ferror(file.get()) != 0) return unreadable();
  return bytes;
}

}  // namespace refit
