#pragma once

#include <memory>

#include "base/json.hpp"
#include "kube/clock.hpp"
#include "kube/list.hpp"
#include "kube/transport.hpp"

namespace refit::kube {

// Hears of a collection. Views last only for the call.
class WatchSink {
 public:
  virtual ~WatchSink() = default;

  // A list is one snapshot: begin, every object, end. A list that fails part-way just begins again.
  virtual void list_begin() = 0;
  virtual void list_item(JsonView object) = 0;
  virtual void list_end(std::string_view resource_version) = 0;

  virtual void changed(JsonView object) = 0;
  virtual void deleted(JsonView object) = 0;

  // A list or watch failed, and will be tried again.
  virtual void failed(const Error& /*error*/) {}
};

// Lists, then watches until the handle is dropped: resumes after a closed stream, lists again after 410,
// backs off on errors. A kind whose definition is absent is an empty list until it appears.
[[nodiscard]] std::unique_ptr<Call> watch(Transport& transport, Clock& clock, Query query, WatchSink& sink);

}  // namespace refit::kube
