#pragma once

#include "kinds/packages/rollout.hpp"

namespace refit::packages {

// The maps of a status that repeat what the nodes say. They are cut down gradually until the object fits.
class NodeMaps {
 public:
  NodeMaps(const Rollout& rollout, const Batches& batches, const model::Settings& settings);

  [[nodiscard]] static bool is_one(std::string_view key);
  // They are most of a large status, so they are compared with the stored ones in place.
  void add_changes(json::object& patch) const;
  // What is left out, for the admin. Empty if nothing is.
  [[nodiscard]] std::string truncation() const;

 private:
  struct Listed {
    std::string_view node;
    const NodeReports::Row* row;
  };
  // Gives what a map should have for a node, or null.
  using Wanted = std::function<const json::value*(const Listed&)>;

  void add_changes(json::object& patch, std::string_view map, const Wanted& wanted) const;
  [[nodiscard]] bool has_state(const Listed& each) const;
  [[nodiscard]] bool has_status(const Listed& each) const;
  [[nodiscard]] bool has_boot_id(const Listed& each) const;
  [[nodiscard]] std::size_t bytes() const;

  const Rollout& rollout_;
  const Batches& batches_;
  bool only_batch_;
  std::vector<Listed> listed_;  // In order of name.
  std::size_t cuts_ = 0;
};

}  // namespace refit::packages
