#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/json.hpp"
#include "base/time.hpp"

namespace refit::kube {

// kubectl's connection flags, as they were typed. Empty means not given.
struct ConnectionFlags {
  std::string kubeconfig;
  std::string context;
  std::string cluster;
  std::string user;
  std::string server;
  std::string token;
  std::string certificate_authority;
  std::string client_certificate;
  std::string client_key;
  std::string tls_server_name;
  bool insecure_skip_tls_verify = false;
  std::string as;
  std::string as_uid;
  std::vector<std::string> as_groups;
  std::vector<std::string> as_user_extra;  // Each is key=value.
  std::string request_timeout;             // A duration, or whole seconds. 0 is no limit.
  bool disable_compression = false;
};

// A secret that is given inline or kept in a file. A file is read again from time to time, and wins.
struct Rotating {
  std::string value;
  std::string file;
};

// A program that prints an ExecCredential.
struct ExecPlugin {
  enum class Interactive { Never, IfAvailable, Always };

  std::string api_version;
  std::string command;
  std::vector<std::string> args;
  StringMap env;
  std::string install_hint;
  Interactive interactive = Interactive::IfAvailable;
  json::value cluster;  // Null unless the plugin asks to be told of the cluster.
};

// A user's auth-provider called oidc.
struct OidcProvider {
  StringMap config;
  std::string file;  // The kubeconfig that defines `user`, and keeps its tokens.
  std::string user;
};

struct Identity {
  Rotating token;
  Rotating client_certificate;  // PEM, as is the key.
  Rotating client_key;
  std::string basic_auth;            // user:password
  std::optional<OidcProvider> oidc;  // Only without a token or a password.
  std::optional<ExecPlugin> exec;    // Only if none of the above is set.
};

// Where the API server is, and who we are to it.
struct Connection {
  std::string server;  // With a scheme, and without a trailing slash.
  std::string ca_pem;  // Empty: the system's roots.
  bool insecure = false;
  std::string tls_server_name;
  std::string proxy_url;  // Empty: the proxy environment variables apply.
  bool compress = true;
  std::optional<Duration> request_timeout;  // Replaces the limit of every request but a stream.
  Identity identity;
  std::vector<std::pair<std::string, std::string>> impersonation;  // HTTP headers.
};

// Follows kubectl: --kubeconfig alone, else the files of KUBECONFIG merged, else ~/.kube/config, with the
// flags on top. If those name no server and this is a pod, its service account is used.
[[nodiscard]] Result<Connection> load_connection(const ConnectionFlags& flags = {});

}  // namespace refit::kube
