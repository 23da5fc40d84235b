#include "agent/commands/upgrade.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "agent/commands/binaries.hpp"
#include "agent/commands/static_pod.hpp"

namespace refit::agent {
namespace {

bool skips(const host::KubeadmFlags& flags, std::string_view phase) {
  return std::ranges::any_of(flags.skip_phases,
                             [&](const std::string& each) { return each.contains(phase); });
}

}  // namespace

Result<> apply_upgrade(Attempt& attempt, const host::KubeadmUpgradeApply& command) {
  TRY(attempt.run_argvs());
  if (skips(command.flags, "control-plane")) return {};
  const StaticPod pod = TRY(StaticPod::load(api_server));
  const std::string image = pod.container()["image"].string();
  // A patch may have put an image there whose name tells no version.
  static const RE2 version_tag(R"(:(v\d+\.\d+\.\d+))");
  static const RE2 release(R"(^(v\d+\.\d+\.\d+))");
  std::string tagged;
  std::string wanted;
  RE2::PartialMatch(command.kubernetes_version, release, &wanted);
  if (!RE2::PartialMatch(image, version_tag, &tagged) || tagged == wanted) return {};
  return invalid("kubeadm has succeeded, but {} names the image {}, not one of {}; check the patches",
                 pod.file.string(), image, command.kubernetes_version);
}

Result<> upgrade_node(Attempt& attempt, const host::KubeadmUpgradeNode& command) {
  const auto last_written = [] {
    std::error_code missing;
    return std::filesystem::last_write_time(kubelet_config, missing);
  };
  const auto before = last_written();
  TRY(attempt.run_argvs());
  if (skips(command.flags, "kubelet-config") || last_written() != before) return {};
  return invalid("kubeadm has succeeded, but has not written {}", kubelet_config);
}

Result<> upgrade_kubelet(Attempt& attempt, const host::Installation& installation) {
  TRY(install(attempt, installation, {"kubelet", "kubectl"}));
  TRY(attempt.run_argvs(/*skipped=*/installation.binaries.command.empty() ? 0 : 1));
  return attempt.wait_until([&]() -> Result<> {
    TRY(about("the kubelet is not running", attempt.ask({"systemctl", "is-active", "kubelet"})));
    return {};
  });
}

}  // namespace refit::agent
