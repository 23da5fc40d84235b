#include "cli/context.hpp"

#include <istream>
#include <ostream>

#include "base/text.hpp"
#include "base/yaml.hpp"

namespace refit::cli {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

kube::ConnectionFlags connection_flags(const Invocation& given) {
  return {.kubeconfig = given.value("kubeconfig"),
          .context = given.value("context"),
          .cluster = given.value("cluster"),
          .user = given.value("user"),
          .server = given.value("server"),
          .token = given.value("token"),
          .certificate_authority = given.value("certificate-authority"),
          .client_certificate = given.value("client-certificate"),
          .client_key = given.value("client-key"),
          .tls_server_name = given.value("tls-server-name"),
          .insecure_skip_tls_verify = given.has("insecure-skip-tls-verify"),
          .as = given.value("as"),
          .as_uid = given.value("as-uid"),
          .as_groups = given.values("as-group"),
          .as_user_extra = given.values("as-user-extra"),
          .request_timeout = given.value("request-timeout"),
          .disable_compression = given.has("disable-compression")};
}

}  // namespace

Result<Cluster*> Context::cluster() {
  if (!cluster_) {
    kube::Transport* transport = TRY(backend_.connect(connection_flags(invocation_)));
    cluster_.emplace(backend_, *transport, [this](const kube::Request& request) {
      show_progress(fmt::format("Asking the API server: request {}", ++requests_));
      if (!invocation_.has("verbose")) return;
      static constexpr std::array verbs{"GET", "POST", "PUT", "PATCH", "DELETE"};
      tell(trim(fmt::format("{} {} {}", verbs.at(std::to_underlying(request.method)), request.path,
                            request.body_text())));
    });
  }
  return &*cluster_;
}

void Context::write(std::string_view text) { draw(printable(text)); }

void Context::draw(std::string_view frame) {
  progress_due_.reset();
  erase_progress();
  terminal_.out << frame << std::flush;
}

void Context::show_progress(std::string_view line) {
  const Instant now = backend_.clock().now();
  if (!progress_due_ || now < *progress_due_) return;
  progress_due_ = now + 200ms;
  const auto screen = backend_.screen();
  if (!screen || !prints_text()) return;
  shows_progress_ = true;
  terminal_.out << erase_line << printable(line.substr(0, screen->columns - 1)) << std::flush;
}

void Context::erase_progress() {
  if (std::exchange(shows_progress_, false)) terminal_.out << erase_line << std::flush;
}

Result<std::optional<Duration>> Context::duration(std::string_view flag) const {
  if (!invocation_.has(flag)) return std::nullopt;
  const Duration value = TRY(about(fmt::format("--{}", flag), parse_duration(invocation_.value(flag))));
  if (value <= Duration::zero()) return invalid("--{} must be above zero", flag);
  return value;
}

void Context::tell(std::string_view line) {
  erase_progress();
  terminal_.err << printable(line) << '\n';
}

bool Context::present(const json::value& result, bool empty, std::string_view if_empty) {
  if (prints_text()) {
    if (empty) say("{}", if_empty);
    return !empty;
  }
  // These have escapes of their own, which printable() would spoil.
  draw(format_ == Format::Json ? render_json(result) : to_yaml(result));
  if (empty) tell(if_empty);
  return false;
}

Result<bool> Context::go_ahead(std::string_view warning) {
  if (dry_run()) {
    end_dry_run();
    return false;
  }
  if (invocation_.has("confirm")) return true;

  write(fmt::format("{}{}Continue? [y/N]: ", warning, warning.empty() ? "" : " "));
  std::string line;
  if (!std::getline(terminal_.in, line)) {
    write("\n");
    return invalid("there was no answer, so nothing changed; pass --confirm to go ahead without one");
  }
  const std::string answer = lower_case(trim(line));
  if (answer == "y" || answer == "yes") return true;
  say("Aborted.");
  return false;
}

}  // namespace refit::cli
