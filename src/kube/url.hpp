#pragma once

#include <string>

#include "base/result.hpp"

namespace refit::kube {

struct Url {
  std::string scheme;
  std::string host;  // An IPv6 address keeps its brackets.
  std::string port;  // Empty if not given.
  std::string path;  // Without a trailing slash.

  [[nodiscard]] std::string authority() const { return port.empty() ? host : host + ":" + port; }
  [[nodiscard]] std::string text() const { return scheme + "://" + authority() + path; }
};

[[nodiscard]] Result<Url> parse_url(const std::string& text);

}  // namespace refit::kube
