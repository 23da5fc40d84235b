#pragma once

#include "model/meta.hpp"

namespace refit::model {

struct Namespace : Identity {
  StringMap labels;

  [[nodiscard]] static Namespace from_json(JsonView object) {
    return {Identity::from_json(object), object["metadata"]["labels"].string_map()};
  }
};

}  // namespace refit::model
