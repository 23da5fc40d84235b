#include <sys/stat.h>

#include <algorithm>

#include "agent/commands/actions.hpp"
#include "agent/commands/static_pod.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"

namespace refit::agent {
namespace {

constexpr int http_ok = 200;

Result<> check_health(const StaticPod& pod, const Probe& probe) {
  const Reply reply = TRY(about(pod.name + " is not healthy", fetch(probe.endpoint, probe.path)));
  if (probe.path.empty() || reply.status == http_ok) return {};
  // Kubernetes' programs list each of their checks, and mark those that fail.
  auto failing = split(reply.body, '\n');
  std::erase_if(failing, [](std::string_view line) { return line.empty() || line.starts_with("[+]"); });
  return fail(ErrorKind::Unavailable, "{} is not healthy: {} answers {}: {}", pod.name, probe.path,
              reply.status, shorten(join(failing, "; "), 300));
}

Result<> check_api_server(const StaticPod& pod, const Endpoint& endpoint, const std::string& version) {
  const Reply reply = TRY(about(pod.name, fetch(endpoint, "/version")));
  const std::string named = pod.flag("tls-cert-file");
  const Path file = named.empty() ? "/etc/kubernetes/pki/apiserver.crt" : named;
  if (reply.certificate != TRY(read_certificate(file))) {
    return fail(ErrorKind::Unavailable, "{} presents another certificate than {}", pod.name, file.string());
  }
  // Anonymous callers can be shut out. The operator checks the version of the mirror pods in any case.
  if (version.empty() || reply.status == 401 || reply.status == 403) return {};
  const json::value body = parse_json(reply.body).value_or(json::value());
  const std::string served = JsonView(body)["gitVersion"].string();
  if (served == version) return {};
  return fail(ErrorKind::Unavailable, "{} serves {}, not {}", pod.name,
              served.empty() ? "no version" : served, version);
}

Result<> check_all(const std::vector<StaticPod>& pods, const std::string& version) {
  for (const StaticPod& pod : pods) {
    const auto probe = pod.probe();
    if (!probe) continue;
    TRY(check_health(pod, *probe));
    if (pod.name == api_server) TRY(check_api_server(pod, probe->endpoint, version));
  }
  return {};
}

// The kubelet replaces a static pod whose manifest has changed in any way, and passes over the dot file that
// the new manifest is at first.
Result<> annotate(StaticPod& pod, const host::CommandRequest& request) {
  object_at(pod.manifest.as_object(), {"metadata", "annotations"})["refit.dev/restarted-by"] =
      fmt::format("{}/{}/{}", request.task, request.index, request.attempt);
  const Path file = TRY(resolve_links(pod.file));
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return cannot("read", file);
  const std::string text = to_yaml(pod.manifest);
  return replace_file(file, status.st_mode & ALLPERMS, [&](int out) { return write_all(out, text); });
}

// The old process stays healthy until the kubelet gets round to it, so health alone would show nothing. A
// load balancer may listen on the same port of another address, so not every old socket has to go.
Result<> restart(Attempt& attempt, StaticPod& pod) {
  const Probe probe = *pod.probe();
  const auto before = TRY(listeners_on(probe.endpoint.port));
  attempt.note("restarting " + pod.name);
  TRY(annotate(pod, attempt.request()));
  return attempt.wait_until([&]() -> Result<> {
    const auto now = TRY(listeners_on(probe.endpoint.port));
    if (!before.empty() && std::ranges::includes(now, before)) {
      return fail(ErrorKind::Unavailable, "the kubelet has not stopped the old {}", pod.name);
    }
    return check_health(pod, probe);
  });
}

}  // namespace

Result<> restart_control_plane(Attempt& attempt) {
  auto pods = TRY(load_control_plane());
  for (const StaticPod& pod : pods) {
    if (pod.probe()) continue;
    return invalid("{} has no httpGet or tcpSocket probe, by which to see that it has restarted; add one",
                   pod.file.string());
  }
  for (StaticPod& pod : pods) TRY(restart(attempt, pod));
  attempt.note("the control plane has restarted");
  return {};
}

Result<> wait_for_control_plane(Attempt& attempt, const std::string& version) {
  const auto pods = TRY(load_control_plane());
  for (const StaticPod& pod : pods) {
    if (!pod.probe()) attempt.note(pod.name + " has no httpGet or tcpSocket probe, and is not checked here");
  }
  TRY(attempt.wait_until([&] { return check_all(pods, version); }));
  attempt.note("the control plane is healthy");
  return {};
}

}  // namespace refit::agent
