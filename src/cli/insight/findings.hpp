#pragma once

#include "engine/explanation.hpp"

namespace refit::cli {

using engine::Explanation;
using engine::Finding;
using engine::Outlook;

// Of all objects together.
struct Overview {
  std::vector<Finding> findings;
  std::vector<std::string> unmatched;  // Each begins with its object.
};
[[nodiscard]] Overview overview_of(std::vector<Explanation> explanations);

// Findings of one object that have the same outlook and reason.
struct FindingGroup {
  std::vector<const Finding*> findings;

  [[nodiscard]] const Finding& first() const { return *findings.front(); }
  [[nodiscard]] std::vector<std::string> nodes() const;
  // Up to `most` different causes. If they differ, each begins with its nodes.
  [[nodiscard]] std::vector<std::string> causes(std::size_t most) const;
};

// Those that are not over, the most pressing first.
[[nodiscard]] std::vector<FindingGroup> group_findings(const std::vector<Finding>& findings);

// Empty for a node with no zone label.
[[nodiscard]] std::string_view zone_of(const StringMap& labels);

}  // namespace refit::cli
