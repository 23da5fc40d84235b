#pragma once

#include <chrono>

namespace refit::agent {

// From here on SIGTERM is only noted, so that a running script can finish and be recorded, and a reader that
// goes away does not end the agent. Programs that the agent starts get the usual handling.
void catch_signals();
[[nodiscard]] bool stop_requested();

// Lets SIGTERM end the process again, also one that has already come, and sleeps. A shutdown would otherwise
// be held up until it lost patience and sent SIGKILL.
void wait_to_be_killed(std::chrono::seconds limit);

}  // namespace refit::agent
