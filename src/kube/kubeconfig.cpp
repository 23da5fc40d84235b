#include "kube/kubeconfig.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "base/encoding.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "kube/credentials.hpp"
#include "kube/kubeconfig_files.hpp"
#include "kube/resource.hpp"
#include "kube/url.hpp"

namespace refit::kube {
namespace {

constexpr std::string_view service_account_mount = "/var/run/secrets/kubernetes.io/serviceaccount";

// The entry that its flag names, or else the one that `field` does. With neither, the other flags must fill
// an empty one. `sort` is cluster, user or context.
Result<KubeconfigEntry> pick_entry(const Kubeconfig::Entries& entries, std::string_view sort,
                                   std::string_view flag, std::string_view field,
                                   std::string_view field_subject) {
  const std::string_view name = flag.empty() ? field : flag;
  if (name.empty()) return KubeconfigEntry{.subject = "connection flags"};
  if (const auto found = entries.find(name); found != entries.end()) return found->second;
  std::vector<std::string_view> names;
  for (const auto& entry : entries) names.push_back(entry.first);
  return invalid(
      "{}: {} \"{}\" does not exist; {}", flag.empty() ? field_subject : fmt::format("--{}", sort), sort,
      shorten(name, 200),
      names.empty() ? "the kubeconfig has none" : "choose from " + shorten(join(names, ", "), 300));
}

// Sets a field from a flag that was given, and removes the fields that would contradict it.
void override_field(json::object& fields, std::string_view field, const std::string& flag,
                    std::initializer_list<std::string_view> rivals = {}) {
  if (flag.empty()) return;
  fields[field] = flag;
  for (const auto rival : rivals) fields.erase(rival);
}

void use_service_account_if_in_pod(json::object& cluster, json::object& user) {
  const char* host = std::getenv("KUBERNETES_SERVICE_HOST");
  const char* port = std::getenv("KUBERNETES_SERVICE_PORT");
  if (host == nullptr || port == nullptr) return;
  cluster["server"] = std::string_view(host).contains(':') ? fmt::format("https://[{}]:{}", host, port)
                                                           : fmt::format("https://{}:{}", host, port);
  cluster["certificate-authority"] = fmt::format("{}/ca.crt", service_account_mount);
  cluster["disable-compression"] = true;  // Inside a cluster, the server's CPU is scarcer than bandwidth.
  user["tokenFile"] = fmt::format("{}/token", service_account_mount);
}

void override_cluster(json::object& cluster, const ConnectionFlags& flags) {
  override_field(cluster, "server", flags.server, {"tls-server-name"});
  override_field(cluster, "tls-server-name", flags.tls_server_name);
  if (flags.insecure_skip_tls_verify || !flags.certificate_authority.empty()) {
    cluster["insecure-skip-tls-verify"] = flags.insecure_skip_tls_verify;
    cluster["certificate-authority"] = flags.certificate_authority;
    cluster.erase("certificate-authority-data");
  }
  if (flags.disable_compression) cluster["disable-compression"] = true;
}

Result<> override_user(json::object& user, const ConnectionFlags& flags) {
  override_field(user, "token", flags.token, {"tokenFile", "username", "password"});
  override_field(user, "client-certificate", flags.client_certificate, {"client-certificate-data"});
  override_field(user, "client-key", flags.client_key, {"client-key-data"});
  override_field(user, "as", flags.as);
  override_field(user, "as-uid", flags.as_uid);
  if (!flags.as_groups.empty()) user["as-groups"] = to_json(flags.as_groups);
  if (!flags.as_user_extra.empty()) user.erase("as-user-extra");
  for (const std::string_view pair : flags.as_user_extra) {
    const std::size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string_view::npos) {
      return invalid("--as-user-extra: \"{}\" is not key=value", pair);
    }
    json::value& values = object_at(user, {"as-user-extra"})[pair.substr(0, equals)];
    (values.is_array() ? values.get_array() : values.emplace_array()).emplace_back(pair.substr(equals + 1));
  }
  return {};
}

// PEM text from the file that `field` names, or from `field`-data.
Result<Rotating> read_pem_field(JsonView fields, const std::string& field) {
  const std::string file = fields[field].string();
  const std::string inline_field = field + "-data";
  const std::string_view data = fields[inline_field].text();
  if (file.empty() && data.empty()) return Rotating();
  if (!file.empty() && !data.empty())
    return invalid("{} and {} are both set; remove one", field, inline_field);
  const std::string& used = file.empty() ? inline_field : field;
  std::string pem =
      TRY(about(used, file.empty() ? base64_decode(data) : read_file(file, max_credential_bytes)));
  if (!pem.contains("-----BEGIN ")) return invalid("{} holds no PEM block", used);
  return Rotating{std::move(pem), file};
}

Result<> read_cluster(Connection& connection, JsonView cluster, bool has_client_certificate) {
  connection.ca_pem = TRY(read_pem_field(cluster, "certificate-authority")).value;
  connection.insecure = cluster["insecure-skip-tls-verify"].boolean();
  if (connection.insecure && !connection.ca_pem.empty()) {
    return invalid("insecure-skip-tls-verify cannot be used with a certificate-authority; remove one");
  }
  connection.compress = !cluster["disable-compression"].boolean();

  std::string server = cluster["server"].string();
  if (server.empty()) return invalid("server is not set; give the API server's URL");
  const bool implies_tls = connection.insecure || !connection.ca_pem.empty() || has_client_certificate;
  if (!server.contains("://")) server.insert(0, implies_tls ? "https://" : "http://");
  const Url url = TRY(about("server", parse_url(server)));
  if (url.scheme != "https" && url.scheme != "http") return invalid("server must be an https or http URL");
  connection.server = url.text();

  connection.tls_server_name = cluster["tls-server-name"].text();
  const auto fits_host = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_';
  };
  if (!std::ranges::all_of(connection.tls_server_name, fits_host)) {
    return invalid("tls-server-name must be a host name");
  }
  connection.proxy_url = cluster["proxy-url"].text();
  if (connection.proxy_url.empty()) return {};
  const std::string scheme = TRY(about("proxy-url", parse_url(connection.proxy_url))).scheme;
  if (scheme == "http" || scheme == "https" || scheme == "socks5") return {};
  return invalid("proxy-url must be an http, https or socks5 URL");
}

json::object cluster_for_plugin(const Connection& connection, JsonView cluster) {
  json::object told{{"server", connection.server}};
  if (!connection.ca_pem.empty()) told["certificate-authority-data"] = base64_encode(connection.ca_pem);
  for (const char* field :
       {"tls-server-name", "insecure-skip-tls-verify", "proxy-url", "disable-compression"}) {
    if (cluster[field]) told[field] = cluster[field].value();
  }
  for (const JsonView extension : cluster["extensions"].array()) {
    if (extension["name"].text() == "client.authentication.k8s.io/exec") {
      told["config"] = extension["extension"].value();
    }
  }
  return told;
}

Result<ExecPlugin> read_exec(JsonView exec) {
  ExecPlugin plugin{.api_version = exec["apiVersion"].string(),
                    .command = exec["command"].string(),
                    .args = exec["args"].strings(),
                    .install_hint = exec["installHint"].string()};
  if (plugin.command.empty()) return invalid("command is not set");
  const bool beta = plugin.api_version == "client.authentication.k8s.io/v1beta1";
  if (!beta && plugin.api_version != "client.authentication.k8s.io/v1") {
    return invalid(
        "apiVersion must be client.authentication.k8s.io/v1 or client.authentication.k8s.io/v1beta1");
  }
  const std::string_view mode = exec["interactiveMode"].text();
  if (mode == "Never") {
    plugin.interactive = ExecPlugin::Interactive::Never;
  } else if (mode == "Always") {
    plugin.interactive = ExecPlugin::Interactive::Always;
  } else if (mode != "IfAvailable" && !(beta && mode.empty())) {
    return invalid("interactiveMode must be Never, IfAvailable or Always");
  }
  for (const JsonView variable : exec["env"].array()) {
    if (variable["name"].text().empty()) return invalid("each of env needs a name");
    plugin.env[variable["name"].string()] = variable["value"].text();
  }
  return plugin;
}

Result<OidcProvider> read_auth_provider(JsonView provider, const KubeconfigEntry& user) {
  if (provider["name"].text() != "oidc") {
    return invalid("\"{}\" is not supported, only oidc; use the provider's exec plugin",
                   shorten(provider["name"].scalar(), 80));
  }
  for (const char* field : {"idp-issuer-url", "client-id"}) {
    if (provider["config"][field].text().empty()) return invalid("config.{} is not set", field);
  }
  return OidcProvider{provider["config"].string_map(), user.file, user.name};
}

Result<Identity> read_identity(JsonView user, const KubeconfigEntry& entry) {
  Identity identity{.token = {user["token"].string(), user["tokenFile"].string()}};
  identity.client_key = TRY(read_pem_field(user, "client-key"));
  identity.client_certificate = TRY(read_pem_field(user, "client-certificate"));
  const bool has_certificate = !identity.client_certificate.value.empty();
  if (has_certificate && identity.client_key.value.empty()) {
    return invalid("client-certificate needs client-key or client-key-data");
  }
  if (identity.token.value.empty() && !identity.token.file.empty()) {
    identity.token.value = TRY(about("tokenFile", read_file(identity.token.file, max_credential_bytes)));
  }
  TRY(about("token", check_header_value(trim(identity.token.value))));
  const bool has_token = !identity.token.value.empty() || !identity.token.file.empty();
  if (!user["username"].text().empty()) {
    if (has_token) return invalid("username and token are both set; remove one");
    identity.basic_auth = fmt::format("{}:{}", user["username"].text(), user["password"].text());
  }
  if (has_token || !identity.basic_auth.empty()) return identity;
  const JsonView provider = user["auth-provider"];
  if (has_certificate && provider["name"].text() != "oidc") return identity;
  if (provider) {
    identity.oidc = TRY(about("auth-provider", read_auth_provider(provider, entry)));
  } else if (user["exec"]) {
    identity.exec = TRY(about("exec", read_exec(user["exec"])));
  }
  return identity;
}

Result<> read_impersonation(Connection& connection, JsonView user) {
  const auto add = [&](std::string_view field, std::string header, std::string_view value) {
    if (!value.empty()) connection.impersonation.emplace_back(std::move(header), value);
    return about(field, check_header_value(value));
  };
  TRY(add("as-uid", "Impersonate-Uid", user["as-uid"].text()));
  for (const auto& group : user["as-groups"].strings()) TRY(add("as-groups", "Impersonate-Group", group));
  for (const auto& [key, values] : user["as-user-extra"].members()) {
    for (const auto& value : values.strings()) {
      TRY(add("as-user-extra", "Impersonate-Extra-" + url_escape(key), value));
    }
  }
  if (!connection.impersonation.empty() && user["as"].text().empty()) {
    return invalid("impersonating a UID, a group or extra fields needs a user name too; set as");
  }
  return add("as", "Impersonate-User", user["as"].text());
}

Result<std::optional<Duration>> read_request_timeout(const std::string& flag) {
  if (flag.empty()) return std::nullopt;
  const bool bare_number = flag.find_first_not_of("0123456789") == std::string::npos;
  const auto timeout = parse_duration(bare_number ? flag + "s" : flag);
  if (timeout && *timeout >= 0s) return *timeout;
  return invalid("--request-timeout: \"{}\" is not a duration such as 30s or 2m", flag);
}

Result<Connection> connect_with(const KubeconfigEntry& cluster_entry, const KubeconfigEntry& user_entry) {
  const json::value cluster = cluster_entry.fields;
  const json::value user = user_entry.fields;
  Connection connection;
  const bool has_certificate =
      JsonView(user)["client-certificate"] || JsonView(user)["client-certificate-data"];
  TRY(about(cluster_entry.subject, read_cluster(connection, cluster, has_certificate)));
  TRY(about(user_entry.subject, read_impersonation(connection, user)));
  if (!connection.server.starts_with("https:")) return connection;  // Credentials never travel in the clear.
  connection.identity = TRY(about(user_entry.subject, read_identity(user, user_entry)));
  if (connection.identity.exec && JsonView(user)["exec"]["provideClusterInfo"].boolean()) {
    connection.identity.exec->cluster = cluster_for_plugin(connection, cluster);
  }
  return connection;
}

}  // namespace

Result<Connection> load_connection(const ConnectionFlags& flags) {
  const Kubeconfig config = TRY(read_kubeconfig(flags.kubeconfig));
  const auto context = TRY(pick_entry(config.contexts, "context", flags.context, config.current_context,
                                      config.source + ": current-context"));
  const json::value chosen = context.fields;
  const std::string_view cluster_name = JsonView(chosen)["cluster"].text();
  auto cluster = TRY(pick_entry(config.clusters, "cluster", flags.cluster, cluster_name, context.subject));
  auto user =
      TRY(pick_entry(config.users, "user", flags.user, JsonView(chosen)["user"].text(), context.subject));

  if (cluster_name.empty() && flags.cluster.empty() && flags.server.empty()) {
    // A kubeconfig that was asked for but is unusable must not lead to the pod's own cluster instead.
    if (flags.kubeconfig.empty() && config.clusters.empty()) {
      use_service_account_if_in_pod(cluster.fields, user.fields);
    }
    if (cluster.fields.empty()) {
      return invalid("{}: no cluster is chosen; {}", config.source,
                     config.clusters.empty() ? "point KUBECONFIG or --kubeconfig at a file that defines one"
                                             : "set current-context to a context that names one");
    }
    cluster.subject = user.subject = "the pod's service account";
  }
  override_cluster(cluster.fields, flags);
  TRY(override_user(user.fields, flags));
  Connection connection = TRY(connect_with(cluster, user));
  connection.request_timeout = TRY(read_request_timeout(flags.request_timeout));
  return connection;
}

}  // namespace refit::kube
