#include "engine/health_monitor.hpp"

#include <absl/strings/str_replace.h>

#include "base/encoding.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "engine/manager.hpp"
#include "kube/url.hpp"

namespace refit::engine {
namespace {

using model::Health;
using model::HealthReport;

constexpr Duration longest_query = 10s;

HealthReport stored_report(const model::MaintenancePolicy& policy, const std::string& check) {
  for (const JsonView each : JsonView(policy.status)["healthChecks"].array()) {
    if (each["name"].text() == check)
      return {model::parse_enum<Health>(each["state"].text()).value_or(Health::Pending),
              each["message"].string()};
  }
  return {};
}

// The Secret names the server itself, or whoever may write a policy could have its token sent anywhere.
Result<kube::Connection> connection_with(const model::HealthCheck& check,
                                         const Result<kube::Response>& answer) {
  const auto secret = kube::body_of(answer);
  if (!secret && secret.error().kind == ErrorKind::Denied)
    return invalid("the operator may not read it: add it to the chart's healthCheckSecrets");
  if (!secret) return std::unexpected(secret.error());
  const auto field = [&](std::string_view key) {
    return std::string(trim(base64_decode(JsonView(*secret)["data"][key].text()).value_or("")));
  };
  if (field("url") != check.url && field("url") != check.url + "/")
    return invalid("its key url must be the same as the check's");
  const auto token = field("token");
  if (std::ranges::any_of(token, [](unsigned char each) { return each <= ' ' || each > '~'; }))
    return invalid("its key token must be one word of ASCII");
  return kube::Connection{.server = check.url, .ca_pem = field("ca.crt"), .identity = {.token = {token}}};
}

}  // namespace

void HealthMonitor::follow_policies() {
  std::map<Key, const model::HealthCheck*> wanted;
  for (const auto& [name, policy] : manager_.cluster.maintenance_policies) {
    for (const auto& check : policy->health_checks) {
      wanted.emplace(Key(name, check.name), &check);
      if (!manager_.dial) tell({name, check.name}, stored_report(*policy, check.name));
    }
  }
  std::erase_if(manager_.gate.ledger.health, [&](const auto& item) { return !wanted.contains(item.first); });
  std::erase_if(probes_, [&](const auto& item) {
    return !wanted.contains(item.first) || *wanted.at(item.first) != item.second.check;
  });
  for (const auto& [key, check] : wanted) {
    if (!manager_.dial || probes_.contains(key)) continue;
    tell(key, {});
    auto& [own_key, probe] = *probes_.emplace(key, Probe{*check}).first;
    begin(own_key, probe);
  }
}

// The Secret is read each time, so that a new token or a withdrawn one counts at once.
void HealthMonitor::begin(const Key& key, Probe& probe) {
  const auto& check = probe.check;
  if (check.secret.empty()) return ask(key, probe, {.server = check.url});
  auto request = kube::get(kube::secrets.path(manager_.cluster.settings.ns, check.secret));
  request.timeout = longest_query;
  request.perishable = true;
  probe.call =
      manager_.transport.send(std::move(request), [this, &key, &probe](const Result<kube::Response>& answer) {
        auto connection = about("Secret " + probe.check.secret, connection_with(probe.check, answer));
        connection ? ask(key, probe, std::move(*connection))
                   : end(key, probe, {Health::Failing, shorten(connection.error().message, 300)});
      });
}

void HealthMonitor::ask(const Key& key, Probe& probe, kube::Connection connection) {
  if (!kube::parse_url(connection.server)) return end(key, probe, {Health::Failing, "its url is not valid"});
  kube::Request request{.path = "/api/v1/query?limit=10&query=" + kube::url_escape(probe.check.query),
                        .timeout = longest_query,
                        .most_mebibytes = 1};
  const auto token = connection.identity.token.value;
  probe.server = manager_.dial(std::move(connection));
  probe.call = probe.server->send(
      std::move(request), [this, &key, &probe, token](const Result<kube::Response>& answer) {
        if (!answer) return end(key, probe, {Health::Failing, shorten(answer.error().message, 300)});
        // A server may quote the request in its error.
        end(key, probe,
            model::judge_query(answer->status, absl::StrReplaceAll(answer->body, {{token, "TOKEN"}})));
      });
}

void HealthMonitor::end(const Key& key, Probe& probe, HealthReport report) {
  if (report.state != manager_.gate.ledger.health[key].state)
    log::info("health check {} of MaintenancePolicy {} is {}", key.second, key.first,
              model::name_of(report.state));
  tell(key, std::move(report));
  probe.call = manager_.clock.after(probe.check.interval, [this, &key, &probe] { begin(key, probe); });
}

void HealthMonitor::tell(const Key& key, HealthReport report) {
  auto& known = manager_.gate.ledger.health[key];
  if (known == report) return;
  known = std::move(report);
  manager_.gate.counts_changed();
}

}  // namespace refit::engine
