#pragma once

#include "kube/transport.hpp"

namespace refit::kube {

// The API server looks at a user's rights first, so it forbids a list of a kind that it does not have, and
// kubectl makes no role for such a kind. Over this transport that list is not found, as it is for an admin.
[[nodiscard]] std::unique_ptr<Transport> telling_missing_kinds(std::unique_ptr<Transport> inner);

}  // namespace refit::kube
