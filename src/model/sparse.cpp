#include "model/sparse.hpp"

namespace refit::model {

void put(json::object& object, std::string_view key, json::value value) {
  const JsonView view(value);
  if (view.boolean() || view.integer() != 0 || !view.text().empty() || !view.array().empty() ||
      !view.object().empty()) {
    object[key] = std::move(value);
  }
}

void put_time(json::object& object, std::string_view key, std::optional<Instant> time) {
  if (time) object[key] = format_time(*time);
}

}  // namespace refit::model
