#include "kube/bulk.hpp"

#include <cstring>

namespace refit::kube {
namespace {

constexpr auto nowhere = std::string_view::npos;

// The bracket that closes the array whose first item is at `at`.
std::size_t end_of_array(std::string_view text, std::size_t at) {
  const char* const bytes = text.data();
  for (int depth = 1; at < text.size(); ++at) {
    if (bytes[at] == '"') {
      while (++at < text.size() && bytes[at] != '"') at += bytes[at] == '\\' ? 1 : 0;
    } else if (bytes[at] == '[') {
      ++depth;
    } else if (bytes[at] == ']' && --depth == 0) {
      return at;
    }
  }
  return nowhere;
}

// No string can hold an `opening`, as its quotes would be escaped there, and in these kinds no key that a
// user chooses has an array for its value.
std::string with_arrays_emptied(std::string_view text, std::string_view opening) {
  std::string kept;
  while (const void* found = memmem(text.data(), text.size(), opening.data(), opening.size())) {
    const std::size_t first_item = static_cast<const char*>(found) - text.data() + opening.size();
    const std::size_t end = end_of_array(text, first_item);
    if (end == nowhere) break;
    kept += text.substr(0, first_item);
    text.remove_prefix(end);
  }
  kept += text;
  return kept;
}

}  // namespace

std::string without_bulk(const Resource& resource, std::string_view text) {
  const bool of_nodes = resource.plural == nodes.plural;
  if (text.empty() || !resource.group.empty() || (!of_nodes && resource.plural != pods.plural)) {
    return std::string(text);
  }
  auto kept = with_arrays_emptied(text, R"(,"managedFields":[)");
  return of_nodes ? with_arrays_emptied(kept, R"(,"images":[)") : std::move(kept);
}

}  // namespace refit::kube
