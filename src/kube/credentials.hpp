#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kube/kubeconfig.hpp"
#include "kube/loop.hpp"

namespace refit::kube {

inline constexpr std::size_t max_credential_bytes = std::size_t{4} << 20;

// Refuses control characters, with which a value could add headers of its own.
[[nodiscard]] Result<> check_header_value(std::string_view value);

// What one request presents. Any part may be empty.
struct Credential {
  std::string authorization;  // The header's value.
  std::string certificate_pem;
  std::string key_pem;
  std::optional<Instant> expires;
};

// Keeps an identity's credential fresh: reads its files again every minute, and asks its plugin or its
// OIDC provider when the last result has expired.
class Credentials {
 public:
  using Shared = std::shared_ptr<const Credential>;
  using Handler = std::move_only_function<void(const Result<Shared>&)>;

  Credentials(Loop& loop, Identity identity) : loop_(loop), identity_(std::move(identity)) {}

  // Calls `done` once, on the loop, never from inside get().
  [[nodiscard]] std::unique_ptr<Call> get(Handler done);

  // The server answered 401 to `used`. Returns whether get() may have something better.
  bool rejected(const Shared& used);

 private:
  struct Waiter;

  void load();
  [[nodiscard]] Result<Credential> read_files();
  void deliver(const Result<Shared>& credential);

  Loop& loop_;
  Identity identity_;
  Shared current_;
  std::vector<std::shared_ptr<Waiter>> waiters_;
  std::unique_ptr<Call> loading_;
  std::unique_ptr<Call> reread_;
};

}  // namespace refit::kube
