#include <algorithm>
#include <map>

#include "agent/commands/actions.hpp"
#include "base/text.hpp"

namespace refit::agent {
namespace {

using Expiries = std::map<std::string, Instant>;

Result<json::value> expiry_report(Attempt& attempt) {
  const std::string answer = TRY(attempt.ask({"kubeadm", "certs", "check-expiration", "-o", "json"}));
  // Without an API server to ask, kubeadm first says so on the same stream.
  const auto start = std::min(("\n" + answer).find("\n{"), answer.size());
  return about("the answer of kubeadm certs check-expiration", parse_json(answer.substr(start)));
}

// Of the certificates that the renewal names.
Result<Expiries> read_expiries(Attempt& attempt, const host::Renewal& renewal) {
  const auto is_named = [&](std::string_view name) {
    return std::ranges::count(renewal.certificates, name) > 0;
  };
  const json::value report = TRY(expiry_report(attempt));
  std::vector<std::string> present;
  std::vector<std::string> external;
  Expiries expiries;
  for (const JsonView certificate : JsonView(report)["certificates"].items()) {
    if (certificate["missing"].boolean()) continue;
    const std::string& name = present.emplace_back(certificate["name"].string());
    if (!is_named(name) && !is_named("all")) continue;
    const auto expiry = parse_time(certificate["expirationDate"].text());
    if (!expiry) return invalid("kubeadm gives no expiry date for the certificate {}", name);
    expiries[name] = *expiry;
    if (certificate["externallyManaged"].boolean()) external.push_back(name);
  }
  if (present.empty()) return invalid("kubeadm finds no certificates here; is this a control-plane node?");
  for (const std::string& name : renewal.certificates) {
    if (name == "all" || expiries.contains(name)) continue;
    return invalid("certificates: the node has no {}, only {}", name, join(present, ", "));
  }
  if (external.empty()) return expiries;
  return attempt.end_as(
      host::Outcome::ExternalCA,
      fmt::format("the node lacks the key of the CA that signs {}; have that CA renew them, "
                  "and list only the others in certificates",
                  join(external, ", ")));
}

// Tells the attempt if not.
bool any_is_due(Attempt& attempt, const host::Renewal& renewal, const Expiries& expiries) {
  if (renewal.expiring_within.empty()) return true;
  const auto& [name, expiry] = *std::ranges::min_element(expiries, {}, &Expiries::value_type::second);
  if (expiry <= time_now() + parse_duration(renewal.expiring_within).value()) return true;
  attempt.found_nothing_to_do(fmt::format("no certificate expires within {}; the first is {}, at {}",
                                          renewal.expiring_within, name, format_time(expiry)));
  return false;
}

}  // namespace

Result<> check_certificates(Attempt& attempt, const host::Renewal& renewal) {
  const Expiries expiries = TRY(read_expiries(attempt, renewal));
  any_is_due(attempt, renewal, expiries);
  return {};
}

Result<> renew_certificates(Attempt& attempt, const host::Renewal& renewal) {
  const Expiries before = TRY(read_expiries(attempt, renewal));
  // An earlier attempt may have renewed them, and then the control plane is still owed its restart.
  if (attempt.request().attempt == 1 && !any_is_due(attempt, renewal, before)) return {};
  TRY(attempt.run_argvs());
  Expiries after = TRY(read_expiries(attempt, renewal));
  for (const auto& [name, old_expiry] : before) {
    if (after[name] > old_expiry) continue;
    return invalid(
        "after its renewal the certificate {} expires at {}, which is no later than before ({}); "
        "check the node's clock and kubeadm's certificateValidityPeriod",
        name, format_time(after[name]), format_time(old_expiry));
  }
  return {};
}

}  // namespace refit::agent
