#include "planner/plan.hpp"

#include <span>

#include "base/text.hpp"

namespace refit::planner {

std::string some_of(const std::vector<std::string>& names, std::size_t most) {
  if (names.size() <= most) return join(names, ", ");
  return fmt::format("{} and {} more", join(std::span(names).first(most), ", "), names.size() - most);
}

}  // namespace refit::planner
