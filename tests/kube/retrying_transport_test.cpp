#include "kube/retrying_transport.hpp"

#include <gtest/gtest.h>

#include "kube/resource.hpp"
#include "scripted_transport.hpp"
#include "sim/virtual_clock.hpp"

namespace refit::kube {
namespace {

// How often a request is sent to a server that always gives this answer.
std::size_t tries_of(const Request& request, const Response& answer) {
  sim::VirtualClock clock;
  ScriptedTransport server;
  RetryingTransport transport(server, clock);
  int status = 0;
  const auto call = transport.send(request, [&](const Result<Response>& last) { status = last->status; });
  while (status == 0) {
    const std::size_t sent = server.exchanges.size();
    server.last().done(answer);
    clock.run_until(clock.elapsed() + 2999ms);
    EXPECT_EQ(server.exchanges.size(), sent);
    clock.run_until(clock.elapsed() + 1ms);
  }
  EXPECT_EQ(status, answer.status);
  return server.exchanges.size();
}

TEST(Retries, WaitAsToldUpToTenTimes) {
  EXPECT_EQ(tries_of(get("/a"), {503, "", 3s}), 11U);
  EXPECT_EQ(tries_of(merge_patch("/a", {}), {429, "", 3s}), 11U);
}

TEST(Retries, NeedRetryAfter) { EXPECT_EQ(tries_of(get("/a"), {429}), 1U); }

TEST(Retries, LeaveARefusedEvictionToTheDrain) {
  EXPECT_EQ(tries_of(evict("a", "b", "c"), {429, "", 3s}), 1U);
}

TEST(Retries, DoNotRepeatWhatRestsOnAFreshRead) {
  auto request = merge_patch("/a", {});
  request.perishable = true;
  EXPECT_EQ(tries_of(request, {429, "", 3s}), 1U);
}

TEST(Retries, DoNotRepeatAWriteThatMayHaveLanded) {
  EXPECT_EQ(tries_of(merge_patch("/a", {}), {504, "", 3s}), 1U);
}

TEST(Retries, BelieveA403FromAServerThatWasNeverAway) { EXPECT_EQ(tries_of(get("/a"), {403}), 1U); }

class AfterAnOutage : public testing::Test {
 protected:
  AfterAnOutage() {
    const auto lost = transport.send(get("/a"), [](const Result<Response>&) {});
    server.last().done(fail(ErrorKind::Unavailable, "connection refused"));
  }

  // What the caller hears of a write that is forbidden so many times, and then allowed.
  int status_after(int refusals, const std::string& why = R"(nodes is forbidden: User \"a\" cannot patch)") {
    int status = 0;
    const auto call =
        transport.send(merge_patch("/a", {}), [&](const Result<Response>& last) { status = last->status; });
    while (status == 0) {
      server.answer(refusals-- > 0 ? 403 : 200, why);
      clock.run_until(clock.elapsed() + 1s);
    }
    return status;
  }

  sim::VirtualClock clock;
  ScriptedTransport server;
  RetryingTransport transport{server, clock};
};

TEST_F(AfterAnOutage, AServerThatHasYetToReadItsRolesIsWaitedFor) { EXPECT_EQ(status_after(10), 200); }

TEST_F(AfterAnOutage, A403FromAdmissionIsNotAskedAgain) {
  EXPECT_EQ(status_after(1, "pods is forbidden: exceeded quota"), 403);
}

TEST_F(AfterAnOutage, A403ThatLastsIsReported) { EXPECT_EQ(status_after(11), 403); }

TEST_F(AfterAnOutage, A403IsBelievedAgainAMinuteLater) {
  clock.run_until(clock.elapsed() + 61s);
  EXPECT_EQ(status_after(1), 403);
}

}  // namespace
}  // namespace refit::kube
