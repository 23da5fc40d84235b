#pragma once

#include <functional>
#include <memory>

#include "kube/credentials.hpp"

namespace refit::kube {

// Runs a credential plugin beside the loop, with our standard error. Calls `done` once, never from inside
// this call. Dropping the handle kills the plugin.
[[nodiscard]] std::unique_ptr<Call> run_exec_plugin(Loop& loop, const ExecPlugin& plugin,
                                                    std::move_only_function<void(Result<Credential>)> done);

}  // namespace refit::kube
