#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "base/time.hpp"

namespace refit::model {

// What tells one stored object, and one version of it, from any other.
struct Identity {
  std::string name;
  std::string ns;
  std::string uid;
  std::string resource_version;

  [[nodiscard]] static Identity from_json(JsonView object);
  // "namespace/name", or the bare name of a cluster-scoped object.
  [[nodiscard]] std::string key() const { return ns.empty() ? name : ns + "/" + name; }
};

struct Meta : Identity {
  std::int64_t generation = 0;
  Instant created;
  bool deleting = false;
  StringMap labels;
  StringMap annotations;

  [[nodiscard]] static Meta from_json(JsonView object);
};

// The owner reference that is marked as the controller. Empty if there is none.
struct OwnerReference {
  std::string kind;
  std::string name;
  std::string uid;

  [[nodiscard]] static OwnerReference from_json(JsonView object);
  bool operator==(const OwnerReference&) const = default;
};

struct Condition {
  std::string type;
  bool status = false;
  std::string reason;
  std::string message;

  [[nodiscard]] static Condition from_json(JsonView condition);
  bool operator==(const Condition&) const = default;
};

// The item of an object's status.conditions with this type.
[[nodiscard]] JsonView find_condition(JsonView conditions, std::string_view type);

// A list for status.conditions. A transition time is carried over from `stored` unless the status flipped.
[[nodiscard]] json::array conditions_to_json(const std::vector<Condition>& conditions, JsonView stored,
                                             std::int64_t generation, Instant now);

// Empty if the key is absent.
[[nodiscard]] std::string_view value_of(const StringMap& map, std::string_view key);
// The rest of each key that begins so.
[[nodiscard]] std::vector<std::string> names_after(std::string_view prefix, const StringMap& map);
[[nodiscard]] Instant time_of(JsonView time);
// One that is not negative. The error begins with `field`.
[[nodiscard]] Result<Duration> duration_in(std::string_view field, JsonView value, Duration otherwise = {});

}  // namespace refit::model
