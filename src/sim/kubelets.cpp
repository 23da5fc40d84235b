#include "sim/kubelets.hpp"

namespace refit::sim {

Kubelets::Kubelets(ApiServer& api, const Timing& timing) : api_(api), timing_(timing) {
  subscriptions_ = {api.store().observe(kube::nodes, [this](const Change& change) { on_node(change); }),
                    api.store().observe(kube::pods, [this](const Change& change) { on_pod(change); })};
}

Kubelets::Machine* Kubelets::find(std::string_view node) {
  const auto found = machines_.find(node);
  return found != machines_.end() ? &found->second : nullptr;
}

void Kubelets::on_node(const Change& change) {
  const std::string& name = change.object().key();
  if (!change.after) {
    machines_.erase(name);
    departed_.insert(name);
  }
  if (change.before) return;

  Machine& machine = machines_[name];
  const JsonView ready = change.after.condition("Ready");
  machine.up = ready["status"].text() != "Unknown";
  if (!ready)
    machine.next_report = api_.clock().after(timing_.kubelet, [this, name] { report(name, "True"); });
  for (const auto& [key, pod] : api_.store().pods_on(name)) adopt(machine, pod);
  // What ran on the old machine must be started on this one, whatever its status says.
  if (departed_.erase(name) == 0 || !machine.up) return;
  for (auto& [key, worker] : machine.pods) worker.resume();
}

void Kubelets::on_pod(const Change& change) {
  const Object& pod = change.object();
  Machine* machine = find(pod.node_name());
  if (machine == nullptr) return;
  if (!change.after) {
    machine->pods.erase(pod.key());
  } else if (const auto worker = machine->pods.find(pod.key()); worker != machine->pods.end()) {
    worker->second.update(pod);
  } else {
    adopt(*machine, pod);
  }
}

void Kubelets::adopt(Machine& machine, const Object& pod) {
  PodWorker::Host& host = *this;
  machine.pods.try_emplace(pod.key(), api_, host, timing_, pod, machine.up);
}

Fate Kubelets::launch(const Launch& launch) {
  Machine& machine = *find(launch.node());
  const auto request = CommandAgent::request_of(launch);
  if (const auto replayed = request ? machine.agent.replay(launch, *request) : std::nullopt) {
    if (api_.is_logging()) launches_.push_back(launch);
    return *replayed;
  }
  Fate fate = usual_fate(launch);
  if (request) fate.duration = 1s;
  if (behaviour_) behaviour_(launch, fate);
  if (!fate.pull_error.empty()) return fate;
  if (api_.is_logging()) launches_.push_back(launch);
  if (request) machine.agent.run(api_, launch, *request, fate);
  if (fate.reboot_key.empty() || !fate.duration) return fate;

  const auto flag = machine.reboot_flags.find(fate.reboot_key);
  if (fate.exit_code != 0 || (flag != machine.reboot_flags.end() && flag->second != machine.boot))
    return fate;
  // Once asked for, the reboot comes whatever becomes of the pod.
  machine.reboot_flags[fate.reboot_key] = machine.boot;
  machine.next_power_change =
      api_.clock().after(*fate.duration, [this, node = std::string(launch.node())] { reboot(node); });
  fate.duration.reset();
  return fate;
}

void Kubelets::report(std::string_view node, std::string_view ready) {
  const Machine& machine = *find(node);
  const std::string now = format_time(api_.clock().now());
  const bool silent = ready == "Unknown";
  const Object stored = api_.store().get(kube::nodes, node);
  api_.edit(
      kube::nodes, node, {"status"}, silent ? "node-controller" : "kubelet", [&](json::object& content) {
        set_condition(content, "Ready", ready, now,
                      silent ? "NodeStatusUnknown" : (ready == "True" ? "KubeletReady" : "KubeletNotReady"));
        if (!silent && (machine.boot > 0 || !stored["status"]["nodeInfo"]["bootID"])) {
          object_at(content, {"status", "nodeInfo"})["bootID"] =
              fmt::format("boot-{}-{}", machine.boot, stored.uid());
        }
      });
}

void Kubelets::reboot(std::string_view node) {
  if (!is_up(node)) return;
  power_off(node);
  find(node)->next_power_change =
      api_.clock().after(timing_.reboot, [this, name = std::string(node)] { power_on(name); });
}

void Kubelets::power_off(std::string_view node) {
  Machine* machine = find(node);
  if (machine == nullptr) return;
  machine->next_power_change.reset();
  if (!std::exchange(machine->up, false)) return;
  ++reboots_[std::string(node)];
  machine->agent.lose_power(api_.clock().now());
  for (auto& [key, worker] : machine->pods) worker.halt();
  machine->next_report =
      api_.clock().after(timing_.silence, [this, name = std::string(node)] { report(name, "Unknown"); });
}

void Kubelets::power_on(std::string_view node) {
  Machine* machine = find(node);
  if (machine == nullptr || machine->up) return;
  machine->up = true;
  ++machine->boot;
  machine->next_power_change.reset();
  machine->next_report = api_.clock().after(timing_.ready_after_boot,
                                            [this, name = std::string(node)] { report(name, "True"); });
  report(node, "False");
  for (auto& [key, worker] : machine->pods) worker.resume();
}

void Kubelets::set_ready(std::string_view node, bool ready) {
  if (!is_up(node)) return;
  find(node)->next_report.reset();
  report(node, ready ? "True" : "False");
}

int Kubelets::reboots(std::string_view node) const {
  const auto found = reboots_.find(node);
  return found != reboots_.end() ? found->second : 0;
}

bool Kubelets::is_up(std::string_view node) const {
  const auto found = machines_.find(node);
  return found != machines_.end() && found->second.up;
}

}  // namespace refit::sim
