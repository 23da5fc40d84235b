#include "cli/forecast/daemon_sets.hpp"

#include <algorithm>

#include "base/quantity.hpp"

namespace refit::cli {
namespace {

// The server leaves out what is empty or false, and writes quantities in its own way.
bool is_contained(JsonView part, JsonView whole, bool is_quantity = false) {
  if (part.value().is_object()) {
    return std::ranges::all_of(part.members(), [&](const auto& member) {
      const bool of_quantities = is_quantity || member.first == "resources" || member.first == "sizeLimit";
      return is_contained(member.second, whole[member.first], of_quantities);
    });
  }
  if (part.value().is_array()) {
    return std::ranges::equal(part.array(), whole.array(),
                              [](JsonView own, JsonView other) { return is_contained(own, other); });
  }
  if (!part) return true;
  if (!whole) return !part.boolean() && part.integer() == 0 && part.text().empty();
  const auto amount = parse_quantity(part.scalar());
  if (!is_quantity || !amount) return part.value() == whole.value();
  return amount->nanos == parse_quantity(whole.scalar()).value_or(Quantity{}).nanos;
}

}  // namespace

bool changes_template(JsonView manifest, JsonView last_applied, const sim::Object& stored) {
  const JsonView wanted = manifest["spec"]["template"];
  return !is_contained(wanted, stored["spec"]["template"]) ||
         !is_contained(last_applied["spec"]["template"], wanted);
}

}  // namespace refit::cli
