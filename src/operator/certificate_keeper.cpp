#include "operator/certificate_keeper.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/log.hpp"

namespace refit::op {
namespace {

constexpr kube::Resource mutating_webhooks{"admissionregistration.k8s.io", "v1",
                                           "mutatingwebhookconfigurations"};
constexpr kube::Resource validating_webhooks{"admissionregistration.k8s.io", "v1",
                                             "validatingwebhookconfigurations"};

constexpr Duration renew_before_expiry = std::chrono::days(7);
constexpr Duration time_to_spread = 10s;

kube::Query by_name(const kube::Resource& resource, const std::string& ns, const std::string& name) {
  return {.resource = resource, .ns = ns, .field_selector = "metadata.name=" + name};
}

std::string decoded(JsonView field) { return base64_decode(field.text()).value_or(""); }

}  // namespace

CertificateKeeper::CertificateKeeper(kube::Transport& transport, kube::Clock& clock, WebhookNames names,
                                     Serve serve)
    : transport_(transport),
      clock_(clock),
      names_(std::move(names)),
      serve_(std::move(serve)),
      secret_(transport, clock, by_name(kube::secrets, names_.ns, names_.secret), [this] { on_change(); }),
      mutating_(transport, clock, {mutating_webhooks}, [this] { on_change(); }),
      validating_(transport, clock, {validating_webhooks}, [this] { on_change(); }) {
  if (names_.deployment.empty()) return;
  deployment_.emplace(transport, clock, by_name(kube::deployments, names_.ns, names_.deployment), [this] {
    if (deployment_->only()) owner_uid_ = deployment_->only()["metadata"]["uid"].text();
    on_change();
  });
}

void CertificateKeeper::set_leading(bool leading) {
  leading_ = leading;
  writing_.reset();
  maintain();
}

Result<> CertificateKeeper::ready() const {
  if (!synced()) return invalid("the webhook Secret and configurations have not been read yet");
  if (!secret_.only()) return invalid("the leader has not made the Secret {} yet", names_.secret);
  if (served_.key.empty() || served_ != stored().pair) {
    return invalid("the Secret {} holds no pair that can be served", names_.secret);
  }
  for (const auto* configurations : {&mutating_, &validating_}) {
    for (const auto& [name, configuration] : configurations->objects()) {
      for (const JsonView webhook : JsonView(configuration)["webhooks"].array()) {
        if (is_ours(webhook) &&
            !vouches_for(decoded(webhook["clientConfig"]["caBundle"]), served_.certificate)) {
          return invalid("the caBundle of {} in {} lacks our authority", webhook["name"].text(), name);
        }
      }
    }
  }
  return {};
}

std::optional<Instant> CertificateKeeper::expiry() const {
  const auto expires = check_certificates(stored(), dns_names(), clock_.now());
  return expires ? std::optional(*expires) : std::nullopt;
}

void CertificateKeeper::on_change() {
  if (const KeyPair pair = stored().pair; pair != served_ && !pair.key.empty()) {
    if (const auto serving = serve_(pair)) {
      served_ = pair;
      log::info("serving the webhook certificate in the Secret {}", names_.secret);
    } else {
      log::warn("Secret {}: {}", names_.secret, serving.error().message);
    }
  }
  maintain();
}

// One write at a time, each conditional, so acting on a cache that lags costs a conflict and nothing more.
void CertificateKeeper::maintain() {
  if (!leading_ || writing_ || !synced()) return;
  recheck_ = clock_.after(1h, [this] { maintain(); });
  auto request = next_write();
  if (!request) return;
  writing_ = transport_.send(*std::move(request), [this](const Result<kube::Response>& answer) {
    const auto written = kube::body_of(answer);
    const bool failed = !written && written.error().kind != ErrorKind::Conflict;
    if (failed) log::error("cannot keep the webhook certificate: {}", written.error().message);
    writing_ = clock_.after(failed ? 5s : 50ms, [this] {
      writing_.reset();
      maintain();
    });
  });
}

std::optional<kube::Request> CertificateKeeper::next_write() {
  const Instant now = clock_.now();
  const Certificates current = stored();
  const auto expires = check_certificates(current, dns_names(), now);
  if (!expires || *expires - now >= renew_before_expiry) renewal_.reset();
  if (!expires) {
    // No old authority is kept: whoever deletes the Secret may want its key trusted no more.
    log::info("making a new certificate for the Secret {}: {}", names_.secret,
              secret_.only() ? expires.error().message : "it does not exist");
    return write_secret(issue_certificates(dns_names(), now));
  }
  const std::string authorities = without_expired(current.authorities, now);
  if (authorities != current.authorities || secret_needs_owner())
    return write_secret({authorities, current.pair});
  return *expires - now < renew_before_expiry ? continue_renewal(authorities) : publish(authorities);
}

std::optional<kube::Request> CertificateKeeper::continue_renewal(const std::string& authorities) {
  if (!renewal_) {
    log::info("renewing the certificate in the Secret {}", names_.secret);
    renewal_ = Renewal{issue_certificates(dns_names(), clock_.now())};
  }
  const std::string both = renewal_->next.authorities + authorities;
  if (auto request = publish(both)) {
    renewal_->spreading.reset();
    renewal_->spread = false;
    return request;
  }
  if (renewal_->spread) return write_secret({both, renewal_->next.pair});
  if (!renewal_->spreading) {
    renewal_->spreading = clock_.after(time_to_spread, [this] {
      renewal_->spread = true;
      maintain();
    });
  }
  return std::nullopt;
}

kube::Request CertificateKeeper::write_secret(const Certificates& certificates) const {
  const JsonView existing = secret_.only()["metadata"];
  json::object metadata{{"name", names_.secret}};
  if (secret_needs_owner()) {
    json::array owners = existing["ownerReferences"].array();
    owners.push_back(json::object{
        {"apiVersion", "apps/v1"}, {"kind", "Deployment"}, {"name", names_.deployment}, {"uid", owner_uid_}});
    metadata["ownerReferences"] = std::move(owners);
  }
  if (existing) metadata["resourceVersion"] = existing["resourceVersion"].text();
  json::object secret{{"apiVersion", "v1"}, {"kind", "Secret"}, {"metadata", metadata}};
  secret["data"] = json::object{{"ca.crt", base64_encode(certificates.authorities)},
                                {"tls.crt", base64_encode(certificates.pair.certificate)},
                                {"tls.key", base64_encode(certificates.pair.key)}};
  if (existing) return kube::merge_patch(kube::secrets.path(names_.ns, names_.secret), secret);
  secret["type"] = "kubernetes.io/tls";
  return kube::create(kube::secrets.collection_path(names_.ns), secret);
}

// The patch for the first configuration in which one of our entries has another caBundle.
std::optional<kube::Request> CertificateKeeper::publish(const std::string& authorities) const {
  const std::string bundle = base64_encode(authorities);
  for (const auto* configurations : {&mutating_, &validating_}) {
    for (const auto& [name, value] : configurations->objects()) {
      const JsonView configuration = value;
      json::array webhooks = configuration["webhooks"].array();
      for (json::value& webhook : webhooks) {
        if (is_ours(webhook)) object_at(webhook.get_object(), {"clientConfig"})["caBundle"] = bundle;
      }
      if (webhooks == configuration["webhooks"].array()) continue;
      const json::object metadata{{"resourceVersion", configuration["metadata"]["resourceVersion"].text()}};
      return kube::merge_patch(configurations->resource().path({}, name),
                               json::object{{"metadata", metadata}, {"webhooks", webhooks}});
    }
  }
  return std::nullopt;
}

bool CertificateKeeper::secret_needs_owner() const {
  return !owner_uid_.empty() &&
         std::ranges::none_of(secret_.only()["metadata"]["ownerReferences"].items(),
                              [&](JsonView owner) { return owner["uid"].text() == owner_uid_; });
}

bool CertificateKeeper::is_ours(JsonView webhook) const {
  const JsonView service = webhook["clientConfig"]["service"];
  return service["name"].text() == names_.service && service["namespace"].text() == names_.ns;
}

bool CertificateKeeper::synced() const {
  return secret_.synced() && mutating_.synced() && validating_.synced() &&
         (!deployment_ || deployment_->synced());
}

Certificates CertificateKeeper::stored() const {
  const JsonView data = secret_.only()["data"];
  return {decoded(data["ca.crt"]), {decoded(data["tls.crt"]), decoded(data["tls.key"])}};
}

std::vector<std::string> CertificateKeeper::dns_names() const {
  const std::string name = fmt::format("{}.{}.svc", names_.service, names_.ns);
  return {name, name + ".cluster.local"};
}

}  // namespace refit::op
