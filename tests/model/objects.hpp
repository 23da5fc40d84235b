#pragma once

#include <gmock/gmock.h>

#include <string_view>

#include "base/yaml.hpp"

namespace refit::model {

using testing::HasSubstr;

// From the inside of a YAML flow mapping.
inline json::value object_of(std::string_view inside) {
  return parse_yaml(fmt::format("{{{}}}", inside)).value().front();
}

}  // namespace refit::model
