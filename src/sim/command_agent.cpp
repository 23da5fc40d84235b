#include "sim/command_agent.hpp"

#include "model/config_map.hpp"

namespace refit::sim {
namespace {

using host::Outcome;

constexpr int first_signal_exit = 128;

void interrupt(host::CommandResult& result) {
  result = {.outcome = Outcome::Interrupted,
            .start_time = result.start_time,
            .message = "the attempt began and left no result"};
}

void answer(const Launch& launch, Fate& fate, const host::CommandResult& result) {
  const auto part = CommandAgent::part_of(launch.container);
  fate.exit_code = result.outcome == Outcome::Succeeded ? 0 : 1;
  fate.message = part ? result.text(static_cast<std::size_t>(part->message_bytes)) : result.text();
}

std::string kubeadm_config_key() {
  return object_key(model::KubeadmConfig::home, model::KubeadmConfig::config_map);
}

std::string configured_version(ApiServer& api) {
  const Object config = api.store().get(kube::config_maps, kubeadm_config_key());
  return config ? model::KubeadmConfig::from_json(config.view()).kubernetes_version : "";
}

void upgrade_static_pods(ApiServer& api, const std::string& node, const std::string& version) {
  std::vector<Object> upgraded;
  for (const auto& [key, pod] : api.store().pods_on(node)) {
    if (pod.label("component").starts_with("kube-")) upgraded.push_back(pod);
  }
  for (const Object& pod : upgraded) {
    api.edit(kube::pods, pod.key(), {"spec"}, "kubelet", [&](json::object& content) {
      array_at(object_at(content, {"spec"}), "containers").at(0).as_object()["image"] =
          fmt::format("registry.k8s.io/{}:{}", pod.label("component"), version);
    });
  }
}

void take_effect(ApiServer& api, const std::string& node, const host::Command& command) {
  if (const auto* apply = command.as<host::KubeadmUpgradeApply>()) {
    api.edit(kube::config_maps, kubeadm_config_key(), "kubeadm", [&](json::object& content) {
      object_at(content, {"data"})["ClusterConfiguration"] =
          "kubernetesVersion: " + apply->kubernetes_version;
    });
    upgrade_static_pods(api, node, apply->kubernetes_version);
  } else if (command.as<host::KubeadmUpgradeNode>() != nullptr) {
    upgrade_static_pods(api, node, configured_version(api));
  } else if (const auto* kubelet = command.as<host::UpgradeKubeletAndKubectl>()) {
    api.edit(kube::nodes, node, {"status"}, "kubelet", [&](json::object& content) {
      object_at(content, {"status", "nodeInfo"})["kubeletVersion"] = kubelet->installation.kubernetes_version;
    });
  }
}

}  // namespace

std::optional<host::CommandRequest> CommandAgent::request_of(const Launch& launch) {
  if (!launch.name().starts_with(host::verb) || launch.args().empty()) return std::nullopt;
  auto request = host::CommandRequest::decode(launch.args().back());
  return request ? std::optional(std::move(*request)) : std::nullopt;
}

std::optional<visit::Part> CommandAgent::part_of(JsonView container) {
  const auto& args = container["args"].array();
  if (args.size() != 4 || JsonView(args[0]).text() != host::verb) return std::nullopt;
  auto part = visit::Part::parse(JsonView(args[2]).text());
  return part ? std::optional(std::move(*part)) : std::nullopt;
}

bool CommandAgent::is_of_another_boot(const host::CommandRequest& request, const Object& node) {
  return !request.dry_run && !request.ordered_at_boot.empty() &&
         request.ordered_at_boot != node["status"]["nodeInfo"]["bootID"].text();
}

std::optional<Fate> CommandAgent::replay(const Launch& launch, const host::CommandRequest& request) const {
  const auto found = journal_.find({request.task, request.index, request.attempt});
  if (found == journal_.end()) return std::nullopt;
  // It waits for the lock of an agent that is still at work.
  Fate fate{.duration = std::max<Duration>(100ms, found->second.ends - launch.time)};
  answer(launch, fate, found->second.result);
  return fate;
}

void CommandAgent::run(ApiServer& api, const Launch& launch, const host::CommandRequest& request,
                       Fate& fate) {
  const bool reboots = request.command.as<host::Reboot>() != nullptr;
  const bool is_late = is_of_another_boot(request, api.store().get(kube::nodes, launch.node()));
  if (is_late && !reboots) {
    fate = {.duration = 100ms};
    return answer(launch, fate,
                  {.outcome = Outcome::NotStarted, .message = "it was ordered in another boot"});
  }
  const auto argvs = request.command.argvs();
  host::CommandResult result{.argv = argvs.empty() ? host::Argv() : argvs.back(),
                             .exit_code = fate.exit_code,
                             .start_time = launch.time,
                             .output = fate.message};
  const Duration timeout = std::chrono::seconds(request.timeout_seconds);
  const bool killed = fate.exit_code >= first_signal_exit;
  if (!fate.duration || *fate.duration > timeout) {
    fate.duration = timeout;
    result.outcome = Outcome::Timeout;
    result.message = "it ran out of time";
  } else if (fate.exit_code != 0) {
    result.outcome = Outcome::ExecutionError;
    result.message = fmt::format("it exited {}", fate.exit_code);
  }
  const Instant ends = launch.time + *fate.duration;
  result.completion_time = ends;
  if (killed) {
    interrupt(result);
  } else {
    answer(launch, fate, result);
  }

  if (reboots) {
    if (!is_late) fate.reboot_key = fmt::format("command/{}/{}", request.task, request.index);
    return;
  }
  fate.ignores_deletion = true;
  if (request.dry_run) return;
  Attempt& attempt = journal_[{request.task, request.index, request.attempt}] = {std::move(result), ends};
  if (attempt.result.outcome != Outcome::Succeeded) return;
  attempt.effect = api.clock().after(*fate.duration, [&api, node = std::string(launch.node()), request] {
    take_effect(api, node, request.command);
  });
}

void CommandAgent::lose_power(Instant now) {
  for (auto& [key, attempt] : journal_) {
    if (attempt.ends < now) continue;
    interrupt(attempt.result);
    attempt.ends = now;
    attempt.effect.reset();
  }
}

}  // namespace refit::sim
