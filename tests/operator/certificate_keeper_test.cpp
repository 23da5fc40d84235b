#include "operator/certificate_keeper.hpp"

#include <gmock/gmock.h>

#include "base/encoding.hpp"
#include "sim/world.hpp"

namespace refit::op {
namespace {

using std::chrono::days;

constexpr kube::Resource validating{"admissionregistration.k8s.io", "v1", "validatingwebhookconfigurations"};
const std::vector<std::string> service_names{"hooks.ns.svc", "hooks.ns.svc.cluster.local"};

struct Replica {
  explicit Replica(sim::World& world)
      : connection(world.connect("replica")),
        keeper(connection, world.clock(), {"ns", "cert", "hooks", "operator"}, [this](const KeyPair& pair) {
          served = pair;
          return Result<>();
        }) {}

  sim::Connection& connection;
  KeyPair served;
  CertificateKeeper keeper;
};

class WebhookCertificate : public testing::Test {
 protected:
  WebhookCertificate() {
    world.apply(
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: operator, namespace: ns}, spec: {replicas: "
        "0}}");
    for (const char* kind : {"Mutating", "Validating"}) {
      world.apply(fmt::format(R"(
apiVersion: admissionregistration.k8s.io/v1
kind: {}WebhookConfiguration
metadata: {{name: all}}
webhooks:
- {{name: ours, clientConfig: {{service: {{namespace: ns, name: hooks}}}}}}
- {{name: theirs, clientConfig: {{service: {{namespace: other, name: hooks}}, caBundle: dGhlaXJz}}}})",
                              kind));
    }
  }

  void lead() {
    leader.keeper.set_leading(true);
    world.run_for(1s);
  }

  void store(const Certificates& certificates) {
    world.apply(
        fmt::format("{{apiVersion: v1, kind: Secret, metadata: {{name: cert, namespace: ns}}, data: "
                    "{{ca.crt: '{}', tls.crt: '{}', tls.key: '{}'}}}}",
                    base64_encode(certificates.authorities), base64_encode(certificates.pair.certificate),
                    base64_encode(certificates.pair.key)));
    world.run_for(1s);
  }

  std::string bundle(std::size_t entry = 0) {
    return base64_decode(
               world.get(validating, "all")["webhooks"].items().at(entry)["clientConfig"]["caBundle"].text())
        .value();
  }

  bool works() {
    return leader.keeper.ready() && follower.keeper.ready() &&
           check_certificates({bundle(), follower.served}, service_names, world.now());
  }

  sim::World world;
  Replica leader{world};
  Replica follower{world};
};

TEST_F(WebhookCertificate, IsMadeByTheLeaderAloneAndServedByAll) {
  world.run_for(1min);
  EXPECT_FALSE(follower.keeper.ready());
  lead();
  EXPECT_TRUE(works());
  EXPECT_EQ(bundle(1), "theirs");
  EXPECT_EQ(world.get(kube::secrets, "ns/cert")["metadata"]["ownerReferences"].items().at(0)["uid"].text(),
            world.get(kube::deployments, "ns/operator").uid());
  world.run_for(3h);
  EXPECT_EQ(leader.connection.writes(), 3);
  EXPECT_EQ(follower.connection.writes(), 0);
}

TEST_F(WebhookCertificate, IsKeptWhoeverWroteIt) {
  const Certificates own = issue_certificates(service_names, world.now() - days(300));
  store(own);
  EXPECT_THAT(follower.keeper.ready().error().message, testing::HasSubstr("caBundle"));
  lead();
  EXPECT_TRUE(works());
  EXPECT_EQ(follower.served, own.pair);
}

TEST_F(WebhookCertificate, IsReplacedWhenItCouldNotWork) {
  lead();
  const Certificates good = issue_certificates(service_names, world.now());
  const Certificates misnamed = issue_certificates({"hooks.ns.svc"}, world.now());
  for (const Certificates& bad :
       {misnamed, issue_certificates(service_names, world.now() - days(366)),
        Certificates{good.authorities, {good.pair.certificate, misnamed.pair.key}},
        Certificates{misnamed.authorities, good.pair}, Certificates{"a", {"b", "c"}}}) {
    store(bad);
    EXPECT_TRUE(works());
    EXPECT_NE(follower.served, bad.pair);
  }
}

TEST_F(WebhookCertificate, DeletingItsSecretEndsTrustInTheOldKey) {
  lead();
  const KeyPair old = follower.served;
  world.remove(kube::secrets, "ns/cert");
  world.run_for(1s);
  EXPECT_TRUE(works());
  EXPECT_FALSE(vouches_for(bundle(), old.certificate));
}

TEST_F(WebhookCertificate, AWipedBundleIsRestoredDespiteFailingWrites) {
  lead();
  leader.connection.inject([](const kube::Request&) { return sim::Fault::refuse(500); });
  world.patch(validating, "all",
              "webhooks: [{name: ours, clientConfig: {service: {namespace: ns, name: hooks}}}]");
  world.run_for(20s);
  EXPECT_FALSE(works());
  leader.connection.inject({});
  world.run_for(6s);
  EXPECT_TRUE(works());
}

TEST_F(WebhookCertificate, IsRenewedWithNoMomentOfDistrust) {
  const Certificates old = issue_certificates(service_names, world.now() - days(358) + 1h);
  store(old);
  lead();
  follower.connection.lag_watches(5s);
  const auto distrusted = [&] {
    return !vouches_for(bundle(), leader.served.certificate) ||
           !vouches_for(bundle(), follower.served.certificate);
  };
  EXPECT_EQ(follower.served, old.pair);
  EXPECT_FALSE(world.run_until(distrusted, 70min));
  EXPECT_NE(follower.served, old.pair);
  EXPECT_TRUE(vouches_for(bundle(), old.pair.certificate));

  world.clock().jump(days(7));
  world.run_for(61min);
  EXPECT_TRUE(works());
  EXPECT_FALSE(vouches_for(bundle(), old.pair.certificate));
}

}  // namespace
}  // namespace refit::op
