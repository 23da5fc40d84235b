#include "kube/kubeconfig.hpp"

#include <gmock/gmock.h>

#include "base/encoding.hpp"
#include "scratch_folder.hpp"

namespace refit::kube {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

const std::string some_pem = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";

std::string kubeconfig_with(std::string_view cluster, std::string_view user) {
  return fmt::format(
      "current-context: x\ncontexts: [{{name: x, context: {{cluster: c, user: u}}}}]\n"
      "clusters: [{{name: c, cluster: {{{}}}}}]\nusers: [{{name: u, user: {{{}}}}}]\n",
      cluster, user);
}

class Kubeconfigs : public testing::Test {
 protected:
  Kubeconfigs() {
    setenv("HOME", folder.path().c_str(), 1);
    unsetenv("KUBECONFIG");
    unsetenv("KUBERNETES_SERVICE_HOST");
  }

  Result<Connection> load(std::string_view cluster, std::string_view user, ConnectionFlags flags = {}) {
    flags.kubeconfig = folder.write("config", kubeconfig_with(cluster, user));
    return load_connection(flags);
  }

  static std::string complaint(const Result<Connection>& loaded) {
    return loaded ? "none" : loaded.error().message;
  }

  ScratchFolder folder;
};

TEST_F(Kubeconfigs, DefaultToTheHomeFolder) {
  folder.write(".kube/config", kubeconfig_with("server: 'https://a:6443/proxy/'", "token: t"));
  const Connection connection = load_connection().value();
  EXPECT_EQ(connection.server, "https://a:6443/proxy");
  EXPECT_EQ(connection.identity.token.value, "t");
}

TEST_F(Kubeconfigs, TheFirstFileToDefineANameWinsItWhole) {
  const auto first = folder.write("first", "clusters: [{name: c, cluster: {server: 'https://first'}}]");
  const auto second =
      folder.write("second", kubeconfig_with("server: 'https://second', tls-server-name: s", "token: t"));
  setenv("KUBECONFIG", fmt::format("{}/missing::{}:{}", folder.path(), first, second).c_str(), 1);
  const Connection connection = load_connection().value();
  EXPECT_EQ(connection.server, "https://first");
  EXPECT_EQ(connection.tls_server_name, "");
  EXPECT_EQ(connection.identity.token.value, "t");
}

TEST_F(Kubeconfigs, AnExplicitFileMustExist) {
  folder.write(".kube/config", kubeconfig_with("server: 'https://a'", ""));
  EXPECT_THAT(complaint(load_connection({.kubeconfig = folder.path() + "/absent"})), HasSubstr("/absent"));
}

TEST_F(Kubeconfigs, PathsAreRelativeToTheirFile) {
  folder.write("pki/ca.crt", some_pem);
  const auto exec = [&](std::string_view command) {
    return load("server: a, certificate-authority: pki/ca.crt",
                fmt::format("exec: {{apiVersion: client.authentication.k8s.io/v1beta1, command: {}}}",
                            command))
        .value();
  };
  EXPECT_EQ(exec("login").ca_pem, some_pem);
  EXPECT_EQ(exec("login").server, "https://a");
  EXPECT_EQ(exec("login").identity.exec->command, "login");
  EXPECT_EQ(exec("bin/login").identity.exec->command, folder.path() + "/bin/login");
}

TEST_F(Kubeconfigs, FlagsReplaceWhatTheyContradict) {
  const Connection connection =
      load("server: 'https://a', tls-server-name: inner, certificate-authority-data: " +
               base64_encode(some_pem),
           "tokenFile: absent, as: someone",
           {.server = "https://b",
            .token = "t",
            .insecure_skip_tls_verify = true,
            .as = "jo",
            .as_groups = {"g"},
            .as_user_extra = {"a/b=c=d"},
            .request_timeout = "5"})
          .value();
  EXPECT_EQ(connection.server, "https://b");
  EXPECT_EQ(connection.tls_server_name + connection.ca_pem + connection.identity.token.file, "");
  EXPECT_EQ(connection.identity.token.value, "t");
  EXPECT_EQ(connection.request_timeout, 5s);
  EXPECT_THAT(connection.impersonation,
              ElementsAre(Pair("Impersonate-Group", "g"), Pair("Impersonate-Extra-a%2Fb", "c=d"),
                          Pair("Impersonate-User", "jo")));
}

TEST_F(Kubeconfigs, FlagsAloneAreEnough) {
  EXPECT_EQ(load_connection({.server = "https://a", .token = "t"}).value().identity.token.value, "t");
  EXPECT_THAT(complaint(load_connection()), HasSubstr("no cluster is chosen"));
}

TEST_F(Kubeconfigs, CredentialsAreNotSentOverPlainHttp) {
  EXPECT_EQ(load("server: 'http://a'", "token: t").value().identity.token.value, "");
}

TEST_F(Kubeconfigs, AStaticCredentialBeatsAPlugin) {
  EXPECT_FALSE(load("server: 'https://a'", "token: t, exec: {command: login}").value().identity.exec);
}

TEST_F(Kubeconfigs, FaultsNameTheFileTheEntryAndTheField) {
  const std::string pem = base64_encode(some_pem);
  const std::map<std::string, std::string> clusters{
      {"", "server is not set"},
      {"server: 'ftp://a'", "server must be an https or http URL"},
      {"server: 'https://a b'", "server: not a URL"},
      {"server: a, insecure-skip-tls-verify: 'true'", "insecure-skip-tls-verify must be true or false"},
      {"server: a, insecure-skip-tls-verify: true, certificate-authority-data: " + pem,
       "insecure-skip-tls-verify cannot"},
      {"server: a, certificate-authority: f, certificate-authority-data: " + pem,
       "certificate-authority and"},
      {"server: a, certificate-authority-data: '!'", "certificate-authority-data: not valid base64"},
      {"server: a, tls-server-name: a/b", "tls-server-name must be"},
      {"server: a, proxy-url: 'ftp://p'", "proxy-url must be"}};
  for (const auto& [fields, fault] : clusters) {
    EXPECT_THAT(complaint(load(fields, "")), HasSubstr(folder.path() + "/config: cluster \"c\": " + fault));
  }
  const std::map<std::string, std::string> users{
      {"token: 12345", "token must be a string"},
      {R"(token: "a\nX-Other: b")", "token: must not hold a line break"},
      {"tokenFile: absent", "tokenFile: cannot read"},
      {"client-certificate-data: " + pem, "client-certificate needs client-key"},
      {"client-key-data: AAAA", "client-key-data holds no PEM block"},
      {"as-groups: [g]", "impersonating"},
      {"auth-provider: {name: gcp}", "auth-provider: \"gcp\" is not supported"},
      {"auth-provider: {name: oidc, config: {client-id: a}}",
       "auth-provider: config.idp-issuer-url is not set"},
      {"exec: {command: a, args: [1]}", "exec: each of args must be a string"},
      {"exec: {command: a, apiVersion: client.authentication.k8s.io/v1}", "exec: interactiveMode"}};
  for (const auto& [fields, fault] : users) {
    EXPECT_THAT(complaint(load("server: 'https://a'", fields)), HasSubstr("/config: user \"u\": " + fault));
  }
}

TEST_F(Kubeconfigs, TheirSizeAndACredentialsAreLimited) {
  const auto with_sizes = [&](std::size_t config_bytes, std::size_t token_bytes) {
    folder.write("token", std::string(token_bytes, 't'));
    std::string text = kubeconfig_with("server: 'https://a'", "tokenFile: token");
    text.resize(config_bytes, ' ');
    return complaint(load_connection({.kubeconfig = folder.write("config", text)}));
  };
  EXPECT_EQ(with_sizes(16 << 20, 4 << 20), "none");
  EXPECT_THAT(with_sizes((16 << 20) + 1, 1), HasSubstr("config is larger than the limit of 16777216 bytes"));
  EXPECT_THAT(with_sizes(1000, (4 << 20) + 1), HasSubstr("token is larger than the limit of 4194304 bytes"));
}

TEST_F(Kubeconfigs, AMissingNameSaysWhatNamedItAndListsTheChoices) {
  EXPECT_THAT(complaint(load("server: a", "", {.context = "z"})),
              HasSubstr("--context: context \"z\" does not exist; choose from x"));
  EXPECT_THAT(complaint(load_connection({.kubeconfig = folder.write("other", "current-context: z")})),
              HasSubstr("other: current-context: context \"z\" does not exist"));
}

}  // namespace
}  // namespace refit::kube
