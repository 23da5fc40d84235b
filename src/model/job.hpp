#pragma once

#include <memory>
#include <string>

#include "model/meta.hpp"
#include "model/package_pod.hpp"

namespace refit::model {

// A Job in the operator's namespace.
struct Job : Identity {
  static constexpr std::string_view kind = "Job";
  static constexpr std::string_view plural = "jobs";
  static constexpr std::string_view last_container = "done";

  // As its template has it. Null unless it runs a stage, and again once its success has been recorded.
  std::shared_ptr<const PackagePod> package;
  std::string node;
  OwnerReference owner;
  Instant created;
  Instant started;  // Or resumed.
  Instant completed;
  bool restarts_in_place = false;
  bool deleting = false;
  bool to_suspend = false;
  bool suspended = false;  // Its controller has heard of that.
  bool resuming = false;   // Its controller has yet to hear that that is over.
  bool complete = false;
  std::string failure;  // Its controller's reason, once it has failed.
  bool recorded = false;
  bool over_restart_limit = false;
  std::int64_t live_pods = 0;
  std::int64_t failed_pods = 0;

  [[nodiscard]] static Job from_json(JsonView object);
};

}  // namespace refit::model
