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
void empty_arrays(std::string& text, std::string_view opening) {
  auto kept = text.begin();
  std::string_view rest = text;
  const auto keep = [&](std::string_view part) {
    std::memmove(&*kept, part.data(), part.size());
    kept += std::ssize(part);
  };
  while (const void* found = memmem(rest.data(), rest.size(), opening.data(), opening.size())) {
    const std::size_t first_item = static_cast<const char*>(found) - rest.data() + opening.size();
    const std::size_t end = end_of_array(rest, first_item);
    if (end == nowhere) break;
    keep(rest.substr(0, first_item));
    rest.remove_prefix(end);
  }
  keep(rest);
  text.erase(kept, text.end());
}

}  // namespace

std::string without_bulk(const Resource& resource, std::string text) {
  if (text.empty() || !is_of_nodes_or_pods(resource)) return text;
  empty_arrays(text, R"(,"managedFields":[)");
  if (resource.plural == nodes.plural) empty_arrays(text, R"(,"images":[)");
  return text;
}

}  // namespace refit::kube
