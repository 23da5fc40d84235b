#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"

namespace refit::cli {

enum class Author : std::uint8_t { Person, Kubectl };

struct Manifest {
  std::string source;  // The file, for errors.
  json::value object;
};

// The objects in YAML or JSON files, with lists opened. A path may be a folder, or "-" for standard input.
[[nodiscard]] Result<std::vector<Manifest>> read_manifests(const std::vector<std::string>& paths,
                                                           Author author = Author::Person);

// The CustomResourceDefinitions of this release, as YAML.
[[nodiscard]] std::string_view own_definitions();

}  // namespace refit::cli
