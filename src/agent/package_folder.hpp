#pragma once

#include "agent/config.hpp"
#include "agent/files.hpp"

// A package as it lies on a disk: a node's, or its author's.
namespace refit::agent {

// Judges the text of the package's config.json against the files beside it.
[[nodiscard]] ConfigReport parse_config_in(const Path& package, std::string_view text);
// Reads it too, and prints its warnings.
[[nodiscard]] Result<Config> load_config(const Path& package);

// A link can lead from the package to any of the node's own files.
[[nodiscard]] Result<bool> is_part_of(const Path& package, const Path& path);

// An error if it has one that may not be used.
[[nodiscard]] Result<bool> has_root_dir(const Path& package);

}  // namespace refit::agent
