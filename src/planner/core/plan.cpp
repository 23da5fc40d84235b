#include "planner/core/plan.hpp"

#include <span>

#include "base/text.hpp"

namespace refit::planner {

void set_finalizer(json::object& patch, std::vector<std::string> finalizers, std::string_view name,
                   bool wanted) {
  std::erase(finalizers, name);
  if (wanted) finalizers.emplace_back(name);
  object_at(patch, {"metadata"})["finalizers"] = to_json(finalizers);
}

std::string some_of(const std::vector<std::string>& names, std::size_t most) {
  if (names.size() <= most) return join(names, ", ");
  return fmt::format("{} and {} more", join(std::span(names).first(most), ", "), names.size() - most);
}

std::string some_lines(std::vector<std::string> lines) {
  if (lines.size() > nodes_explained) {
    lines[nodes_explained] = fmt::format("and {} more", lines.size() - nodes_explained);
    lines.resize(nodes_explained + 1);
  }
  return join(lines, "; ");
}

}  // namespace refit::planner
