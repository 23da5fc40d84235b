#include "http/server.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include <algorithm>
#include <list>
#include <optional>

#include "base/log.hpp"
#include "kube/shared_call.hpp"

namespace refit {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Tcp = asio::ip::tcp;
using TlsStream = asio::ssl::stream<Tcp::socket>;

constexpr std::size_t max_header_bytes = std::size_t{64} << 10;
constexpr std::size_t max_body_bytes = std::size_t{8} << 20;  // A review holds two objects of up to 3 MiB.
constexpr std::size_t max_held_bytes = 4 * max_body_bytes;    // The bodies of all unanswered requests.
constexpr std::size_t max_connections = 256;
// Longer than the API server's 90 s, so that it is the one to close an idle connection.
constexpr Duration exchange_time_limit = 2min;

// Dropping a Connection closes it.
struct Connection {
  std::unique_ptr<kube::Call> session;
  std::size_t held_bytes = 0;
};

// Pending operations keep a session alive after its Connection has closed it.
template <typename Stream>
class Session : public std::enable_shared_from_this<Session<Stream>> {
 public:
  Session(kube::Loop& loop, Stream stream, const HttpHandler& handler)
      : loop_(loop), stream_(std::move(stream)), handler_(handler) {}

  // `finished` must drop the Connection. `holds` hears of the size of the request's body, and may drop it.
  void start(std::function<void()> finished, std::function<void(std::size_t)> holds) {
    holds_ = std::move(holds);
    finished_ = std::move(finished);
    if constexpr (std::is_same_v<Stream, TlsStream>) {
      deadline_ = loop_.after(10s, [this] { finish(); });
      stream_.async_handshake(TlsStream::server, [self = this->shared_from_this()](const error_code& error) {
        error || !self->finished_ ? self->finish() : self->read();
      });
    } else {
      read();
    }
  }

  void cancel() {
    finished_ = nullptr;
    deadline_.reset();
    handling_.reset();
    error_code ignored;
    stream_.lowest_layer().close(ignored);
  }

 private:
  void finish() {
    if (finished_) std::exchange(finished_, nullptr)();
  }

  void read() {
    deadline_ = loop_.after(exchange_time_limit, [this] { finish(); });
    handling_.reset();  // It may hold a copy of the last body.
    parser_.emplace();
    parser_->eager(true);
    parser_->header_limit(max_header_bytes);
    parser_->body_limit(max_body_bytes);
    holds_(0);
    read_more();
  }

  void read_more() {
    http::async_read_some(
        stream_, buffer_, *parser_,
        [self = this->shared_from_this()](const error_code& error, std::size_t) { self->on_read(error); });
  }

  void on_read(const error_code& error) {
    if (!finished_) return;
    if (error == http::error::body_limit) return write({413, "the body is larger than 8 MiB\n"}, false);
    if (error == http::error::header_limit) return write({431, "the header is larger than 64 KiB\n"}, false);
    if (error) return finish();
    holds_(parser_->get().body().size());
    if (!finished_) return;
    if (!parser_->is_done()) return read_more();
    auto message = parser_->release();
    const std::string_view target = message.target();
    const HttpRequest request{message.method_string(), std::string(target.substr(0, target.find('?'))),
                              message[http::field::authorization], std::move(message.body()),
                              message[http::field::host]};
    handling_ = handler_(request, [this, keep_alive = message.keep_alive(),
                                   head = request.method == "HEAD"](HttpResponse response) {
      if (head) response.body.clear();
      write(std::move(response), keep_alive);
    });
  }

  void write(HttpResponse response, bool keep_alive) {
    reply_ = {};
    reply_.result(response.status);
    reply_.set(http::field::content_type, response.content_type);
    for (const auto& [name, value] : response.headers) reply_.set(name, value);
    reply_.keep_alive(keep_alive);
    reply_.body() = std::move(response.body);
    reply_.prepare_payload();
    http::async_write(stream_, reply_,
                      [self = this->shared_from_this(), keep_alive](const error_code& error, std::size_t) {
                        self->reply_ = {};
                        error || !keep_alive || !self->finished_ ? self->finish() : self->read();
                      });
  }

  kube::Loop& loop_;
  Stream stream_;
  const HttpHandler& handler_;
  std::function<void()> finished_;  // Empty once closed, when the server may be gone.
  std::function<void(std::size_t)> holds_;
  boost::beast::flat_buffer buffer_{2 * max_header_bytes};  // The parser sets no limit to a chunk's header.
  std::optional<http::request_parser<http::string_body>> parser_;
  http::response<http::string_body> reply_;
  std::unique_ptr<kube::Call> handling_;
  std::unique_ptr<kube::Call> deadline_;
};

class BeastServer final : public HttpServer {
 public:
  BeastServer(kube::Loop& loop, Scheme scheme, HttpHandler handler)
      : loop_(loop), scheme_(scheme), handler_(std::move(handler)), acceptor_(loop.context()) {}

  // Throws what Asio throws.
  void listen(const Address& address) {
    Tcp::endpoint endpoint(Tcp::v6(), address.port);
    if (!address.host.empty()) {
      endpoint = *Tcp::resolver(loop_.context())
                      .resolve(address.host, std::to_string(address.port), Tcp::resolver::passive)
                      .begin();
      acceptor_.open(endpoint.protocol());
    } else if (error_code no_ipv6; acceptor_.open(Tcp::v6(), no_ipv6)) {
      endpoint = {Tcp::v4(), address.port};
      acceptor_.open(Tcp::v4());
    } else {
      acceptor_.set_option(asio::ip::v6_only(false));
    }
    acceptor_.set_option(Tcp::acceptor::reuse_address(true));
    acceptor_.set_option(Tcp::no_delay(true));  // Accepted sockets inherit it.
    acceptor_.bind(endpoint);
    acceptor_.listen();
    accept();
  }

  Result<> use(const KeyPair& pair) override {
    asio::ssl::context next(asio::ssl::context::tls_server);
    SSL_CTX_set_min_proto_version(next.native_handle(), TLS1_2_VERSION);
    // OpenSSL would otherwise ask the terminal for an encrypted key's password.
    SSL_CTX_set_default_passwd_cb(next.native_handle(), [](char*, int, int, void*) { return 0; });
    try {
      next.use_certificate_chain(asio::buffer(pair.certificate));
      next.use_private_key(asio::buffer(pair.key), asio::ssl::context::pem);
    } catch (const boost::system::system_error& error) {
      ERR_clear_error();
      return invalid("the certificate and key cannot be served: {}", error.code().message());
    }
    tls_ = std::move(next);  // Open connections keep the old one alive.
    return {};
  }

  [[nodiscard]] std::uint16_t port() const override { return acceptor_.local_endpoint().port(); }

 private:
  void accept() {
    acceptor_.async_accept(
        [this, alive = std::weak_ptr(alive_)](const error_code& error, Tcp::socket socket) {
          if (alive.expired()) return;
          if (error) {
            log::warn("cannot accept a connection on port {}: {}", port(), error.message());
            pause_ = loop_.after(1s, [this] { accept(); });
            return;
          }
          scheme_ == Scheme::Https ? admit(TlsStream(std::move(socket), tls_)) : admit(std::move(socket));
          accept();
        });
  }

  // The oldest connection makes room, so idle clients cannot shut out the kubelet or the API server.
  template <typename Stream>
  void admit(Stream stream) {
    if (connections_.size() >= max_connections) connections_.pop_front();
    const auto session = std::make_shared<Session<Stream>>(loop_, std::move(stream), handler_);
    const auto place = connections_.insert(connections_.end(), {kube::handle_of(session)});
    session->start([this, place] { connections_.erase(place); },
                   [this, place](std::size_t bytes) {
                     place->held_bytes = bytes;
                     shed_excess();
                   });
  }

  // The largest goes, so large requests cannot shut out ordinary ones.
  void shed_excess() {
    std::size_t total = 0;
    for (const Connection& connection : connections_) total += connection.held_bytes;
    if (total > max_held_bytes)
      connections_.erase(std::ranges::max_element(connections_, {}, &Connection::held_bytes));
  }

  kube::Loop& loop_;
  Scheme scheme_;
  HttpHandler handler_;
  Tcp::acceptor acceptor_;
  asio::ssl::context tls_{asio::ssl::context::tls_server};
  std::list<Connection> connections_;
  std::unique_ptr<kube::Call> pause_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace

Result<std::unique_ptr<HttpServer>> serve(kube::Loop& loop, const Address& address, Scheme scheme,
                                          HttpHandler handler) {
  auto server = std::make_unique<BeastServer>(loop, scheme, std::move(handler));
  try {
    server->listen(address);
  } catch (const boost::system::system_error& error) {
    return invalid("cannot listen on {}:{}: {}", address.host, address.port, error.code().message());
  }
  return server;
}

}  // namespace refit
