#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "agent/files.hpp"

namespace refit::agent {

// A port of one of the node's own programs.
struct Endpoint {
  std::string address;  // An IP address.
  std::uint16_t port = 0;
  bool tls = false;
};

struct Reply {
  int status = 0;
  std::string body;
  std::string certificate;  // In DER, if the endpoint has TLS.
};

// An anonymous GET, or with an empty `path` only a connection. Like the kubelet's probes it verifies no
// certificate, and sends nothing that would need it.
[[nodiscard]] Result<Reply> fetch(const Endpoint& endpoint, std::string_view path);
// The first in a PEM file, in DER.
[[nodiscard]] Result<std::string> read_certificate(const Path& file);
// The kernel's numbers for the sockets that listen on a port. A program that restarts gets a new one.
[[nodiscard]] Result<std::set<std::string>> listeners_on(std::uint16_t port);

}  // namespace refit::agent
