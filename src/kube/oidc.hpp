#pragma once

#include <functional>
#include <memory>

#include "kube/credentials.hpp"

namespace refit::kube {

// Completes a credential with the provider's ID token. One that has expired is refreshed, and the new tokens
// are stored in the kubeconfig, since the old refresh token may be spent. Calls `done` once, never from
// inside this call.
[[nodiscard]] std::unique_ptr<Call> add_id_token(Loop& loop, const OidcProvider& provider,
                                                 Credential credential,
                                                 std::move_only_function<void(Result<Credential>)> done);

}  // namespace refit::kube
