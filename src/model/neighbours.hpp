#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/node.hpp"

// The marks by which other tools say that they have a node.
namespace refit::model {

struct NeighbourMark {
  enum class Place : std::uint8_t { Annotation, Label, Taint };
  enum class Meaning : std::uint8_t {
    Removing,  // The node is about to be deleted.
    Claimed,   // It is to stay out of service.
    Working,   // The tool is disrupting it, and will finish by itself.
    // The same on a cordoned node. On another, the tool is only waiting its turn, or has left a stale mark.
    WorkingIfCordoned,
  };

  std::string_view tool;
  Meaning meaning;
  Place place;
  std::string_view key;
  std::span<const std::string_view> values;  // Empty means any.

  // As in "kured (annotation KEY)".
  [[nodiscard]] std::string text() const;
};

[[nodiscard]] std::vector<const NeighbourMark*> neighbour_marks_on(const Node& node);
// It has a deletion timestamp, or an autoscaler's taint.
[[nodiscard]] bool is_being_removed(const Node& node);

}  // namespace refit::model
