#include "agent/process.hpp"
#include "commands.hpp"

namespace refit::agent::test {
namespace {

constexpr std::string_view from_image =
    R"("kubernetesVersion":"v1.34.3","binaries":{"image":"bin:1","path":"/bin"})";

std::string command_of(std::string_view key, std::string_view fields = "") {
  return fmt::format(R"({{"{}":{{{}}}}})", key, fields);
}

// A node at v1.33.4 and an image of v1.34.3, with stand-ins for their programs.
class KubeadmNode : public Commands {
 protected:
  void SetUp() override {
    Commands::SetUp();
    if (IsSkipped()) return;
    for (const char* name : {"kubeadm", "kubelet", "kubectl"}) {
      release(host("/usr/bin") / name, "v1.33.4");
      release(container(host::binaries_mount) / name, "v1.34.3");
    }
    program("systemctl");
    write(host("/var/lib/kubelet/config.yaml"), "");
    write(host("/etc/kubernetes/kubelet.conf"), "");
  }

  static void release(const fs::path& file, std::string_view version) {
    write(file, fmt::format("#!/bin/sh\necho Version: {}\n", version));
    fs::permissions(file, fs::perms(0755));
  }

  // Its renewal moves a certificate's expiry on by `gain` years.
  void kubeadm_with_certificates(int year, int gain = 1) {
    environment["GAIN"] = std::to_string(gain);
    write(host("/etc/year"), std::to_string(year));
    program("kubeadm", R"sh([ $2 != renew ] || { echo $(($(cat /etc/year) + GAIN)) >/etc/year; exit; }
      echo '{"certificates":[{"name":"apiserver","expirationDate":"'$(cat /etc/year)'-01-01T00:00:00Z"}]}')sh");
  }
};

TEST_F(KubeadmNode, GetsKubeadmFromAnImageAndKeepsTheOldOne) {
  const std::string command = command_of("upgradeKubeadm", from_image);
  fs::create_symlink("/usr/bin/kubeadm", host("/usr/sbin/kubeadm"));
  expect_to_survive_any_kill(command,
                             [&] { EXPECT_THAT(read(host("/usr/bin/kubeadm")), HasSubstr("v1.3")); });
  EXPECT_THAT(ask(command), Succeeds());
  EXPECT_THAT(ask(command).output, HasSubstr("kubeadm is at v1.34.3 already"));
  EXPECT_THAT(read(host("/usr/bin/kubeadm")), HasSubstr("v1.34.3"));
  EXPECT_THAT(read(host("/usr/bin/kubeadm.refit-previous")), HasSubstr("v1.33.4"));
}

TEST_F(KubeadmNode, KeepsAProgramThatKubeadmIsOnlyOneNameOf) {
  fs::rename(host("/usr/bin/kubeadm"), host("/usr/bin/snap"));
  fs::create_symlink("snap", host("/usr/bin/kubeadm"));
  EXPECT_THAT(ask(command_of("upgradeKubeadm", from_image)), FailsWith("is a link to /usr/bin/snap"));
  EXPECT_THAT(read(host("/usr/bin/snap")), HasSubstr("v1.33.4"));
}

TEST_F(KubeadmNode, GetsKubeletAndKubectlAndThenARestart) {
  const std::string command = command_of("upgradeKubeletAndKubectl", from_image);
  fs::remove(host("/usr/bin/kubectl"));
  expect_to_survive_any_kill(command);
  program("systemctl", "[ $1 != restart ] || { kubelet; kubectl; } >>/trace");
  EXPECT_THAT(ask(command), Succeeds());
  EXPECT_EQ(trace(),
            "systemctl daemon-reload\nsystemctl restart kubelet\nVersion: v1.34.3\nVersion: v1.34.3\n"
            "systemctl is-active kubelet\nsystemctl show --property=ActiveEnterTimestampMonotonic kubelet\n");
}

TEST_F(KubeadmNode, GetsItsOldKubeletBackIfTheNewOneDoesNotStayUp) {
  request["timeoutSeconds"] = 3;
  program("get",
          "for name in $REFIT_COMPONENTS; do echo \"$(sed s/v1.33.4/$REFIT_VERSION/ /usr/bin/$name)\" "
          ">/usr/bin/$name; done");
  const auto just_started =
      std::chrono::ceil<std::chrono::microseconds>(Clock::now().time_since_epoch() + 1h);
  for (const std::string& fault :
       {std::string("[ $1 != is-active ]"), std::string("[ $1 != restart ]"),
        fmt::format("echo ActiveEnterTimestampMonotonic={}", just_started.count())}) {
    for (const std::string_view source :
         {from_image, std::string_view(R"("kubernetesVersion":"v1.34.3","binaries":{"command":["get"]})")}) {
      SCOPED_TRACE(fmt::format("{} {}", fault, source));
      program("systemctl",
              fmt::format("[ $1 != restart ] || kubelet >/running\ngrep -q v1.33.4 /running || {}\n", fault));
      write(host("/running"), "v1.33.4");
      EXPECT_THAT(ask(command_of("upgradeKubeletAndKubectl", source)),
                  FailsWith("the old one is back and running"));
      EXPECT_THAT(read(host("/usr/bin/kubelet")), HasSubstr("v1.33.4"));
      EXPECT_EQ(read(host("/running")), "Version: v1.33.4\n");
    }
  }
  program("systemctl");
  EXPECT_THAT(ask(command_of("upgradeKubeletAndKubectl", from_image)), Succeeds());
}

TEST_F(KubeadmNode, SaysSoIfNoOldKubeletCanBePutBack) {
  request["timeoutSeconds"] = 2;
  release(host("/usr/bin/kubelet"), "v1.34.3");
  program("systemctl", "[ $1 != is-active ]");
  EXPECT_THAT(ask(command_of("upgradeKubeletAndKubectl", from_image)),
              FailsWith("the old one cannot be put back: the node has no /usr/bin/kubelet.refit-previous"));
}

TEST_F(KubeadmNode, PutsNoKubeletBackThatIsLeftFromAnEarlierUpgrade) {
  request["timeoutSeconds"] = 2;
  release(host("/usr/bin/kubelet"), "v1.34.3");
  release(host("/usr/bin/kubelet.refit-previous"), "v1.31.0");
  program("systemctl", "[ $1 != is-active ]");
  EXPECT_THAT(ask(command_of("upgradeKubeletAndKubectl", from_image)),
              FailsWith("v1.31.0, which is too old"));
  EXPECT_THAT(read(host("/usr/bin/kubelet")), HasSubstr("v1.34.3"));
}

TEST_F(KubeadmNode, PassesTheControlPlanesProxyVariablesToKubeadmAndLogsNoValue) {
  write(host("/etc/kubernetes/manifests/kube-apiserver.yaml"),
        "spec: {containers: [{name: kube-apiserver, image: k, env: [{name: HTTPS_PROXY, value: "
        "'http://a:secret@p'}, "
        "{name: no_proxy, value: .svc}, {name: GOGC, value: '5'}]}]}");
  program("kubeadm", "echo $HTTPS_PROXY $no_proxy $GOGC >/seen");
  for (const auto& command : {command_of("kubeadmUpgradeApply", R"("kubernetesVersion":"v1.34.3")"),
                              command_of("kubeadmUpgradeNode", R"("skipPhases":["kubelet-config"])")}) {
    const Answer answer = ask(command);
    EXPECT_THAT(answer, Succeeds());
    EXPECT_THAT(answer.log, Not(HasSubstr("secret")));
    EXPECT_EQ(read(host("/seen")), "http://a:secret@p .svc\n");
    fs::remove(host("/seen"));
  }
}

TEST_F(KubeadmNode, IsWarnedOfProgramsThatAPackageManagerOwns) {
  EXPECT_THAT(ask(command_of("preflight", from_image)).warning, Not(HasSubstr("belongs")));
  program("dpkg-query", "[ $2 = /usr/bin/kubelet ]");
  program("rpm", "[ $3 = /usr/bin/kubeadm ]");
  const Answer answer = ask(command_of("preflight", from_image));
  EXPECT_THAT(answer, Succeeds());
  EXPECT_THAT(answer.warning,
              HasSubstr("/usr/bin/kubeadm belongs to rpm, /usr/bin/kubelet belongs to dpkg, which"));
  EXPECT_THAT(ask(command_of("upgradeKubeadm", from_image)).warning,
              StartsWith("/usr/bin/kubeadm belongs to rpm"));
  EXPECT_EQ(ask(command_of("preflight", R"("binaries":{"command":["rpm"]})")).warning, "");
}

TEST_F(KubeadmNode, KeepsItsProgramsIfTheImageIsWrongOrTheDiskFull) {
  release(container(host::binaries_mount) / "kubectl", "v1.34.2");
  EXPECT_THAT(ask(command_of("upgradeKubeletAndKubectl", from_image)),
              FailsWith("binaries.image bin:1, in /bin: kubectl reports v1.34.2, not v1.34.3"));
  EXPECT_THAT(read(host("/usr/bin/kubelet")), HasSubstr("v1.33.4"));
  mount_disk(host("/usr/bin"), "4k");
  release(host("/usr/bin/kubeadm"), "v1.33.4");
  EXPECT_THAT(ask(command_of("upgradeKubeadm", from_image)),
              FailsWith("cannot write /usr/bin/kubeadm: No space"));
  EXPECT_THAT(read(host("/usr/bin/kubeadm")), HasSubstr("v1.33.4"));
  EXPECT_EQ(trace(), "");
}

TEST_F(KubeadmNode, GetsProgramsFromACommandWhoseWordIsNotTaken) {
  const std::string command = command_of(
      "upgradeKubeletAndKubectl", R"("kubernetesVersion":"v1.34.3","binaries":{"command":["get","-y"]})");
  program("get");
  EXPECT_THAT(ask(command), FailsWith("after the installation: kubelet reports v1.33.4, not v1.34.3"));
  program("get", "for name in $REFIT_COMPONENTS; do sed -i s/v1.33.4/$REFIT_VERSION/ /usr/bin/$name; done");
  EXPECT_THAT(ask(command), Succeeds());
  EXPECT_THAT(trace(), StartsWith("get -y\nget -y\nsystemctl daemon-reload\n"));
}

TEST_F(KubeadmNode, PlansAnUpgradeAppliesItAndLooksAtTheManifest) {
  const std::string command = command_of(
      "kubeadmUpgradeApply",
      R"("kubernetesVersion":"v1.34.3","etcdUpgrade":false,"patches":"/a b","ignorePreflightErrors":["A","B"])");
  write(host("/etc/kubernetes/manifests/kube-apiserver.yaml"),
        "spec: {containers: [{name: kube-apiserver, image: 'k:v1.33.4'}]}");
  program("kubeadm", "exit 1");
  EXPECT_THAT(ask(command), FailsWith("kubeadm upgrade plan v1.34.3 --ignore-preflight-errors=A,B exited 1"));
  program("kubeadm");
  EXPECT_THAT(ask(command), FailsWith("names the image k:v1.33.4"));
  program("kubeadm", "[ $2 = plan ] || sed -i s/v1.33.4/$3/ /etc/kubernetes/manifests/*");
  EXPECT_THAT(ask(command).argv,
              ElementsAre("kubeadm", "upgrade", "apply", "v1.34.3", "--yes", "--etcd-upgrade=false",
                          "--patches=/a b", "--ignore-preflight-errors=A,B"));
  EXPECT_THAT(ask_again(command), Succeeds());
}

TEST_F(KubeadmNode, IsUpgradedOnlyIfTheKubeletsConfigIsWritten) {
  fs::last_write_time(host("/var/lib/kubelet/config.yaml"), std::chrono::file_clock::now() - 1h);
  program("kubeadm");
  EXPECT_THAT(ask(command_of("kubeadmUpgradeNode")),
              FailsWith("has not written /var/lib/kubelet/config.yaml"));
  EXPECT_THAT(ask(command_of("kubeadmUpgradeNode", R"("skipPhases":["kubelet-config"])")), Succeeds());
  program("kubeadm", "echo new >/var/lib/kubelet/config.yaml");
  EXPECT_THAT(ask(command_of("kubeadmUpgradeNode")), Succeeds());
}

TEST_F(KubeadmNode, RenewsWhatIsDueAndExpectsLaterDates) {
  const std::string command = command_of("kubeadmRenewCertificates", R"("expiringWithin":"720h")");
  kubeadm_with_certificates(2200);
  EXPECT_TRUE(ask(command).nothing_to_do);
  EXPECT_THAT(trace(), Not(HasSubstr("renew")));
  kubeadm_with_certificates(2001);
  const Answer renewed = ask(command);
  EXPECT_TRUE(renewed.outcome == Outcome::Succeeded && !renewed.nothing_to_do) << renewed.text();
  kubeadm_with_certificates(2002, /*gain=*/0);
  EXPECT_THAT(ask(command),
              FailsWith("the certificate apiserver expires at 2002-01-01T00:00:00Z, which is no later"));
}

TEST_F(KubeadmNode, StillOwesItsRestartIfARenewalWasInterrupted) {
  kubeadm_with_certificates(2200);
  request["attempt"] = 2;
  const Answer answer = ask(command_of("kubeadmRenewCertificates", R"("expiringWithin":"720h")"));
  EXPECT_TRUE(answer.outcome == Outcome::Succeeded && !answer.nothing_to_do) << answer.text();
}

TEST_F(KubeadmNode, PassesPreflightOrHearsOfEveryFault) {
  const std::string command = command_of("preflight", from_image);
  EXPECT_THAT(ask(command), Succeeds());
  fs::remove(host("/usr/sbin/systemctl"));
  fs::remove(container(host::binaries_mount) / "kubectl");
  mount_disk(host("/etc/kubernetes"), "110m");
  write(host("/etc/kubernetes/manifests/etcd.yaml"),
        "spec: {containers: [{name: etcd, command: [--data-dir=/data]}]}");
  write(host("/data/member/db"), "");
  fs::resize_file(host("/data/member/db"), 20 << 20);
  lend(host("/usr/bin"), host("/usr/bin"));
  EXPECT_THAT(ask(command).message,
              MatchesRegex("the node has no systemctl in PATH [^\n]*\n"
                           "the node has no /etc/kubernetes/kubelet.conf, so kubeadm did not set it up\n"
                           "/usr/bin is read-only\n"
                           "binaries.image bin:1, in /bin: cannot run kubectl: No such file or directory\n"
                           "the disk with /etc/kubernetes has 109 MiB free and needs 120 MiB"));
  EXPECT_THAT(ask(command_of("preflight", R"("binaries":{"command":["get"]})")),
              FailsWith("binaries.command: the node has no get"));
}

}  // namespace
}  // namespace refit::agent::test
