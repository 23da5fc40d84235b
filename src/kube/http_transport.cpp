#include "kube/http_transport.hpp"

#include <curl/curl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <array>
#include <map>

#include "base/release.hpp"
#include "kube/credentials.hpp"
#include "kube/proxy.hpp"
#include "kube/shared_call.hpp"
#include "kube/url.hpp"

namespace refit::kube {
namespace {

constexpr long connect_timeout_seconds = 15;
// libcurl does not time the answer to an HTTP/2 ping, so a small request stands in for one.
constexpr Duration ping_after_silence = 30s;
constexpr Duration ping_timeout = 15s;

const char* method_name(Method method) {
  static constexpr std::array names{"GET", "POST", "PUT", "PATCH", "DELETE"};
  return names.at(static_cast<std::size_t>(method));
}

void set_pem(CURL* easy, CURLoption option, const std::string& pem) {
  curl_blob blob{const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_NOCOPY};
  curl_easy_setopt(easy, option, &blob);
}

// While it is on, what is written waits to fill a packet. It only saves work, so it may fail.
void set_cork(curl_socket_t socket, bool on) {
  const int value = on ? 1 : 0;
  setsockopt(socket, IPPROTO_TCP, TCP_CORK, &value, sizeof value);
}

// One try at a request: a libcurl handle, and everything that it points to.
struct Transfer {
  using StringList = std::unique_ptr<curl_slist, decltype([](curl_slist* l) { curl_slist_free_all(l); })>;

  static void append(StringList& list, const std::string& line) {
    list.reset(curl_slist_append(list.release(), line.c_str()));
  }

  [[nodiscard]] int status() const {
    long code = 0;
    curl_easy_getinfo(easy.get(), CURLINFO_RESPONSE_CODE, &code);
    return static_cast<int>(code);
  }

  Credentials::Shared credential;
  StringList headers;
  StringList connect_to;
  std::array<char, CURL_ERROR_SIZE> error{};
  std::string received;
  bool sent = false;
  std::uint64_t heard_before = 0;  // Channel::heard_ at the start.
  std::unique_ptr<CURL, decltype([](CURL* handle) { curl_easy_cleanup(handle); })> easy{curl_easy_init()};
};

// One libcurl pool, which is one connection unless the server speaks only HTTP/1.1.
class Channel {
 public:
  Channel(Loop& loop, const Connection& connection, Credentials& credentials, std::string_view program)
      : loop_(loop),
        connection_(connection),
        credentials_(credentials),
        user_agent_(fmt::format("{}/{}", program, release_version())) {
    const auto server = parse_url(connection_.server);
    invariant(server.has_value(), "a Connection has a valid server URL");
    server_ = *server;
    proxy_ = connection_.proxy_url.empty() ? proxy_from_environment(server_) : connection_.proxy_url;
    // As in Go, the proxy resolves names.
    if (proxy_.starts_with("socks5:")) proxy_.replace(0, 6, "socks5h");
    open_pool();
  }

  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() {
    ping_.reset();
    curl_multi_cleanup(multi_);
  }

  std::unique_ptr<Call> open(Request request, std::move_only_function<void(std::string_view)> on_data,
                             ResponseHandler done) {
    auto exchange = std::make_shared<Exchange>(*this);
    exchange->request = std::move(request);
    exchange->on_data = std::move(on_data);
    exchange->done = std::move(done);
    authenticate(*exchange);
    return handle_of(std::move(exchange));
  }

 private:
  struct Exchange : std::enable_shared_from_this<Exchange> {
    explicit Exchange(Channel& channel) : owner(channel) {}

    void cancel() {
      owner.detach(*this);
      done = nullptr;
    }
    [[nodiscard]] bool streaming() const { return on_data && transfer && transfer->status() / 100 == 2; }

    Channel& owner;
    Request request;
    std::move_only_function<void(std::string_view)> on_data;  // Empty for send().
    ResponseHandler done;                                     // Empty once finished or cancelled.
    bool reauthenticated = false;
    std::string streamed;  // Yet to go to `on_data`. It keeps its memory, as fresh pages are slow to get.
    std::unique_ptr<Transfer> transfer;
    std::unique_ptr<Call> waiting;  // For the credential, then for the time limit.
  };

  struct WatchedSocket {
    int wanted = CURL_POLL_NONE;
    std::unique_ptr<Call> watch;
  };

  void open_pool() {
    multi_ = curl_multi_init();
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, &Channel::on_socket_wanted);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, &Channel::on_timer_wanted);
    curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
  }

  void authenticate(Exchange& exchange) {
    exchange.waiting = credentials_.get([this, &exchange](const Result<Credentials::Shared>& credential) {
      credential ? start(exchange, *credential) : finish(exchange, std::unexpected(credential.error()));
    });
  }

  void start(Exchange& exchange, Credentials::Shared credential) {
    exchange.transfer = std::make_unique<Transfer>();
    Transfer& transfer = *exchange.transfer;
    transfer.credential = std::move(credential);
    transfer.heard_before = heard_;
    set_route(transfer, exchange.request.path);
    set_tls(transfer);
    set_message(transfer, exchange.request);
    set_callbacks(exchange);
    active_.emplace(transfer.easy.get(), &exchange);
    curl_multi_add_handle(multi_, transfer.easy.get());
    has_unsent_ = true;
    if (exchange.request.timeout > 0ms) {
      exchange.waiting = loop_.after(exchange.request.timeout, [this, &exchange] { on_timeout(exchange); });
    }
    if (!silence_check_) check_for_silence();
  }

  void set_route(Transfer& transfer, const std::string& path) const {
    CURL* easy = transfer.easy.get();
    Url url = server_;
    if (!connection_.tls_server_name.empty()) {
      // libcurl verifies the URL's host, so the name goes there and the real address beside it.
      url.host = connection_.tls_server_name;
      Transfer::append(transfer.connect_to, fmt::format("::{}:", server_.host));
      curl_easy_setopt(easy, CURLOPT_CONNECT_TO, transfer.connect_to.get());
      Transfer::append(transfer.headers, "Host: " + server_.authority());
    }
    curl_easy_setopt(easy, CURLOPT_URL, (url.text() + path).c_str());
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);  // An object may be asked for by the name "..".
    // Both are set even when empty, or libcurl would read the environment by its own rules.
    curl_easy_setopt(easy, CURLOPT_PROXY, proxy_.c_str());
    curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
    if (proxy_.starts_with("http:")) curl_easy_setopt(easy, CURLOPT_PROXYPORT, 80L);  // If it names none.
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(easy, CURLOPT_PIPEWAIT, server_.scheme == "https" ? 1L : 0L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, connect_timeout_seconds);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, 30L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, 5L);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);  // Or giving a request up would wait for its name lookup.
  }

  void set_tls(const Transfer& transfer) const {
    CURL* easy = transfer.easy.get();
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, static_cast<long>(CURL_SSLVERSION_TLSv1_2));
    // As in Go, a proxy that speaks TLS is trusted on the server's terms.
    if (connection_.insecure) {
      for (const auto check : {CURLOPT_SSL_VERIFYPEER, CURLOPT_SSL_VERIFYHOST, CURLOPT_PROXY_SSL_VERIFYPEER,
                               CURLOPT_PROXY_SSL_VERIFYHOST})
        curl_easy_setopt(easy, check, 0L);
    }
    if (!connection_.ca_pem.empty()) {
      set_pem(easy, CURLOPT_CAINFO_BLOB, connection_.ca_pem);
      set_pem(easy, CURLOPT_PROXY_CAINFO_BLOB, connection_.ca_pem);
      // The system's roots would be trusted as well.
      curl_easy_setopt(easy, CURLOPT_CAINFO, nullptr);
      curl_easy_setopt(easy, CURLOPT_CAPATH, nullptr);
    }
    if (!transfer.credential->certificate_pem.empty()) {
      set_pem(easy, CURLOPT_SSLCERT_BLOB, transfer.credential->certificate_pem);
      set_pem(easy, CURLOPT_SSLKEY_BLOB, transfer.credential->key_pem);
    }
  }

  void set_message(Transfer& transfer, const Request& request) const {
    CURL* easy = transfer.easy.get();
    const auto header = [&](std::string_view name, std::string_view value) {
      Transfer::append(transfer.headers, fmt::format("{}: {}", name, value));
    };
    header("User-Agent", user_agent_);
    header("Accept", "application/json, */*");
    if (!transfer.credential->authorization.empty())
      header("Authorization", transfer.credential->authorization);
    for (const auto& [name, value] : connection_.impersonation) header(name, value);
    if (request.method != Method::Get) {
      header("Content-Type", request.content_type);
      Transfer::append(transfer.headers, "Expect:");
      curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, method_name(request.method));
      const std::string body = request.body_text();
      curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
      curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, body.data());
    }
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, transfer.headers.get());
    if (connection_.compress) curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "gzip");
  }

  static void set_callbacks(Exchange& exchange) {
    CURL* easy = exchange.transfer->easy.get();
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, exchange.transfer->error.data());
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, &Channel::on_bytes);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, &exchange);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, &Channel::before_sending);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, &exchange);
  }

  // When a reused connection dies without a reply, libcurl sends the request again. A write that had landed
  // would then come back as a conflict, which callers take to mean that it was not applied.
  static int before_sending(void* context, char* /*ip*/, char* /*local_ip*/, int /*port*/,
                            int /*local_port*/) {
    const auto& exchange = *static_cast<Exchange*>(context);
    const bool again = std::exchange(exchange.transfer->sent, true);
    return again && exchange.request.method != Method::Get ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
  }

  // libcurl cannot be called from its own callbacks, so bytes only collect here, until pump() hands them on.
  static std::size_t on_bytes(char* bytes, std::size_t /*one*/, std::size_t count, void* context) {
    auto& exchange = *static_cast<Exchange*>(context);
    const bool streaming = exchange.streaming();
    std::string& received = streaming ? exchange.streamed : exchange.transfer->received;
    ++exchange.owner.heard_;
    if (streaming && received.empty()) exchange.owner.undelivered_.push_back(exchange.shared_from_this());
    received.append(bytes, count);
    return received.size() > exchange.request.most_mebibytes << 20U ? 0 : count;
  }

  static int on_socket_wanted(CURL* /*easy*/, curl_socket_t socket, int what, void* context, void* /*own*/) {
    auto& self = *static_cast<Channel*>(context);
    // libcurl asks again for each request that joins a connection.
    if (const auto known = self.sockets_.find(socket); known != self.sockets_.end()) {
      if (known->second.wanted == what) return 0;
      self.sockets_.erase(known);
    }
    if (what == CURL_POLL_REMOVE) return 0;
    auto watch = self.loop_.on_ready(
        socket, (what & CURL_POLL_IN) != 0, (what & CURL_POLL_OUT) != 0, [&self, socket](Readiness ready) {
          self.pump(socket, ready == Readiness::Readable ? CURL_CSELECT_IN : CURL_CSELECT_OUT);
        });
    self.sockets_[socket] = {what, std::move(watch)};
    return 0;
  }

  static int on_timer_wanted(CURLM* /*multi*/, long milliseconds, void* context) {
    auto& self = *static_cast<Channel*>(context);
    self.timer_.reset();
    if (milliseconds >= 0) {
      self.timer_ = self.loop_.after(Duration(milliseconds), [&self] { self.pump(CURL_SOCKET_TIMEOUT, 0); });
    }
    return 0;
  }

  void pump(curl_socket_t socket, int readiness) {
    int unused = 0;
    // libcurl sends each frame by itself, and a small packet costs both ends about as much as a full one.
    const bool gathers = std::exchange(has_unsent_, false) && sockets_.size() == 1;
    const curl_socket_t corked = gathers ? sockets_.begin()->first : CURL_SOCKET_BAD;
    if (gathers) set_cork(corked, true);
    curl_multi_socket_action(multi_, socket, readiness, &unused);
    if (gathers) set_cork(corked, false);
    for (const auto& exchange : std::exchange(undelivered_, {})) {
      if (exchange->transfer) exchange->on_data(exchange->streamed);
      exchange->streamed.clear();
    }
    while (const CURLMsg* message = curl_multi_info_read(multi_, &unused)) {
      on_transfer_end(*active_.at(message->easy_handle), message->data.result);
    }
  }

  void on_transfer_end(Exchange& exchange, CURLcode code) {
    Transfer& transfer = *exchange.transfer;
    if (code != CURLE_OK) {
      // A server that refuses a write before it has read it resets the stream, and libcurl then drops what
      // it has not yet handed on. If the status got through, it is the answer all the same.
      if (transfer.status() / 100 != 4) return finish(exchange, std::unexpected(explain(exchange, code)));
      if (transfer.received.empty()) transfer.received = "its reason was cut off";
    }
    ++heard_;
    Response response{transfer.status(), std::move(transfer.received)};
    if (response.status == 401 && credentials_.rejected(transfer.credential) &&
        !std::exchange(exchange.reauthenticated, true)) {
      detach(exchange);
      return authenticate(exchange);
    }
    curl_off_t seconds = 0;
    curl_easy_getinfo(transfer.easy.get(), CURLINFO_RETRY_AFTER, &seconds);
    if (seconds > 0) response.retry_after = std::chrono::seconds(std::min<curl_off_t>(seconds, 3600));
    finish(exchange, std::move(response));
  }

  [[nodiscard]] Error explain(const Exchange& exchange, CURLcode code) const {
    const Transfer& transfer = *exchange.transfer;
    const std::string_view cause =
        transfer.error[0] != '\0' ? transfer.error.data() : curl_easy_strerror(code);
    const auto error = [&](ErrorKind kind, std::string_view what, std::string_view remedy = {}) {
      return Error{kind, fmt::format("{}: {}{}", connection_.server, what, remedy)};
    };
    switch (code) {
      case CURLE_ABORTED_BY_CALLBACK:
        return error(ErrorKind::Unavailable, "the connection closed before a reply");
      case CURLE_PARTIAL_FILE: return error(ErrorKind::Unavailable, "the reply was cut off");
      case CURLE_WRITE_ERROR:
        return error(ErrorKind::Unavailable,
                     fmt::format("the reply is larger than {} MiB", exchange.request.most_mebibytes));
      case CURLE_PEER_FAILED_VERIFICATION:
      case CURLE_SSL_CACERT_BADFILE:
        return error(ErrorKind::Denied, cause, "; check certificate-authority and tls-server-name");
      case CURLE_SSL_CERTPROBLEM:
        return error(ErrorKind::Denied, cause, "; check client-certificate and client-key");
      default: return error(ErrorKind::Unavailable, cause);
    }
  }

  void on_timeout(Exchange& exchange) {
    const auto error = fail(ErrorKind::Unavailable, "{}: no reply within {}", connection_.server,
                            format_duration(exchange.request.timeout));
    if (heard_ != exchange.transfer->heard_before) return finish(exchange, error);

    // Nothing came on any stream. Later requests would be put on the same dead connection, and libcurl
    // closes a given one only with its whole pool.
    std::vector<std::shared_ptr<Exchange>> victims;
    victims.reserve(active_.size());
    for (const auto& [easy, active] : active_) victims.push_back(active->shared_from_this());
    for (const auto& victim : victims) detach(*victim);
    sockets_.clear();
    curl_multi_cleanup(multi_);
    timer_.reset();
    open_pool();
    for (const auto& victim : victims) finish(*victim, error);
  }

  void check_for_silence() {
    silence_check_ = loop_.after(ping_after_silence, [this, heard = heard_] {
      if (active_.empty()) return silence_check_.reset();
      if (heard == heard_) {
        ping_ = open({.path = "/version", .timeout = ping_timeout}, nullptr, [](const Result<Response>&) {});
      }
      check_for_silence();
    });
  }

  void detach(Exchange& exchange) {
    exchange.waiting.reset();
    if (!exchange.transfer) return;
    curl_multi_remove_handle(multi_, exchange.transfer->easy.get());
    active_.erase(exchange.transfer->easy.get());
    exchange.transfer.reset();
  }

  void finish(Exchange& exchange, Result<Response> answer) {
    detach(exchange);
    if (exchange.done) std::exchange(exchange.done, nullptr)(std::move(answer));
  }

  Loop& loop_;
  const Connection& connection_;
  Url server_;
  std::string proxy_;  // Empty for none.
  Credentials& credentials_;
  std::string user_agent_;

  CURLM* multi_ = nullptr;
  std::map<CURL*, Exchange*> active_;
  std::vector<std::shared_ptr<Exchange>> undelivered_;  // Streams with bytes for their callers.
  std::map<curl_socket_t, WatchedSocket> sockets_;
  std::unique_ptr<Call> timer_;
  bool has_unsent_ = false;  // A request has started since the last pump().

  std::uint64_t heard_ = 0;  // Grows whenever anything comes from the server.
  std::unique_ptr<Call> silence_check_;
  std::unique_ptr<Call> ping_;
};

// On a connection that is busy with writes, the server sends a watch's events so slowly that they arrive
// over a second late, and it then closes the watch. So streams have a connection to themselves. The busy ones
// have another, because libcurl visits every stream of a connection whenever one of them has news.
class HttpTransport final : public Transport {
 public:
  HttpTransport(Loop& loop, Connection connection, std::string_view program)
      : connection_(std::move(connection)),
        credentials_(loop, connection_.identity),
        requests_(loop, connection_, credentials_, program),
        streams_(loop, connection_, credentials_, program),
        busy_streams_(loop, connection_, credentials_, program) {}

  std::unique_ptr<Call> send(Request request, ResponseHandler done) override {
    request.timeout = connection_.request_timeout.value_or(request.timeout);
    return requests_.open(std::move(request), nullptr, std::move(done));
  }

  std::unique_ptr<Call> stream(Request request, std::move_only_function<void(std::string_view)> on_data,
                               ResponseHandler done) override {
    Channel& channel = request.busy ? busy_streams_ : streams_;
    return channel.open(std::move(request), std::move(on_data), std::move(done));
  }

 private:
  const Connection connection_;
  Credentials credentials_;
  Channel requests_;
  Channel streams_;
  Channel busy_streams_;
};

}  // namespace

std::unique_ptr<Transport> make_http_transport(Loop& loop, Connection connection, std::string_view program) {
  return std::make_unique<HttpTransport>(loop, std::move(connection), program);
}

}  // namespace refit::kube
