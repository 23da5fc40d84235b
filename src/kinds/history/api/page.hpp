#pragma once

#include "kube/list.hpp"
#include "model/meta.hpp"

namespace refit::history {

// The history is a ring of ConfigMaps in the operator's namespace. A new page takes the place of the oldest.
struct Page {
  static constexpr std::int64_t ring_size = 512;
  static constexpr std::size_t max_bytes = 32 << 10;

  std::int64_t number = 0;  // Counts up for ever.
  std::string visits;       // A line of JSON for each.

  [[nodiscard]] static kube::Query query(const std::string& ns);
  // Empty for one of a later format.
  [[nodiscard]] static std::optional<Page> from_json(JsonView config_map);
  [[nodiscard]] std::string name() const;
  [[nodiscard]] json::object manifest(const std::string& ns) const;
};

}  // namespace refit::history
