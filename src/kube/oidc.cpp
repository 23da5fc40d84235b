#include "kube/oidc.hpp"

#include <absl/strings/escaping.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "base/encoding.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "kube/http_transport.hpp"
#include "kube/kubeconfig_files.hpp"
#include "kube/resource.hpp"
#include "kube/url.hpp"

namespace refit::kube {
namespace {

// A token must outlast its way to the server, whose clock may differ.
constexpr Duration expiry_margin = 10s;

// Empty if the text is no JWT with an expiry.
std::optional<Instant> end_of_use(std::string_view token) {
  const auto parts = split(token, '.');
  if (parts.size() != 3) return std::nullopt;
  std::string payload;
  if (!absl::WebSafeBase64Unescape({parts[1].data(), parts[1].size()}, &payload)) return std::nullopt;
  const auto claims = parse_json(payload).value_or(nullptr);
  const std::string text = JsonView(claims)["exp"].scalar();
  double seconds = 0;
  std::from_chars(text.data(), std::to_address(text.end()), seconds);
  if (!(seconds > 0)) return std::nullopt;
  return Instant(std::chrono::seconds(static_cast<std::int64_t>(std::min<double>(seconds, UINT32_MAX)))) -
         expiry_margin;
}

// Only an error's own members are quoted, as the rest may be secret.
Result<json::value> json_of_answer(const Result<Response>& response) {
  if (!response) return std::unexpected(response.error());
  if (response->ok()) return parse_json(response->body);
  const auto body = parse_json(response->body).value_or(nullptr);
  const auto said = JsonView(body)["error"].string() + " " + JsonView(body)["error_description"].string();
  return invalid("{}", trim(fmt::format("status {} {}", response->status, printable(shorten(said, 300)))));
}

class IdTokenFetch final : public Call {
 public:
  IdTokenFetch(Loop& loop, OidcProvider provider, Credential credential,
               std::move_only_function<void(Result<Credential>)> done)
      : loop_(loop),
        provider_(std::move(provider)),
        credential_(std::move(credential)),
        done_(std::move(done)) {
    fail_unless(begin());
  }

 private:
  // How the client's ID and secret are presented. Providers take one or the other, and need not say which.
  enum class ClientAuth : std::uint8_t { Header, Form };

  [[nodiscard]] const std::string& config(const std::string& key) { return provider_.config[key]; }

  [[nodiscard]] bool has_usable_token() { return end_of_use(config("id-token")) > loop_.now(); }

  Result<> begin() {
    if (has_usable_token()) return succeed();
    // kubectl, or an earlier fetch, may have refreshed it since the file was read.
    const auto users = TRY(read_kubeconfig(provider_.file)).users;
    if (const auto user = users.find(provider_.user); user != users.end()) {
      const json::value fields = user->second.fields;
      provider_.config = JsonView(fields)["auth-provider"]["config"].string_map();
    }
    if (has_usable_token()) return succeed();
    if (config("refresh-token").empty())
      return invalid("id-token is missing or has expired, and there is no refresh-token; log in again");
    // The issuer may take a refresh token only once, so none is spent unless its successor can be kept.
    if (access(provider_.file.c_str(), W_OK) != 0)
      return invalid("id-token has expired, and a new one could not be stored; make the file writable");
    TRY(about("id-token has expired, and a new one could not be stored", check_lock(provider_.file)));

    std::string issuer = config("idp-issuer-url");
    if (issuer.ends_with('/')) issuer.pop_back();
    return about("idp-issuer-url", send(issuer + "/.well-known/openid-configuration", {}, {},
                                        [this](const auto& response) { return discovered(response); }));
  }

  Result<> discovered(const Result<Response>& response) {
    const auto document = TRY(about("idp-issuer-url", json_of_answer(response)));
    token_endpoint_ = JsonView(document)["token_endpoint"].text();
    return refresh(ClientAuth::Header);
  }

  Result<> refresh(ClientAuth auth) {
    const auto id = url_escape(config("client-id"));
    const auto secret = url_escape(config("client-secret"));
    auto form = "grant_type=refresh_token&refresh_token=" + url_escape(config("refresh-token"));
    Identity client;
    if (auth == ClientAuth::Header) {
      client.basic_auth = id + ":" + secret;
    } else {
      form += "&client_id=" + id + (secret.empty() ? "" : "&client_secret=" + secret);
    }
    Request request{.method = Method::Post,
                    .body = json::string(form),
                    .content_type = "application/x-www-form-urlencoded"};
    const auto on_answer = [this, auth](const Result<Response>& response) -> Result<> {
      const auto body = json_of_answer(response);
      if (body) return refreshed(*body);
      refusals_.insert(body.error().message);
      if (response && !response->ok() && auth == ClientAuth::Header) return refresh(ClientAuth::Form);
      return invalid("refresh-token was not exchanged ({}); log in again", join(refusals_, ", and "));
    };
    return about("the issuer's token_endpoint",
                 send(token_endpoint_, std::move(request), std::move(client), on_answer));
  }

  Result<> refreshed(JsonView tokens) {
    provider_.config["id-token"] = tokens["id_token"].text();
    if (const auto next = tokens["refresh_token"].text(); !next.empty())
      provider_.config["refresh-token"] = next;
    std::erase_if(provider_.config, [](const auto& item) { return item.second.empty(); });
    TRY(about("storing the new tokens",
              store_auth_provider(provider_.file, provider_.user, provider_.config)));
    if (!tokens["id_token"])
      return invalid("the issuer sent no id_token; log in again with the scope openid");
    return succeed();
  }

  Result<> send(const std::string& address, Request request, Identity identity,
                std::function<Result<>(const Result<Response>&)> on_answer) {
    const auto url = parse_url(address);
    if (!url || url->scheme != "https") return invalid("must be an https URL");
    Connection connection{.server = "https://" + url->authority(), .identity = std::move(identity)};
    if (const auto& data = config("idp-certificate-authority-data"); !data.empty()) {
      connection.ca_pem = TRY(about("idp-certificate-authority-data", base64_decode(data)));
    } else if (const auto& file = config("idp-certificate-authority"); !file.empty()) {
      connection.ca_pem = TRY(about("idp-certificate-authority", read_file(file, max_credential_bytes)));
    }
    // Url would drop a query and a final slash, and some providers need them.
    request.path = address.substr(std::min(address.size(), address.find('/', address.find("://") + 3)));
    auto& transport = *transports_.emplace_back(make_http_transport(loop_, std::move(connection), "refit"));
    waiting_ = transport.send(std::move(request), [this, then = std::move(on_answer)](const auto& response) {
      fail_unless(then(response));
    });
    return {};
  }

  Result<> succeed() {
    const auto& token = config("id-token");
    TRY(about("id-token", check_header_value(token)));
    credential_.authorization = "Bearer " + token;
    credential_.expires = end_of_use(token);
    finish(credential_);
    return {};
  }

  void fail_unless(const Result<>& outcome) {
    if (outcome) return;
    finish(fail(ErrorKind::Denied, "kubeconfig {}: user \"{}\": auth-provider: {}", provider_.file,
                provider_.user, outcome.error().message));
  }

  // From the loop, since `done_` destroys this, and a transport may be on the stack.
  void finish(Result<Credential> result) {
    waiting_ = loop_.after(0ms, [this, last = std::move(result)] { std::exchange(done_, nullptr)(last); });
  }

  Loop& loop_;
  OidcProvider provider_;
  Credential credential_;
  std::move_only_function<void(Result<Credential>)> done_;
  std::string token_endpoint_;
  std::set<std::string> refusals_;  // Either try may have the real reason.
  std::vector<std::unique_ptr<Transport>> transports_;
  std::unique_ptr<Call> waiting_;
};

}  // namespace

std::unique_ptr<Call> add_id_token(Loop& loop, const OidcProvider& provider, Credential credential,
                                   std::move_only_function<void(Result<Credential>)> done) {
  return std::make_unique<IdTokenFetch>(loop, provider, std::move(credential), std::move(done));
}

}  // namespace refit::kube
