#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/json.hpp"
#include "kube/resource.hpp"
#include "kube/transport.hpp"

namespace refit::kube {

struct Query {
  Resource resource;
  std::string ns;  // Empty: all namespaces.
  std::string label_selector;
  std::string field_selector;

  // The collection's path, with `parameters` (already escaped, not empty) and the selectors as its query.
  [[nodiscard]] std::string path(std::string_view parameters) const;
};

// Reads one current snapshot, page by page. A view lasts only for its call; items of built-in kinds have no
// `kind` or `apiVersion`, and none has its bulk (bulk.hpp). `done` gets the snapshot's resourceVersion. A
// kind whose definition is absent is NotFound, and a snapshot that expired between pages is a Conflict.
[[nodiscard]] std::unique_ptr<Call> list(Transport& transport, Query query,
                                         std::move_only_function<void(JsonView)> on_item,
                                         std::move_only_function<void(Result<std::string>)> done);

}  // namespace refit::kube
