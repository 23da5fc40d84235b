#pragma once

#include <string>
#include <vector>

#include "agent/files.hpp"

namespace refit::agent {

// An open directory. It stays readable after the agent has left the root that it lies in.
struct Directory {
  Descriptor descriptor;
  Path path;  // For messages.
};

[[nodiscard]] Result<Directory> open_directory(const Path& path);
// Sorted, without "." and "..".
[[nodiscard]] Result<std::vector<std::string>> list_names(const Directory& directory);

// Replaces `target` atomically.
[[nodiscard]] Result<> copy_file(const Directory& source, const std::string& name, const Path& target,
                                 mode_t mode);

// Lays the content of `source` over the directory `target`. Files keep their modes, and links stay links. A
// directory that `target` has already, or a link to one, is entered and not altered. Any other link there is
// replaced, never written through: it may lead to /dev/null, or to a file that belongs to something else.
[[nodiscard]] Result<> copy_tree(const Directory& source, const Path& target);

}  // namespace refit::agent
