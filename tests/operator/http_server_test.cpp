// The server's limits, as a client with a bare socket meets them.

#include <gmock/gmock.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <list>
#include <thread>

#include "http/server.hpp"

namespace refit::op {
namespace {

class BareClient {
 public:
  BareClient(std::uint16_t port, std::string_view request) {
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    say(request);
  }
  BareClient(const BareClient&) = delete;
  BareClient& operator=(const BareClient&) = delete;
  ~BareClient() { close(socket_); }

  void say(std::string_view bytes) const { send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL); }

  // The start of the reply. Empty if the server closed the connection.
  [[nodiscard]] std::string reply() const {
    std::array<char, 12> start{};
    const ssize_t count = recv(socket_, start.data(), start.size(), MSG_WAITALL);
    return {start.data(), count > 0 ? static_cast<std::size_t>(count) : 0};
  }

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
};

class ServerLimits : public testing::Test {
 protected:
  ~ServerLimits() override { loop.stop(); }

  static std::string post_header(std::size_t body_bytes) {
    return fmt::format("POST / HTTP/1.1\r\nContent-Length: {}\r\n\r\n", body_bytes);
  }
  [[nodiscard]] std::string reply_to(std::string_view request) const {
    return BareClient(port, request).reply();
  }

  static constexpr std::size_t body_limit = 8 << 20;
  kube::Loop loop;
  std::unique_ptr<HttpServer> server =
      serve(loop, {"127.0.0.1"}, Scheme::Http, [](const HttpRequest&, Respond respond) {
        return respond_now(respond, {200});
      }).value();
  const std::uint16_t port = server->port();
  std::jthread serving{[this] { loop.run(); }};
};

TEST_F(ServerLimits, ABodyMayHaveEightMebibytes) {
  EXPECT_EQ(reply_to(post_header(body_limit) + std::string(body_limit, 'x')), "HTTP/1.1 200");
  EXPECT_EQ(reply_to(post_header(body_limit + 1)), "HTTP/1.1 413");
}

TEST_F(ServerLimits, AHeaderMayHaveSixtyFourKibibytes) {
  const auto request = [](std::size_t size) {
    return fmt::format("{:x<{}}\r\n\r\n", "GET / HTTP/1.1\r\nA: ", size - 4);
  };
  EXPECT_EQ(reply_to(request(64 << 10)), "HTTP/1.1 200");
  EXPECT_EQ(reply_to(request(65 << 10)), "HTTP/1.1 431");
}

TEST_F(ServerLimits, AChunksHeaderCannotBeEndless) {
  EXPECT_EQ(reply_to("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;" + std::string(1 << 20, 'x') +
                     "\r\nx\r\n0\r\n\r\n"),
            "");
}

TEST_F(ServerLimits, UnfinishedBodiesShareABudgetThatSparesSmallRequests) {
  const std::string unfinished = post_header(body_limit) + std::string(body_limit - 1, 'x');
  const BareClient small(port, post_header(2) + "x");
  std::list<BareClient> large;
  for (int count = 0; count < 8; ++count) large.emplace_back(port, unfinished);
  std::size_t answered = 0;
  for (const BareClient& client : large) {
    client.say("x");
    answered += client.reply().empty() ? 0 : 1;
  }
  EXPECT_THAT(answered, testing::AllOf(testing::Ge(4U), testing::Lt(8U)));
  small.say("x");
  EXPECT_EQ(small.reply(), "HTTP/1.1 200");
}

TEST_F(ServerLimits, TheOldestOfTooManyConnectionsMakesRoom) {
  std::list<BareClient> idle;
  for (int count = 0; count < 256; ++count) idle.emplace_back(port, "");
  EXPECT_EQ(reply_to(post_header(0)), "HTTP/1.1 200");
  EXPECT_EQ(idle.front().reply(), "");
  idle.pop_front();
  idle.front().say(post_header(0));
  EXPECT_EQ(idle.front().reply(), "HTTP/1.1 200");
}

}  // namespace
}  // namespace refit::op
