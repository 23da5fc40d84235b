#include "agent/commands/endpoint.hpp"

#include <arpa/inet.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <re2/re2.h>
#include <sys/socket.h>

#include <array>
#include <memory>

#include "base/file.hpp"
#include "base/text.hpp"

namespace refit::agent {
namespace {

template <typename T, auto release>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(release), release>>;
using Stream = Owned<BIO, &BIO_free_all>;

// The configuration would be the host's, and name modules that a static program cannot load.
void start_openssl() { OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr); }

std::string der_of(const X509* certificate) {
  std::string der(std::max(i2d_X509(certificate, nullptr), 0), '\0');
  auto* next = reinterpret_cast<unsigned char*>(der.data());
  i2d_X509(certificate, &next);
  return der;
}

std::string place_name(const Endpoint& endpoint) {
  return fmt::format("{} port {}", endpoint.address, endpoint.port);
}

Result<Descriptor> connect_to(const Endpoint& endpoint) {
  sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(endpoint.port)};
  sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(endpoint.port)};
  const bool is_v4 = inet_pton(AF_INET, endpoint.address.c_str(), &v4.sin_addr) == 1;
  if (!is_v4 && inet_pton(AF_INET6, endpoint.address.c_str(), &v6.sin6_addr) != 1) {
    return invalid("{} is not an IP address", endpoint.address);
  }
  const auto* address =
      is_v4 ? reinterpret_cast<const sockaddr*>(&v4) : reinterpret_cast<const sockaddr*>(&v6);
  Descriptor connection(socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  constexpr timeval patience{.tv_sec = 5};
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO}) {
    setsockopt(connection.get(), SOL_SOCKET, option, &patience, sizeof patience);
  }
  if (!connection || connect(connection.get(), address, is_v4 ? sizeof v4 : sizeof v6) != 0) {
    return cannot("connect to", place_name(endpoint));
  }
  return connection;
}

// HTTP/1.0, in which a body is never chunked and ends with the connection.
std::string exchange(BIO* stream, std::string_view path) {
  constexpr std::size_t max_bytes = 64 << 10;
  BIO_puts(stream, fmt::format("GET {} HTTP/1.0\r\n\r\n", path).c_str());
  std::string text;
  std::array<char, 4096> buffer{};
  for (std::size_t count = 0;
       text.size() < max_bytes && BIO_read_ex(stream, buffer.data(), buffer.size(), &count) == 1;) {
    text.append(buffer.data(), count);
  }
  return text;
}

}  // namespace

Result<Reply> fetch(const Endpoint& endpoint, std::string_view path) {
  start_openssl();
  const Descriptor connection = TRY(connect_to(endpoint));
  Stream stream(BIO_new_fd(connection.get(), BIO_NOCLOSE));
  Reply reply;
  if (endpoint.tls) {
    const Owned<SSL_CTX, &SSL_CTX_free> context(SSL_CTX_new(TLS_client_method()));
    invariant(context != nullptr, "OpenSSL can make a client");
    stream.reset(BIO_push(BIO_new_ssl(context.get(), /*client=*/1), stream.release()));
    if (BIO_do_handshake(stream.get()) != 1) {
      return fail(ErrorKind::Unavailable, "{} completes no TLS handshake", place_name(endpoint));
    }
    SSL* session = nullptr;
    BIO_get_ssl(stream.get(), &session);
    reply.certificate = der_of(SSL_get0_peer_certificate(session));
  }
  if (path.empty()) return reply;
  static const RE2 response(R"((?s)HTTP/1\.\d (\d{3}).*?\r\n\r\n(.*))", RE2::Latin1);
  if (RE2::FullMatch(exchange(stream.get(), path), response, &reply.status, &reply.body)) return reply;
  return fail(ErrorKind::Unavailable, "{} gives no answer to {}", place_name(endpoint), path);
}

Result<std::string> read_certificate(const Path& file) {
  start_openssl();
  const std::string text = TRY(read_file(file, 1 << 20));
  const Stream stream(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
  const Owned<X509, &X509_free> certificate(PEM_read_bio_X509(stream.get(), nullptr, nullptr, nullptr));
  if (!certificate) return invalid("{} holds no certificate", file.string());
  return der_of(certificate.get());
}

Result<std::set<std::string>> listeners_on(std::uint16_t port) {
  // The columns are: number, local address, remote address, state (0A listens), five more, and the socket.
  const RE2 listener(fmt::format(R"( *\d+: \w+:{:04X} \S+ 0A(?: +\S+){{5}} +(\d+).*)", port));
  std::set<std::string> sockets;
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    if (!TRY(is_present(table))) continue;  // IPv6 can be turned off.
    const std::string text = TRY(read_file(table, 256 << 20));
    for (const std::string_view line : split(text, '\n')) {
      if (std::string number; RE2::FullMatch(line, listener, &number)) sockets.insert(number);
    }
  }
  return sockets;
}

}  // namespace refit::agent
