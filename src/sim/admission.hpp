#pragma once

#include "sim/kind.hpp"
#include "sim/object.hpp"
#include "sim/refusal.hpp"

namespace refit::sim {

// Gives a new pod its defaults, its first status and its tolerations for a node that stops being Ready.
void admit_pod(json::object& pod);
[[nodiscard]] Answer<> check_pod_security(const Object& pod, const Object& ns);

// Drops what the server would not store: empty maps and lists, and fields that a custom kind's schema lacks.
// `content` may hold just some of an object's members.
void normalise(const Kind& kind, json::object& content);

// Checks names, labels, annotations and sizes. What is unchanged from `old` has passed before.
[[nodiscard]] Answer<> validate(const Kind& kind, const Object& object, const Object& old);

}  // namespace refit::sim
