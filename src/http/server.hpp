#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/result.hpp"
#include "http/handler.hpp"
#include "kube/loop.hpp"

namespace refit {

struct KeyPair {
  std::string certificate;
  std::string key;

  bool operator==(const KeyPair&) const = default;
};

struct Address {
  std::string host;  // Empty: every address.
  std::uint16_t port = 0;
};

enum class Scheme { Http, Https };

// Serves HTTP/1.1 on the loop until it is destroyed.
class HttpServer {
 public:
  virtual ~HttpServer() = default;

  // For connections from now on. Until the first call, an HTTPS server fails every handshake.
  [[nodiscard]] virtual Result<> use(const KeyPair& pair) = 0;
  [[nodiscard]] virtual std::uint16_t port() const = 0;
};

[[nodiscard]] Result<std::unique_ptr<HttpServer>> serve(kube::Loop& loop, const Address& address,
                                                        Scheme scheme, HttpHandler handler);

}  // namespace refit
