#include "kube/bulk.hpp"

#include <cstring>

namespace refit::kube {
namespace {

constexpr auto nowhere = std::string_view::npos;

// Whether the "]" after these `items` certainly closes their array, as it does in nearly all managedFields.
// It does if no other array has opened and the last quote ends a string. One that begins a string follows
// punctuation or a space, and one inside a string follows a backslash.
bool closes_at_next_bracket(std::string_view items) {
  const auto quote = items.rfind('"');
  if (quote == nowhere || quote == 0 || items.contains('[')) return false;
  return !std::string_view("{,:\\ \t\r\n").contains(items[quote - 1]);
}

// The bracket that closes the array whose first item is at `at`.
std::size_t end_of_array(std::string_view text, std::size_t at) {
  const auto next = text.find(']', at);
  if (next == nowhere || closes_at_next_bracket(text.substr(at, next - at))) return next;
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
