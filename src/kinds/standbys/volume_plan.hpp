#pragma once

#include <optional>
#include <string>
#include <variant>

#include "kinds/standbys/memory.hpp"
#include "kinds/standbys/report.hpp"

namespace refit::standbys {

// An API server gives a request up after a minute. A creation leaves within the other minute, or not at all.
inline constexpr Duration time_to_send = 50s;
inline constexpr Duration creation_afterlife = 2min;

// Stores the patch, which notes `pending` on the claim, and only then creates the standby. So that no leader
// can overlook one that arrives late, neither the note nor the finalizer goes while it still could.
struct Attach {
  model::Identity claim;
  json::object patch;
  model::Identity disk;
  model::PendingStandby pending;
  Terms terms;
};

struct PatchClaim {
  model::Identity claim;
  json::object patch;
  std::string read_first;  // The name of an attachment that the watch may not have shown yet, if any.
};

// The first request of a release, which takes the steering label away.
struct Announce {
  model::Identity attachment;
  json::object patch;
};

// Reads the node and its pods from the server, and plans again.
struct Confirm {};

struct Detach {
  model::Identity attachment;
};

struct Request {
  std::string node;  // Empty if it is about the claim alone.
  std::variant<Attach, PatchClaim, Announce, Confirm, Detach> action;
};

struct Urgency {
  bool delays_pods = false;  // A drain waits for it, or a pod for its slot.
  std::int64_t missing = 0;

  auto operator<=>(const Urgency&) const = default;
};

struct VolumePlan {
  std::optional<Request> request;
  Urgency urgency;
  std::optional<Report> report;  // Empty if Refit has no business with the claim.
  std::optional<Instant> wake_at;
};

// The one next thing to do for a claim, from how things stand. It brings the times in `memory` up to date.
[[nodiscard]] VolumePlan plan_volume(const Objects& objects, const planner::Names& held,
                                     const std::string& claim, Memory& memory, Instant now);

}  // namespace refit::standbys
