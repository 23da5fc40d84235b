#include "operator/operator.hpp"

#include <algorithm>

#include "engine/engine.hpp"
#include "kinds/all/kinds.hpp"
#include "kube/http_transport.hpp"
#include "kube/retrying_transport.hpp"
#include "operator/authorization.hpp"
#include "operator/certificate_keeper.hpp"
#include "operator/clean_up.hpp"
#include "operator/leadership.hpp"
#include "operator/metrics_text.hpp"
#include "operator/webhooks.hpp"

namespace refit::op {
namespace {

constexpr std::string_view program = "refit-operator";

// After a stop signal, the API server goes on calling the webhooks until it learns that this pod is leaving.
constexpr Duration webhook_linger = 2s;
constexpr Duration stop_time_limit = 6s;
// A leader that waited as long as the server asks could lose the Lease.
constexpr Duration longest_lease_pause = 500ms;

// A few nodes at once wait for the operator, and many queue at the API server anyway, so that a longer sleep
// saves CPU and costs them little. A webhook's call on a new connection takes three wakes, and the least
// patient caller allows 2 s.
Duration loop_pace(std::int64_t load) {
  constexpr std::int64_t few = 16;
  return load == 0 ? 15ms : std::clamp<Duration>((load - few) * 1ms / 2, 3ms, 100ms);
}

class Operator {
 public:
  Operator(const Options& options, const kube::Connection& connection)
      : options_(options),
        http_(kube::make_http_transport(loop_, connection, program)),
        transport_(*http_, loop_),
        lease_http_(kube::make_http_transport(loop_, connection, program)),
        lease_transport_(*lease_http_, loop_, longest_lease_pause) {}

  Result<> run() {
    signal_ = loop_.on_stop_signal([this] { shut_down(); });
    TRY(about("METRICS_PORT", serve_metrics()));
    if (options_.webhooks) TRY(about("WEBHOOK_PORT", serve_webhooks()));
    TRY(about("PROBE_PORT", serve_probes()));
    leadership_.emplace(lease_transport_, loop_, options_,
                        kube::Election::Handlers{[this] { start_leading(); },
                                                 [this](std::string_view why) { abdicate(why); }});
    loop_.run([this] { return loop_pace(engine_ ? engine_->load() : 0); });
    return outcome_;
  }

 private:
  Result<> serve_probes() {
    probes_ = TRY(serve(loop_, options_.probe_address, Scheme::Http,
                        [this](const HttpRequest& request, Respond respond) {
                          return respond_now(respond, probe(request.path));
                        }));
    return {};
  }

  [[nodiscard]] HttpResponse probe(std::string_view path) const {
    if (path == "/healthz") return {200, "ok\n"};
    if (path != "/readyz") return {404, "only /healthz and /readyz are here\n"};
    if (stopping_) return {503, "stopping\n"};
    const auto ready = keeper_ ? keeper_->ready() : Result<>();
    return ready ? HttpResponse{200, "ok\n"} : HttpResponse{503, ready.error().message + "\n"};
  }

  Result<> serve_metrics() {
    const HttpHandler scrape = [this](const HttpRequest& request, Respond respond) {
      if (request.path != "/metrics") return respond_now(respond, {404, "only /metrics is here\n"});
      return respond_now(respond, {200, metrics_text(metrics()), "text/plain; version=0.0.4; charset=utf-8"});
    };
    if (!options_.metrics_secure) {
      metrics_ = TRY(serve(loop_, options_.metrics_address, Scheme::Http, scrape));
      return {};
    }
    metrics_ =
        TRY(serve(loop_, options_.metrics_address, Scheme::Https, for_authorized_users(transport_, scrape)));
    return metrics_->use(issue_certificates({"localhost"}, loop_.now()).pair);
  }

  [[nodiscard]] model::Metrics metrics() const {
    model::Metrics all = engine_ ? engine_->metrics() : model::Metrics();
    const auto add = [&](const char* name, const char* help, model::Sample sample) {
      all.gauges.push_back({name, help, {std::move(sample)}});
    };
    add("refit_build_info", "Always 1, with the version as a label.",
        {{{"version", std::string(release_version())}}, 1});
    add("refit_leader", "1 on the replica that acts.", {.value = engine_ ? 1 : 0});
    add("refit_caches_synced", "1 once the leader has listed every kind.",
        {.value = engine_ && engine_->synced() ? 1 : 0});
    if (const auto expiry = keeper_ ? keeper_->expiry() : std::nullopt) {
      add("refit_webhook_certificate_expiry_timestamp_seconds", "When the webhooks' certificate expires.",
          {.value = std::chrono::system_clock::to_time_t(*expiry)});
    }
    return all;
  }

  Result<> serve_webhooks() {
    webhooks_ =
        TRY(serve(loop_, options_.webhook_address, Scheme::Https, admission_webhooks(transport_, loop_)));
    keeper_.emplace(transport_, loop_,
                    WebhookNames{options_.settings.ns, options_.webhook_secret, options_.webhook_service,
                                 options_.deployment_name},
                    [this](const KeyPair& pair) { return webhooks_->use(pair); });
    return {};
  }

  void start_leading() {
    log::info("leading");
    engine_.emplace(transport_, loop_, options_.settings, kinds::all(), [this](kube::Connection server) {
      return kube::make_http_transport(loop_, std::move(server), program);
    });
    if (keeper_) keeper_->set_leading(true);
  }

  void stop_leading() {
    engine_.reset();
    if (keeper_) keeper_->set_leading(false);
  }

  void abdicate(std::string_view why) {
    stop_leading();
    outcome_ =
        fail(ErrorKind::Unavailable, "lost the Lease {}/{}: {}", options_.settings.ns, lease_name, why);
    loop_.stop();
  }

  void shut_down() {
    log::info("stopping");
    stopping_ = true;
    stop_leading();
    stop_deadline_ = loop_.after(stop_time_limit, [this] { loop_.stop(); });
    leadership_->resign(
        [this] { linger_ = loop_.after(webhooks_ ? webhook_linger : 0ms, [this] { loop_.stop(); }); });
  }

  const Options& options_;
  kube::Loop loop_;
  std::unique_ptr<kube::Call> signal_;
  std::unique_ptr<kube::Transport> http_;
  kube::RetryingTransport transport_;
  std::unique_ptr<kube::Transport> lease_http_;
  kube::RetryingTransport lease_transport_;

  std::unique_ptr<HttpServer> probes_;
  std::unique_ptr<HttpServer> metrics_;
  std::unique_ptr<HttpServer> webhooks_;
  std::optional<CertificateKeeper> keeper_;
  std::optional<Leadership> leadership_;
  std::optional<engine::Engine> engine_;

  bool stopping_ = false;
  std::unique_ptr<kube::Call> linger_;
  std::unique_ptr<kube::Call> stop_deadline_;
  Result<> outcome_;
};

}  // namespace

Result<> run_operator(const Options& options) {
  const kube::Connection connection = TRY(kube::load_connection(options.connection));
  if (options.clean_up != CleanUp::None) return clean_up(options, connection);
  log::info("{} {} is starting, with the API server {} and the namespace {}", program, release_version(),
            connection.server, options.settings.ns);
  return Operator(options, connection).run();
}

}  // namespace refit::op
