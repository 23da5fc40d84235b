#include "kube/credentials.hpp"

#include <algorithm>
#include <cctype>

#include "base/encoding.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "kube/exec_plugin.hpp"
#include "kube/oidc.hpp"
#include "kube/shared_call.hpp"

namespace refit::kube {

struct Credentials::Waiter {
  Handler done;
  void cancel() { done = nullptr; }
};

Result<> check_header_value(std::string_view value) {
  if (std::ranges::none_of(value, [](unsigned char c) { return std::iscntrl(c) != 0; })) return {};
  return invalid("must not hold a line break or another control character");
}

std::unique_ptr<Call> Credentials::get(Handler done) {
  const auto& waiter = waiters_.emplace_back(std::make_shared<Waiter>(std::move(done)));
  if (!loading_) loading_ = loop_.after(0ms, [this] { load(); });
  return handle_of(waiter);
}

bool Credentials::rejected(const Shared& used) {
  if (used == current_) current_.reset();
  return identity_.exec || !identity_.token.file.empty() || !identity_.client_certificate.file.empty();
}

void Credentials::load() {
  if (current_ && !(current_->expires && *current_->expires <= loop_.now())) return deliver(current_);
  const auto loaded = [this](Result<Credential> credential) {
    if (!credential) return deliver(std::unexpected(credential.error()));
    current_ = std::make_shared<const Credential>(*std::move(credential));
    deliver(current_);
  };
  if (identity_.exec) {
    loading_ = run_exec_plugin(loop_, *identity_.exec, loaded);
  } else if (identity_.oidc) {
    const auto files = read_files();
    if (!files) return loaded(files);
    loading_ = add_id_token(loop_, *identity_.oidc, *files, loaded);
  } else {
    reread_ = loop_.after(1min, [this] { current_.reset(); });
    loaded(read_files());
  }
}

Result<Credential> Credentials::read_files() {
  for (Rotating* secret : {&identity_.token, &identity_.client_certificate, &identity_.client_key}) {
    if (secret->file.empty()) continue;
    // A file that is being replaced may be missing or empty for a moment; the last good read stands.
    auto text = read_file(secret->file, max_credential_bytes);
    if (text && !trim(*text).empty()) secret->value = *std::move(text);
  }
  Credential credential{.certificate_pem = identity_.client_certificate.value,
                        .key_pem = identity_.client_key.value};
  if (const std::string_view token = trim(identity_.token.value); !token.empty()) {
    TRY(about("the token in " + identity_.token.file, check_header_value(token)));
    credential.authorization = fmt::format("Bearer {}", token);
  } else if (!identity_.basic_auth.empty()) {
    credential.authorization = "Basic " + base64_encode(identity_.basic_auth);
  }
  return credential;
}

void Credentials::deliver(const Result<Shared>& credential) {
  const auto finished = std::move(loading_);
  for (const auto& waiter : std::exchange(waiters_, {})) {
    if (waiter->done) std::exchange(waiter->done, nullptr)(credential);
  }
}

}  // namespace refit::kube
