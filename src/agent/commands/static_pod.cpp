#include "agent/commands/static_pod.hpp"

#include <array>

#include "base/file.hpp"
#include "base/yaml.hpp"

namespace refit::agent {
namespace {

// From a number, or the name of one of the container's ports.
std::uint16_t port_number(JsonView port, JsonView container) {
  for (const JsonView declared : container["ports"].items()) {
    if (declared["name"] && declared["name"].text() == port.text()) port = declared["containerPort"];
  }
  return static_cast<std::uint16_t>(port.integer());
}

}  // namespace

Result<StaticPod> StaticPod::load(std::string_view name) {
  const Path file = fmt::format("/etc/kubernetes/manifests/{}.yaml", name);
  const std::string text = TRY(read_file(file, 1 << 20));
  auto documents = TRY(about(file.string(), parse_yaml(text)));
  StaticPod pod{std::string(name), file};
  if (documents.size() == 1) pod.manifest = std::move(documents.front());
  if (!pod.container()) return invalid("{} is not one pod with a container named {}", file.string(), name);
  return pod;
}

JsonView StaticPod::container() const {
  for (const JsonView each : JsonView(manifest)["spec"]["containers"].items()) {
    if (each["name"].text() == name) return each;
  }
  return {};
}

std::string StaticPod::flag(std::string_view flag_name) const {
  const std::string prefix = fmt::format("--{}=", flag_name);
  std::string value;
  for (const char* list : {"command", "args"}) {
    for (const std::string& word : container()[list].strings()) {
      if (word.starts_with(prefix)) value = word.substr(prefix.size());
    }
  }
  return value;
}

std::optional<Probe> StaticPod::probe() const {
  for (const char* kind : {"readinessProbe", "livenessProbe"}) {
    const JsonView http = container()[kind]["httpGet"];
    const JsonView target = http ? http : container()[kind]["tcpSocket"];
    if (!target) continue;
    const std::string address = target["host"].string();
    return Probe{{.address = address.empty() || address == "localhost" ? "127.0.0.1" : address,
                  .port = port_number(target["port"], container()),
                  .tls = name == api_server || http["scheme"].text() == "HTTPS"},
                 http && !http["path"] ? "/" : http["path"].string()};
  }
  return std::nullopt;
}

Result<std::vector<StaticPod>> load_control_plane() {
  std::vector<StaticPod> pods;
  for (const std::string_view name :
       std::array<std::string_view, 4>{"etcd", api_server, "kube-controller-manager", "kube-scheduler"}) {
    auto pod = StaticPod::load(name);
    if (!pod && pod.error().kind == ErrorKind::NotFound) {
      if (name != api_server) continue;
      return invalid("{}; is this a control-plane node of kubeadm's?", pod.error().message);
    }
    pods.push_back(TRY(std::move(pod)));
  }
  return pods;
}

}  // namespace refit::agent
