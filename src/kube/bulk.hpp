#pragma once

#include <string>
#include <string_view>

#include "kube/resource.hpp"

namespace refit::kube {

// The server's text of nodes or pods, with their managedFields and the nodes' lists of images emptied. Those
// are half of it, nothing reads them, and to skip them is several times quicker than to parse them. The text
// of any other kind stays as it is.
[[nodiscard]] std::string without_bulk(const Resource& resource, std::string_view text);

// These two kinds bring nearly all the bytes and events.
[[nodiscard]] inline bool is_of_nodes_or_pods(const Resource& resource) {
  return resource.group.empty() && (resource.plural == nodes.plural || resource.plural == pods.plural);
}

}  // namespace refit::kube
