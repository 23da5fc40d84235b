#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "operator/certificate.hpp"
#include "operator/watched_objects.hpp"

namespace refit::op {

struct WebhookNames {
  std::string ns;
  std::string secret;
  std::string service;
  std::string deployment;  // Owns the Secret. Empty: nothing does.
};

// Keeps the webhooks' certificate. Every replica serves the pair in the Secret. The leader also keeps that
// Secret valid, and its authorities in the caBundle of every webhook that points at the Service.
class CertificateKeeper {
 public:
  using Serve = std::move_only_function<Result<>(const KeyPair&)>;

  CertificateKeeper(kube::Transport& transport, kube::Clock& clock, WebhookNames names, Serve serve);

  void set_leading(bool leading);
  // Whether the API server can reach this replica's webhooks, and if not, why.
  [[nodiscard]] Result<> ready() const;
  // Of the Secret's pair, if it is valid.
  [[nodiscard]] std::optional<Instant> expiry() const;

 private:
  // A renewal whose authority is trusted before its pair is used, so that no request fails in between.
  struct Renewal {
    Certificates next;
    std::unique_ptr<kube::Call> spreading;  // The wait for every API server to see the new caBundle.
    bool spread = false;
  };

  void on_change();
  void maintain();
  [[nodiscard]] std::optional<kube::Request> next_write();
  [[nodiscard]] std::optional<kube::Request> continue_renewal(const std::string& authorities);
  [[nodiscard]] kube::Request write_secret(const Certificates& certificates) const;
  [[nodiscard]] std::optional<kube::Request> publish(const std::string& authorities) const;
  [[nodiscard]] bool secret_needs_owner() const;
  [[nodiscard]] bool is_ours(JsonView webhook) const;
  [[nodiscard]] bool synced() const;
  [[nodiscard]] Certificates stored() const;
  [[nodiscard]] std::vector<std::string> dns_names() const;

  kube::Transport& transport_;
  kube::Clock& clock_;
  WebhookNames names_;
  Serve serve_;

  KeyPair served_;
  bool leading_ = false;
  // Kept after the Deployment is deleted, so that a Secret made in our last moments is collected too.
  std::string owner_uid_;
  std::optional<Renewal> renewal_;
  std::unique_ptr<kube::Call> writing_;  // A write, or the pause after it.
  std::unique_ptr<kube::Call> recheck_;

  WatchedObjects secret_;
  WatchedObjects mutating_;
  WatchedObjects validating_;
  std::optional<WatchedObjects> deployment_;
};

}  // namespace refit::op
