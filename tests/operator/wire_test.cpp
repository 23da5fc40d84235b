// The HTTP client against the HTTP server, over TLS on loopback.

#include <gmock/gmock.h>
#include <netinet/in.h>
#include <unistd.h>

#include <thread>

#include "../kube/scratch_folder.hpp"
#include "base/file.hpp"
#include "http/server.hpp"
#include "kube/http_transport.hpp"
#include "kube/resource.hpp"

namespace refit::op {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Wire : public testing::Test {
 protected:
  Wire() {
    setenv("no_proxy", "*", 1);
    EXPECT_TRUE(server->use(certificates.pair));
  }

  std::unique_ptr<HttpServer> listen(std::uint16_t port) {
    return serve(loop, {"127.0.0.1", port}, Scheme::Https,
                 [this](const HttpRequest& request, Respond respond) {
                   seen.push_back(request.authorization);
                   if (request.path == "/silent") return std::unique_ptr<kube::Call>();
                   if (request.path == "/hang-up") return loop.after(0ms, [this] { restart_server(); });
                   if (request.authorization == "Bearer stale") return respond_now(respond, {401, "who?"});
                   return respond_now(respond, {200, request.method + request.path + request.body});
                 })
        .value();
  }

  void restart_server() {
    const std::uint16_t port = server->port();
    server.reset();
    server = listen(port);
    EXPECT_TRUE(server->use(certificates.pair));
  }

  // The body, or else the status or the error.
  std::string exchange(kube::Request request = kube::get("/")) {
    if (!transport) transport = kube::make_http_transport(loop, connection, "test");
    std::string outcome;
    const auto call = transport->send(std::move(request), [&](const Result<kube::Response>& answer) {
      outcome = !answer        ? answer.error().message
                : answer->ok() ? answer->body
                               : std::to_string(answer->status);
      loop.stop();
    });
    loop.run();
    return outcome;
  }

  // The outcome of a write to a server that promises a body after this status, and hangs up instead.
  std::string exchange_cut_off_after(int status) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    EXPECT_TRUE(bind(listener, generic, size) == 0 && ::listen(listener, 1) == 0 &&
                getsockname(listener, generic, &size) == 0);
    const std::jthread peer([&] {
      const int client = accept(listener, nullptr, nullptr);
      dprintf(client, "HTTP/1.1 %d\r\nContent-Length: 100\r\n\r\n", status);
      shutdown(client, SHUT_WR);
      for (char byte = 0; read(client, &byte, 1) > 0;) {
      }
      close(client);
      close(listener);
    });
    connection.server = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
    std::string outcome = exchange(kube::create("/", {}));
    transport.reset();
    return outcome;
  }

  // The script runs in the scratch folder, and `print STATUS` prints a credential.
  void use_plugin(std::string_view script) {
    constexpr std::string_view prologue =
        R"(cd "$FOLDER"; print() { echo '{"apiVersion":"v","kind":"ExecCredential","status":{'"$1"'}}'; }; )";
    connection.identity.exec = {
        "v", "sh", {"-c", fmt::format("{}{}", prologue, script)}, {{"FOLDER", folder.path()}}};
    connection.identity.exec->interactive = kube::ExecPlugin::Interactive::Never;
    transport.reset();
  }

  kube::Loop loop;
  ScratchFolder folder;
  Certificates certificates = issue_certificates({"api.test"}, loop.now());
  std::vector<std::string> seen;  // Each request's Authorization.
  std::unique_ptr<HttpServer> server = listen(0);
  kube::Connection connection{.server = fmt::format("https://127.0.0.1:{}", server->port()),
                              .ca_pem = certificates.authorities,
                              .tls_server_name = "api.test"};
  std::unique_ptr<kube::Transport> transport;
};

TEST_F(Wire, ARefusalStandsWithoutItsBodyButASuccessDoesNot) {
  EXPECT_EQ(exchange_cut_off_after(403), "403");
  EXPECT_THAT(exchange_cut_off_after(200), HasSubstr("the reply was cut off"));
}

TEST_F(Wire, CarriesMethodPathAndBodyUnchanged) {
  const std::string body(3 << 20, 'x');
  EXPECT_TRUE(exchange({kube::Method::Patch, "/a/../b?c", json::value(body)}) == "PATCH/a/../b" + body);
  EXPECT_EQ(exchange({kube::Method::Delete, "/a"}), "DELETE/a");
}

TEST_F(Wire, AnOversizedBodyNeverReachesTheHandler) {
  exchange({kube::Method::Post, "/", json::value(std::string(9 << 20, 'x'))});
  EXPECT_TRUE(seen.empty());
  EXPECT_EQ(exchange(), "GET/");
}

TEST_F(Wire, TheServerMustHaveTheRightName) {
  connection.tls_server_name = "other.test";
  EXPECT_THAT(exchange(), HasSubstr("check certificate-authority and tls-server-name"));
}

TEST_F(Wire, TheServerMustHaveTheRightAuthorityAndMayChangeIt) {
  const Certificates next = issue_certificates({"api.test"}, loop.now());
  connection.ca_pem = next.authorities;
  EXPECT_THAT(exchange(), HasSubstr("check certificate-authority"));
  EXPECT_FALSE(server->use({next.pair.certificate, certificates.pair.key}));
  ASSERT_TRUE(server->use(next.pair));
  EXPECT_EQ(exchange(), "GET/");
}

TEST_F(Wire, ATakenPortIsAnError) {
  EXPECT_THAT(serve(loop, {"127.0.0.1", server->port()}, Scheme::Http, {}).error().message,
              HasSubstr("in use"));
}

TEST_F(Wire, ARejectedTokenIsReadAgainOnce) {
  connection.identity.token.file = folder.write("token", "stale\n");
  EXPECT_EQ(exchange(), "401");
  EXPECT_EQ(std::exchange(seen, {}).size(), 2U);
  folder.write("token", "fresh\r\n");
  EXPECT_EQ(exchange(), "GET/");
  EXPECT_THAT(seen, ElementsAre("Bearer fresh"));
}

TEST_F(Wire, APluginRunsAgainOnlyWhenItsTokenIsRejectedOrExpired) {
  use_plugin(R"(echo "$KUBERNETES_EXEC_INFO" >> runs; case $(wc -l < runs) in
      1) print '"token":"stale"';;
      2) print '"token":"brief","expirationTimestamp":"2001-01-01T00:00:00Z"';;
      3) print '"token":"lasting"';; esac)");
  for (int i = 0; i < 3; ++i) EXPECT_EQ(exchange(), "GET/");
  EXPECT_THAT(seen, ElementsAre("Bearer stale", "Bearer brief", "Bearer lasting", "Bearer lasting"));
  EXPECT_THAT(read_file(folder.path() + "/runs", 4096).value(), HasSubstr(R"("spec":{"interactive":false})"));
}

TEST_F(Wire, APluginsFailureIsExplained) {
  const std::map<std::string, std::string> faults{{"exit 3", "exited with status 3"},
                                                  {"echo hello", "not valid JSON"},
                                                  {"print ''", "status needs a token"},
                                                  {"exec yes", "printed over"}};
  for (const auto& [script, fault] : faults) {
    use_plugin(script);
    EXPECT_THAT(exchange(), AllOf(HasSubstr("credential plugin sh: "), HasSubstr(fault)));
  }
  use_plugin("");
  connection.identity.exec->command = folder.path() + "/absent";
  connection.identity.exec->install_hint = "Install it.";
  EXPECT_THAT(exchange(), HasSubstr("No such file or directory\nInstall it."));
  EXPECT_TRUE(seen.empty());
}

TEST_F(Wire, ASilentConnectionFailsAllItsCallsAndIsReplaced) {
  EXPECT_EQ(exchange(), "GET/");
  bool other_failed = false;
  const auto other = transport->send({.path = "/silent", .timeout = 0s},
                                     [&](const Result<kube::Response>& answer) { other_failed = !answer; });
  EXPECT_THAT(exchange({.path = "/silent", .timeout = 50ms}), HasSubstr("no reply within"));
  EXPECT_TRUE(other_failed);
  EXPECT_EQ(exchange(), "GET/");
}

TEST_F(Wire, AStreamGetsTheBodyOfASuccessAndNotOfARefusal) {
  connection.identity.token.file = folder.write("token", "stale");
  EXPECT_EQ(exchange(), "401");
  std::string streamed;
  const auto body_at_end = [&] {
    std::string body;
    const auto call = transport->stream(
        kube::get("/watch"), [&](std::string_view data) { streamed += data; },
        [&](const Result<kube::Response>& end) {
          body = end.value().body;
          loop.stop();
        });
    loop.run();
    return body;
  };
  EXPECT_EQ(body_at_end(), "who?");
  folder.write("token", "fresh");
  EXPECT_EQ(body_at_end(), "");
  EXPECT_EQ(streamed, "GET/watch");
}

TEST_F(Wire, AWriteWhoseConnectionDiesIsNotSentAgain) {
  EXPECT_EQ(exchange(), "GET/");
  EXPECT_THAT(exchange({kube::Method::Post, "/hang-up", json::object()}), HasSubstr(connection.server));
  EXPECT_EQ(seen.size(), 2U);
}

TEST_F(Wire, ADroppedCallIsNeverAnswered) {
  EXPECT_EQ(exchange(), "GET/");
  transport->send(kube::get("/"), [](const Result<kube::Response>&) { ADD_FAILURE(); }).reset();
  EXPECT_EQ(exchange(), "GET/");
  EXPECT_EQ(seen.size(), 2U);
}

}  // namespace
}  // namespace refit::op
