#include "model/pod.hpp"

#include <algorithm>

#include "base/host_probe.hpp"
#include "base/text.hpp"
#include "model/config_map.hpp"
#include "model/gangs.hpp"
#include "model/intern.hpp"

namespace refit::model {
namespace {

std::vector<std::string> device_claims_of(JsonView pod, const std::string& ns) {
  std::vector<std::string> keys;
  const auto add = [&](JsonView holder) {
    if (const auto name = holder["resourceClaimName"]) keys.push_back(fmt::format("{}/{}", ns, name.text()));
  };
  const auto& made = pod["status"]["resourceClaimStatuses"].array();
  std::ranges::for_each(made, add);
  add(pod["status"]["extendedResourceClaimStatus"]);
  for (const JsonView claim : pod["spec"]["resourceClaims"].array()) {
    add(claim);
    const auto name_of = [](JsonView each) { return each["name"].text(); };
    if (claim["resourceClaimTemplateName"] && std::ranges::count(made, name_of(claim), name_of) == 0)
      keys.emplace_back();
  }
  return keys;
}

DaemonState daemon_state_of(JsonView status) {
  DaemonState state;
  std::string ids;
  for (const JsonView container : status["containerStatuses"].array()) ids += container["containerID"].text();
  state.containers = short_digest(ids);
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const JsonView container : status[list].array()) {
      if (container["ready"].boolean()) continue;
      state.restarts = std::max(state.restarts, container["restartCount"].integer());
      const auto waiting = container["state"]["waiting"];
      if (!state.trouble.empty() || waiting["reason"].text() == "PodInitializing") continue;
      state.trouble = waiting["reason"].text();
      if (waiting["message"]) state.trouble += ": " + shorten(waiting["message"].text(), 300);
    }
  }
  return state;
}

// Between two tries, a container shows its last exit for a moment before the back-off.
bool is_crash_looping(JsonView status) {
  const auto loops = [](JsonView container) {
    const auto state = container["state"];
    return container["restartCount"].integer() > 0 &&
           (state["waiting"]["reason"].text() == "CrashLoopBackOff" ||
            state["terminated"]["exitCode"].integer() != 0);
  };
  return std::ranges::any_of(status["containerStatuses"].array(), loops) ||
         std::ranges::any_of(status["initContainerStatuses"].array(), loops);
}

ProbePod probe_of(JsonView pod) {
  ProbePod probe{.failure = failure_of_pod(pod["status"])};
  for (const JsonView each : pod["spec"]["initContainers"].array())
    probe.containers.push_back(StepContainer::from_json(each, pod["status"]["initContainerStatuses"]));
  // A webhook may have injected containers of its own.
  const auto& all = pod["spec"]["containers"].array();
  const auto agent =
      std::ranges::find(all, host::probe_verb, [](JsonView each) { return each["name"].text(); });
  probe.containers.push_back(StepContainer::from_json(agent != all.end() ? JsonView(*agent) : JsonView(),
                                                      pod["status"]["containerStatuses"]));
  return probe;
}

KeepMark keep_mark_of(JsonView annotations) {
  if (annotations["karpenter.sh/do-not-disrupt"].text() == "true") return KeepMark::DoNotDisrupt;
  return annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"].text() == "false"
             ? KeepMark::NotSafeToEvict
             : KeepMark::None;
}

}  // namespace

std::string_view without_tag(std::string_view image) {
  if (image.contains('@')) return image;
  const auto last_slash = image.rfind('/');
  return image.substr(0, image.find(':', last_slash == std::string_view::npos ? 0 : last_slash));
}

std::string_view tag_of(std::string_view image) {
  image = image.substr(0, image.find('@'));
  return image.substr(std::min(image.size(), without_tag(image).size() + 1));
}

Pod Pod::from_json(JsonView object) {
  const auto metadata = object["metadata"];
  const auto spec = object["spec"];
  Pod pod{Identity::from_json(object)};
  pod.node = intern_decoded({spec["nodeName"]}, [&] { return spec["nodeName"].string(); });
  pod.labels = intern_decoded({metadata["labels"]}, [&] { return metadata["labels"].string_map(); });
  pod.controller =
      intern_decoded({metadata["ownerReferences"]}, [&] { return OwnerReference::from_json(object); });
  pod.tolerations =
      intern_decoded({spec["tolerations"]}, [&] { return tolerations_from_json(spec["tolerations"]); });
  pod.needs = Needs::from_json(spec);
  pod.node_rules = NodeRules::from_json(spec);
  pod.peer_rules = PeerRules::from_json(spec, pod.ns);
  pod.created = time_of(metadata["creationTimestamp"]);
  if (const auto ready = find_condition(object["status"]["conditions"], "Ready");
      ready["status"].text() == "True") {
    pod.ready_since = time_of(ready["lastTransitionTime"]);
  }
  pod.phase = parse_enum<Phase>(object["status"]["phase"].text()).value_or(Phase::Pending);
  pod.terminating = static_cast<bool>(metadata["deletionTimestamp"]);
  pod.disrupted =
      find_condition(object["status"]["conditions"], "DisruptionTarget")["status"].text() == "True";
  pod.crash_looping = !pod.ready() && is_crash_looping(object["status"]);
  if (const auto gang = pod.of_daemon_set() ? JsonView() : gang_of(object, pod.controller->kind))
    pod.gang = intern_decoded({gang}, [&] { return fmt::format("{}/{}", pod.ns, gang.text()); }, pod.ns);
  pod.mirror = static_cast<bool>(metadata["annotations"]["kubernetes.io/config.mirror"]);
  pod.runs_to_completion = spec["restartPolicy"] && spec["restartPolicy"].text() != "Always";
  // On a service's pod a mark only keeps an autoscaler from consolidating, and the pod comes back.
  if (pod.runs_to_completion) pod.keep_mark = keep_mark_of(metadata["annotations"]);
  pod.of_job = pod.controller->kind == "Job" &&
               std::ranges::any_of(metadata["ownerReferences"].array(), [](JsonView owner) {
                 return owner["controller"].boolean() && owner["apiVersion"].text() == "batch/v1";
               });
  std::vector<std::string> claims;
  for (const JsonView volume : spec["volumes"].array()) {
    if (volume["emptyDir"]) {
      pod.has_empty_dir = true;
    } else if (const auto claim = volume["persistentVolumeClaim"]) {
      claims.push_back(fmt::format("{}/{}", pod.ns, claim["claimName"].text()));
    } else if (volume["ephemeral"]) {
      claims.push_back(fmt::format("{}-{}", pod.key(), volume["name"].text()));
    }
  }
  if (!claims.empty()) pod.claims = std::move(claims);
  if (auto keys = device_claims_of(object, pod.ns); !keys.empty()) pod.device_claims = std::move(keys);
  if (pod.of_daemon_set()) pod.daemon = daemon_state_of(object["status"]);
  if (auto step = PackagePod::from_json(object))
    pod.package = std::make_shared<const PackagePod>(std::move(*step));
  if (auto run = CommandPod::from_json(object))
    pod.command = std::make_shared<const CommandPod>(std::move(*run));
  if (pod.labels->contains(own::probe)) pod.probe = std::make_shared<const ProbePod>(probe_of(object));
  if (const auto& all = spec["containers"].array(); (pod.mirror || pod.of_daemon_set()) && !all.empty()) {
    const json::value tag(tag_of(JsonView(all.front())["image"].text()));
    pod.image_tag = intern_decoded({tag}, [&] { return JsonView(tag).string(); });
  }
  return pod;
}

}  // namespace refit::model
