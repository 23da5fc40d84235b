#include <fstream>
#include <thread>

#include "base/text.hpp"
#include "base/yaml.hpp"
#include "commands.hpp"

namespace refit::agent::test {
namespace {

constexpr std::string_view restart_command = R"({"restartControlPlane":{}})";
constexpr std::string_view wait_command = R"({"waitControlPlane":{}})";

std::string wait_for(std::string_view version) {
  return fmt::format(R"({{"waitControlPlane":{{"kubernetesVersion":"{}"}}}})", version);
}

class WithStaticPods : public Commands {
 protected:
  void TearDown() override {
    kubelet.reset();
    Commands::TearDown();
  }

  [[nodiscard]] fs::path manifest(std::string_view name) const {
    return host("/etc/kubernetes/manifests") / fmt::format("{}.yaml", name);
  }

  // It has `launch` run each manifest's command. A while after a manifest has changed it does so anew, and
  // notes that in the trace.
  void start_kubelet(const std::function<int(const host::Argv&)>& launch) {
    lend("/proc/self/net/tcp", host("/proc/net/tcp"));
    lend("/proc/self/net/tcp6", host("/proc/net/tcp6"));
    kubelet.emplace([&]() -> int {
      StringMap seen;
      for (std::map<std::string, std::optional<Background>> pods;; std::this_thread::sleep_for(20ms)) {
        for (const std::string& name : names_in(manifest("").parent_path())) {
          const std::string text = read(manifest("").parent_path() / name);
          if (name.starts_with('.') || std::exchange(seen[name], text) == text) continue;
          if (pods[name]) {
            std::this_thread::sleep_for(300ms);
            std::ofstream(host("/trace"), std::ios::app) << name << "\n";
            pods[name].reset();
          }
          const json::value pod = parse_yaml(text).value().front();
          pods[name].emplace([&] {
            return launch(JsonView(pod)["spec"]["containers"].items().front()["command"].strings());
          });
        }
      }
    });
  }

  std::optional<Background> kubelet;
};

// OpenSSL's and BusyBox's servers stand in for the control plane, and answer from files.
class ControlPlane : public WithStaticPods {
 protected:
  void SetUp() override {
    WithStaticPods::SetUp();
    if (IsSkipped()) return;
    answer("/readyz", "200 OK", "ok");
    answer("/version", "200 OK", R"({"gitVersion": "v1.34.3"})");
    renew();
    add_pod("etcd", 2381, "/bin/busybox httpd -f -p 127.0.0.1:2381");
    add_pod("kube-apiserver", 6443,
            fmt::format("openssl s_server -quiet -HTTP -accept 127.0.0.1:6443 -key key -cert {}",
                        certificate().string()));
    add_pod("kube-scheduler", 10259, "/bin/busybox httpd -f -p 127.0.0.1:10259");
  }

  [[nodiscard]] fs::path certificate() const { return host("/etc/kubernetes/pki/apiserver.crt"); }
  [[nodiscard]] std::vector<std::string> in_served(const std::string& script) const {
    return {"/bin/sh", "-c",
            fmt::format("cd {} && exec {} 2>/dev/null", container("/served").string(), script)};
  }
  void answer(const std::string& path, std::string_view status, std::string_view body) const {
    write(container("/served" + path), fmt::format("HTTP/1.0 {}\r\n\r\n{}", status, body));
  }
  void renew() const {
    write(certificate(), "");
    const std::string script =
        "openssl req -x509 -newkey ed25519 -noenc -subj /CN=a -keyout key -out " + certificate().string();
    ASSERT_EQ(in_child([&] { return execute(in_served(script), {}); }), 0);
  }
  void add_pod(const char* name, int port, const std::string& script) const {
    write(manifest(name), fmt::format(R"(
metadata: {{annotations: {{kept: "true"}}}}
spec:
  containers:
  - name: {}
    command: {}
    ports: [{{name: probe-port, containerPort: {}}}]
    readinessProbe: {{httpGet: {{host: 127.0.0.1, port: probe-port, path: /readyz}}}}
)",
                                      name, to_text(to_json(in_served(script))), port));
    fs::permissions(manifest(name), fs::perms(0600));
  }
  void start() {
    start_kubelet([](const host::Argv& argv) { return execute(argv, {}); });
    ASSERT_THAT(ask(wait_for("v1.34.3")), Succeeds());
  }
  [[nodiscard]] Answer ask_briefly(std::string_view command, int seconds = 1) {
    const json::value usual = std::exchange(request["timeoutSeconds"], seconds);
    Answer result = ask(command);
    request["timeoutSeconds"] = usual;
    return result;
  }
};

TEST_F(ControlPlane, IsWaitedForUntilItIsHealthyAndAtTheVersion) {
  EXPECT_THAT(ask_briefly(wait_command),
              EndsAs(Outcome::Timeout, "etcd is not healthy: cannot connect to 127.0.0.1 port 2381"));
  start();
  EXPECT_THAT(ask_briefly(wait_for("v1.35.0")), EndsAs(Outcome::Timeout, "serves v1.34.3, not v1.35.0"));
  answer("/version", "401 Unauthorized", "");
  EXPECT_THAT(ask(wait_for("v1.35.0")), Succeeds());
  answer("/readyz", "500 Internal Server Error", "[+]ping ok\n[-]etcd failed\n");
  EXPECT_THAT(ask_briefly(wait_command), EndsAs(Outcome::Timeout, "/readyz answers 500: [-]etcd failed"));
  fs::remove(manifest("kube-apiserver"));
  EXPECT_THAT(ask(wait_command), FailsWith("is this a control-plane node"));
}

TEST_F(ControlPlane, PresentsARenewedCertificateOnceItHasRestartedInTurn) {
  start();
  renew();
  EXPECT_THAT(ask_briefly(wait_command), EndsAs(Outcome::Timeout, "presents another certificate than"));
  json::value expected = parse_yaml(read(manifest("etcd"))).value().front();
  EXPECT_THAT(ask(restart_command), Succeeds());
  EXPECT_EQ(trace(), "etcd.yaml\nkube-apiserver.yaml\nkube-scheduler.yaml\n");
  object_at(expected.as_object(), {"metadata", "annotations"})["refit.dev/restarted-by"] = "task/4/1";
  EXPECT_EQ(parse_yaml(read(manifest("etcd"))).value().front(), expected);
  EXPECT_EQ(fs::status(manifest("etcd")).permissions(), fs::perms(0600));
  EXPECT_THAT(ask(wait_command), Succeeds());
}

TEST_F(ControlPlane, IsRestartedNoFurtherThanAPartThatStaysDown) {
  start();
  answer("/readyz", "500 Internal Server Error", "");
  EXPECT_THAT(ask_briefly(restart_command, 2), EndsAs(Outcome::Timeout, ""));
  EXPECT_THAT(read(manifest("kube-scheduler")), Not(HasSubstr("restarted-by")));
}

TEST_F(ControlPlane, IsNotTouchedIfAManifestIsDamaged) {
  write(manifest("kube-scheduler"), "spec: [");
  EXPECT_THAT(ask(restart_command), FailsWith("kube-scheduler.yaml: "));
  EXPECT_THAT(read(manifest("etcd")), Not(HasSubstr("restarted-by")));
}

TEST_F(ControlPlane, NeverLacksAManifestWhereverTheAgentIsKilled) {
  fs::remove(manifest("etcd"));
  fs::remove(manifest("kube-scheduler"));
  const json::value pod = parse_yaml(read(manifest("kube-apiserver"))).value().front();
  const Background server(
      [&] { return execute(JsonView(pod)["spec"]["containers"].items().front()["command"].strings(), {}); });
  ASSERT_THAT(ask(wait_command), Succeeds());
  request["index"] = 1;
  expect_to_survive_any_kill(std::string(restart_command), [&] {
    const auto now = parse_yaml(read(manifest("kube-apiserver")));
    EXPECT_TRUE(now && now->size() == 1 && JsonView(now->front())["spec"].value() == pod.at("spec"));
  });
}

// The real programs, with the machine's libraries, and files that the real kubeadm has made.
class RealKubeadm : public WithStaticPods {
 protected:
  void SetUp() override {
    const char* named = std::getenv("K8S_BIN");
    const fs::path programs =
        named != nullptr && *named != 0 ? named : REFIT_SOURCE_DIR "/.tools/kubernetes/bin";
    if (!fs::exists(programs / "kubeadm")) GTEST_SKIP() << "run `make setup`, or set K8S_BIN";
    WithStaticPods::SetUp();
    if (IsSkipped()) return;
    for (const char* libraries : {"/lib", "/lib64"}) {
      if (fs::exists(libraries)) lend(libraries, host(libraries));
    }
    lend(programs, container(host::binaries_mount));
    lend(programs / "kubeadm", host("/bin/kubeadm"));
    write(host("/proc/net/route"), "Iface Destination Gateway\nlo 00000000 010200C0\n");
    fs::create_directories(host("/tmp"));
    version = trim(ask(exec({"kubeadm", "version", "-o", "short"})).output);
    write(host("/config"), fmt::format(R"(
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
nodeRegistration: {{name: node, criSocket: "unix:///absent"}}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: {}
encryptionAlgorithm: ECDSA-P256
certificateValidityPeriod: 240h
)",
                                       version));
    ASSERT_THAT(ask(shell(R"(set -e
      for phase in certs kubeconfig; do kubeadm init phase $phase all --config /config; done)")),
                Succeeds());
  }

  std::string version;
};

TEST_F(RealKubeadm, ReportsVersionsAndCertificatesAsPreflightReadsThem) {
  program("systemctl");
  program("kubelet");
  write(host("/var/lib/kubelet/config.yaml"), "");
  const Answer answer = ask(fmt::format(R"({{"preflight":{{"kubernetesVersion":"{}","expiringWithin":"200h",
      "binaries":{{"image":"bin:1","path":"/bin"}}}}}})",
                                        version));
  EXPECT_TRUE(answer.outcome == Outcome::Succeeded && answer.nothing_to_do) << answer.text();
  fs::remove(host("/etc/kubernetes/pki/front-proxy-ca.key"));
  fs::remove(host("/etc/kubernetes/super-admin.conf"));
  EXPECT_THAT(ask(R"({"kubeadmRenewCertificates":{}})"),
              EndsAs(Outcome::ExternalCA, "signs front-proxy-client;"));
  EXPECT_THAT(ask(R"({"preflight":{"certificates":["super-admin.conf"]}})"),
              FailsWith("has no super-admin.conf, only admin.conf, apiserver,"));
}

TEST_F(RealKubeadm, TriesTheNewKubeletAgainstTheNodesFlagsConfigurationAndCgroups) {
  program("systemctl", "echo MainPID=7");
  program("kubelet");
  fs::create_directories(host("/sys/fs/cgroup"));  // Not cgroup v2.
  write(host("/var/lib/kubelet/kubeadm-flags.env"),
        R"(KUBELET_KUBEADM_ARGS="--pod-infra-container-image=p")");
  const auto preflight = [&](const std::string& flag, std::string_view setting) {
    write(host("/proc/7/cmdline"),
          fmt::format("/usr/bin/kubelet{0}--config=/var/lib/kubelet/config.yaml{0}{1}{0}", '\0', flag));
    write(
        host("/var/lib/kubelet/config.yaml"),
        fmt::format("apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n{}\n", setting));
    return ask(R"({"preflight":{"binaries":{"image":"bin:1","path":"/bin"}}})");
  };
  const Answer fit = preflight("--pod-infra-container-image=p", "failCgroupV1: false");
  EXPECT_TRUE(fit.outcome == Outcome::Succeeded && fit.warning.empty()) << fit.text();
  EXPECT_FALSE(fs::exists(host("/var/lib/kubelet/pods")));
  EXPECT_THAT(preflight("--network-plugin=cni", ""), FailsWith("unknown flag: --network-plugin"));
  EXPECT_THAT(preflight("-v=4", "featureGates: {Withdrawn: true}"), FailsWith("feature gate: Withdrawn"));
  EXPECT_THAT(preflight("-v=4", "failCgroupV1: true"), FailsWith("cgroup v1"));
  program("systemctl", "echo MainPID=0");
  EXPECT_THAT(preflight("-v=4", "").warning, StartsWith("the new kubelet was not tried"));
}

TEST_F(RealKubeadm, RenewsACertificateThatExpiresSoon) {
  const std::string before = read(host("/etc/kubernetes/pki/apiserver.crt"));
  EXPECT_THAT(ask(R"({"kubeadmRenewCertificates":{"certificates":["apiserver"],"expiringWithin":"300h"}})"),
              Succeeds());
  EXPECT_NE(read(host("/etc/kubernetes/pki/apiserver.crt")), before);
}

}  // namespace
}  // namespace refit::agent::test
