#pragma once

#include <vector>

#include "planner/gate/node_gate.hpp"

// NodeHold: the kind of work that a person does.
namespace refit::holds {

using Answers = planner::ByName<gate::Answer>;  // By NodeHold.

void request(const planner::NodePass& pass, std::vector<gate::HoldRequest>& requests);
// After the gate has decided. An answer is cleared only once the person may safely begin.
[[nodiscard]] Answers advance(planner::NodePass& pass, gate::NodeGate& gate);

// `answer` is null until its node has been planned.
[[nodiscard]] json::object render_status(const planner::Cluster& cluster, const model::NodeHold& hold,
                                         const gate::Answer* answer, Instant now);
// The status while the server refuses a write to its node.
[[nodiscard]] json::object render_refusal(const model::NodeHold& hold, std::string_view error, Instant now);

}  // namespace refit::holds
