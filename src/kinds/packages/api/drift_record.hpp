#pragma once

#include "model/meta.hpp"

namespace refit::packages {

// What was found when a Skyhook's packages were last verified on a node. One that cannot be read is no loss.
struct DriftRecord {
  Instant checked;
  std::string request;               // The value of refit.dev/verify at that time.
  std::vector<std::string> drift;    // Each of these begins with its package.
  std::vector<std::string> unknown;  // Why a package could not be verified.

  [[nodiscard]] static std::string key(std::string_view skyhook);
  [[nodiscard]] static std::optional<DriftRecord> of(const StringMap& annotations, std::string_view skyhook);
  [[nodiscard]] json::object to_json() const;
  bool operator==(const DriftRecord&) const = default;
};

}  // namespace refit::packages
