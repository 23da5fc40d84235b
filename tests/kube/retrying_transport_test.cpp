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

TEST(Retries, DoNotRepeatAWriteThatMayHaveLanded) {
  EXPECT_EQ(tries_of(merge_patch("/a", {}), {504, "", 3s}), 1U);
}

}  // namespace
}  // namespace refit::kube
