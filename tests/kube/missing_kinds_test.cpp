#include "kube/missing_kinds.hpp"

#include <gtest/gtest.h>

#include "kube/list.hpp"
#include "scripted_transport.hpp"

namespace refit::kube {
namespace {

ErrorKind outcome_of_a_forbidden_list(int discovery_status, const std::string& discovery) {
  auto owned = std::make_unique<ScriptedTransport>();
  const auto& server = *owned;
  const auto transport = telling_missing_kinds(std::move(owned));
  auto outcome = ErrorKind::Invalid;
  const auto call = list(
      *transport, {device_claims, "default"}, [](JsonView) {},
      [&](const Result<std::string>& listed) { outcome = listed.error().kind; });
  server.answer(403, "forbidden");
  EXPECT_EQ(server.last().request.path, "/apis/resource.k8s.io/v1");
  server.answer(discovery_status, discovery);
  return outcome;
}

TEST(MissingKinds, AreNotFoundThoughTheUserMayNotListThem) {
  EXPECT_EQ(outcome_of_a_forbidden_list(404, "404 page not found"), ErrorKind::NotFound);
  EXPECT_EQ(outcome_of_a_forbidden_list(200, R"({"resources": [{"name": "deviceclasses"}]})"),
            ErrorKind::NotFound);
}

TEST(MissingKinds, AreNeverAssumed) {
  EXPECT_EQ(outcome_of_a_forbidden_list(200, R"({"resources": [{"name": "resourceclaims"}]})"),
            ErrorKind::Denied);
  EXPECT_EQ(outcome_of_a_forbidden_list(200, "{}"), ErrorKind::Denied);
  EXPECT_EQ(outcome_of_a_forbidden_list(403, "forbidden"), ErrorKind::Denied);
  EXPECT_EQ(outcome_of_a_forbidden_list(503, ""), ErrorKind::Denied);
}

}  // namespace
}  // namespace refit::kube
