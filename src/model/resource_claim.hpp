#pragma once

#include <string>
#include <vector>

#include "model/meta.hpp"

namespace refit::model {

// A claim on devices, through dynamic resource allocation.
struct ResourceClaim : Identity {
  bool allocated = false;
  std::vector<std::string> drivers;

  [[nodiscard]] static ResourceClaim from_json(JsonView object) {
    const auto allocation = object["status"]["allocation"];
    ResourceClaim claim{Identity::from_json(object), static_cast<bool>(allocation)};
    for (const JsonView device : allocation["devices"]["results"].array())
      claim.drivers.push_back(device["driver"].string());
    return claim;
  }
};

}  // namespace refit::model
