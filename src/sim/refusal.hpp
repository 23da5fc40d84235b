#pragma once

#include <expected>
#include <string>

#include "kube/transport.hpp"
#include "sim/kind.hpp"

namespace refit::sim {

// A failed Status. Reasons and messages are the real server's, since clients pass them on to people.
struct Refusal {
  int code = 500;
  std::string reason;
  std::string message;
  json::object details;

  [[nodiscard]] json::object status() const;
  [[nodiscard]] kube::Response response() const;
};

template <typename T = void>
using Answer = std::expected<T, Refusal>;

[[nodiscard]] std::unexpected<Refusal> bad_request(std::string message);
[[nodiscard]] std::unexpected<Refusal> expired(std::string message);
[[nodiscard]] std::unexpected<Refusal> not_found(const Kind& kind, std::string_view name);
[[nodiscard]] std::unexpected<Refusal> already_exists(const Kind& kind, std::string_view name);
[[nodiscard]] std::unexpected<Refusal> conflict(const Kind& kind, std::string_view name,
                                                std::string_view why);
[[nodiscard]] std::unexpected<Refusal> invalid_field(const Kind& kind, std::string_view name,
                                                     std::string_view field, std::string_view why);

}  // namespace refit::sim
