#include <re2/re2.h>

#include <algorithm>

#include "agent/commands/actions.hpp"
#include "agent/commands/static_pod.hpp"
#include "base/text.hpp"

namespace refit::agent {
namespace {

bool skips(const host::KubeadmFlags& flags, std::string_view phase) {
  return std::ranges::any_of(flags.skip_phases,
                             [&](const std::string& each) { return each.contains(phase); });
}

// kubeadm gives the control plane and kube-proxy the proxy variables of its own environment, and so takes
// away those that it is run without. The API server's manifest has the ones that it was last run with.
Result<> run_kubeadm(Attempt& attempt) {
  const auto pod = StaticPod::load(api_server);
  if (!pod)
    return pod.error().kind == ErrorKind::NotFound ? attempt.run_argvs() : std::unexpected(pod.error());
  StringMap variables;
  for (const JsonView variable : pod->container()["env"].items()) {
    const std::string name = variable["name"].string();
    if (!lower_case(name).ends_with("_proxy") || variable["value"].text().empty()) continue;
    variables[name] = variable["value"].string();
    attempt.note(
        fmt::format("passing on {} from {}", name, pod->file.string()));  // A value may hold a password.
  }
  return attempt.run_argvs(/*skipped=*/0, variables);
}

}  // namespace

Result<> apply_upgrade(Attempt& attempt, const host::KubeadmUpgradeApply& command) {
  TRY(run_kubeadm(attempt));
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
  TRY(run_kubeadm(attempt));
  if (skips(command.flags, "kubelet-config") || last_written() != before) return {};
  return invalid("kubeadm has succeeded, but has not written {}", kubelet_config);
}

}  // namespace refit::agent
