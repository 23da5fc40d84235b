#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "http/server.hpp"

namespace refit::op {

// Certificates and keys are PEM throughout.
struct Certificates {
  std::string authorities;  // One or more.
  KeyPair pair;
};

// A new authority, and a server pair that it has signed for these DNS names. Both last 365 days, from five
// minutes ago. The authority's key is thrown away.
[[nodiscard]] Certificates issue_certificates(const std::vector<std::string>& names, Instant now);

// When the pair expires, or why a client that trusts the authorities could not reach those names through it.
[[nodiscard]] Result<Instant> check_certificates(const Certificates& certificates,
                                                 const std::vector<std::string>& names, Instant now);

// Whether the certificate leads to one of the authorities, at whatever time.
[[nodiscard]] bool vouches_for(std::string_view authorities, std::string_view certificate);

// The same text if none has expired.
[[nodiscard]] std::string without_expired(std::string_view authorities, Instant now);

}  // namespace refit::op
