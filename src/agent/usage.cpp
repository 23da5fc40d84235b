#include "agent/usage.hpp"

#include <re2/re2.h>

#include "agent/tree.hpp"
#include "base/file.hpp"

namespace refit::agent {
namespace {

constexpr std::size_t max_table_bytes = 64 << 20;

std::string destination_of(const Path& link) {
  std::error_code gone;
  return std::filesystem::read_symlink(link, gone);
}

std::vector<std::string> open_files_of(const Path& process) {
  std::vector<std::string> files;
  const auto descriptors = open_directory(process / "fd");
  if (!descriptors) return files;
  for (const std::string& number : list_names(*descriptors).value_or(std::vector<std::string>()))
    files.push_back(destination_of(descriptors->path / number));
  return files;
}

}  // namespace

Result<std::set<std::string>> folders_in_use(const std::set<std::string>& names) {
  std::set<std::string> used;
  const auto look_in = [&](std::string_view text) {
    static const RE2 component(R"(/([-.\w]+))", RE2::Latin1);
    re2::StringPiece rest(text.data(), text.size());
    for (std::string name; RE2::FindAndConsume(&rest, component, &name);) {
      if (names.contains(name)) used.insert(name);
    }
  };
  // Any other process may end at any time. Without this one, there is no /proc to judge by.
  look_in(TRY(read_file("/proc/1/mountinfo", max_table_bytes)));
  const Directory all = TRY(open_directory("/proc"));
  const auto entries = TRY(list_names(all));
  std::set<std::string> mount_tables;
  for (const std::string& entry : entries) {
    if (entry.find_first_not_of("0123456789") != std::string::npos) continue;
    const Path process = all.path / entry;
    for (const char* link : {"cwd", "exe", "root"}) look_in(destination_of(process / link));
    for (const std::string& file : open_files_of(process)) look_in(file);
    look_in(read_file(process / "cmdline", max_table_bytes).value_or(""));
    // A process is shown only the mounts below its root.
    if (mount_tables.insert(destination_of(process / "ns/mnt") + destination_of(process / "root")).second)
      look_in(read_file(process / "mountinfo", max_table_bytes).value_or(""));
  }
  return used;
}

}  // namespace refit::agent
