#include "kube/bulk.hpp"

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

// The quote that closes the string which opens at `at`, or the end of a text that was cut.
std::size_t end_of_string(std::string_view text, std::size_t at) {
  while ((at = text.find('"', at + 1)) != nowhere) {
    const std::size_t backslashes = at - text.find_last_not_of('\\', at - 1) - 1;
    if (backslashes % 2 == 0) return at;
  }
  return text.size();
}

// The bracket that closes the array whose first item is at `at`.
std::size_t end_of_array(std::string_view text, std::size_t at) {
  const auto next = text.find(']', at);
  if (next == nowhere || closes_at_next_bracket(text.substr(at, next - at))) return next;
  for (int depth = 1; at < text.size(); ++at) {
    if (text[at] == '"') {
      at = end_of_string(text, at);
    } else if (text[at] == '[') {
      ++depth;
    } else if (text[at] == ']' && --depth == 0) {
      return at;
    }
  }
  return nowhere;
}

}  // namespace

std::string without_bulk(const Resource& resource, std::string_view text) {
  if (!is_of_nodes_or_pods(resource)) return std::string(text);
  // No string can hold these, as their quotes would be escaped there, and in these kinds no key that a user
  // chooses has an array for its value.
  const auto opens_bulk = [of_nodes = resource.plural == nodes.plural](std::string_view before) {
    return before.ends_with(R"(,"managedFields":[)") || (of_nodes && before.ends_with(R"(,"images":[)"));
  };
  std::string kept;
  kept.reserve(text.size());
  std::size_t from = 0;
  for (auto at = text.find('['); at != nowhere; at = text.find('[', at)) {
    const auto before = text.substr(from, ++at - from);
    if (!opens_bulk(before)) continue;
    at = end_of_array(text, at);
    if (at == nowhere) break;
    kept += before;
    from = at;
  }
  kept += text.substr(from);
  return kept;
}

}  // namespace refit::kube
