#include <algorithm>

#include "sim/controllers.hpp"

namespace refit::sim {
namespace {

bool is_restarted_in_place(const Object& pod) {
  const auto has_restarted = [](JsonView each) { return each["restartCount"].integer() > 0; };
  return std::ranges::any_of(pod["status"]["initContainerStatuses"].array(), has_restarted) ||
         std::ranges::any_of(pod["status"]["containerStatuses"].array(), has_restarted);
}

class JobController : public Controller {
 public:
  JobController(ApiServer& api, const Timing& timing) : Controller(api, timing) {
    watch(kube::jobs, [this](const Change& change) {
      if (!change.after) counts_.erase(std::string(change.before.uid()));
      if (change.after && change.writer != writer) mark(change.after.key());
    });
    watch(kube::pods, [this](const Change& change) { on_pod(change); });
  }

 private:
  static constexpr std::string_view writer = "job-controller";

  // It outlasts the pods, as the real controller's finalizer on them ensures.
  struct PodCounts {
    std::set<std::string> counted;  // By UID.
    std::set<std::string> excused;  // Those that it stopped itself.
    std::int64_t failed = 0;
    bool succeeded = false;
    Instant retry_at;
    std::string doom;  // Why it fails, once its pods have stopped.
  };

  void on_pod(const Change& change) {
    const Object& pod = change.object();
    if (pod.controller()["kind"].text() != "Job") return;
    const Object job = store().get(kube::jobs, object_key(pod.ns(), pod.controller()["name"].text()));
    if (job.uid() != pod.controller()["uid"].text()) return;
    mark(job.key());
    PodCounts& counts = counts_[std::string(job.uid())];
    if ((change.after && !pod.finished()) || !counts.counted.emplace(pod.uid()).second) return;
    if (pod.phase() == "Succeeded") {
      counts.succeeded = true;
    } else if (!counts.excused.contains(std::string(pod.uid())) && !pod.condition("DisruptionTarget")) {
      counts.retry_at = api().clock().now() +
                        std::min<Duration>(10s * (1 << std::min<std::int64_t>(counts.failed++, 6)), 10min);
    }
  }

  bool reached(const Object& job, Instant time) {
    const Instant now = api().clock().now();
    if (now < time) keep_earliest(wake_at_, time);
    if (wake_at_) mark_after(job.key(), *wake_at_ - now);
    return now >= time;
  }

  void expire(const Object& job, JsonView end) {
    const auto seconds = job["spec"]["ttlSecondsAfterFinished"].optional_integer();
    if (seconds &&
        reached(job, parse_time(end["lastTransitionTime"].text()).value_or(Instant()) + *seconds * 1s))
      std::ignore = api().remove(store().kind(kube::jobs), job.key(), {}, writer);
  }

  void judge(const Object& job, const std::vector<Object>& live, PodCounts& counts) {
    const auto limit = job["spec"]["backoffLimit"].integer(6);
    const auto deadline = job["spec"]["activeDeadlineSeconds"].optional_integer();
    const auto started = parse_time(job["status"]["startTime"].text()).value_or(api().clock().now());
    if (!counts.doom.empty() || counts.succeeded) return;
    if (counts.failed > limit || (limit == 0 && std::ranges::any_of(live, is_restarted_in_place))) {
      counts.doom = "BackoffLimitExceeded";
    } else if (deadline && !job["spec"]["suspend"].boolean() && reached(job, started + *deadline * 1s)) {
      counts.doom = "DeadlineExceeded";
    }
  }

  void report(const Object& job, const PodCounts& counts, std::int64_t live) {
    const auto now = format_time(api().clock().now());
    const bool suspended = job["spec"]["suspend"].boolean();
    json::object status{{"active", live}, {"failed", counts.failed}};
    if (!suspended)
      status["startTime"] = job["status"]["startTime"] ? job["status"]["startTime"].string() : now;
    const std::string_view type = live == 0 && counts.succeeded       ? "Complete"
                                  : live == 0 && !counts.doom.empty() ? "Failed"
                                  : suspended                         ? "Suspended"
                                                                      : "";
    if (!type.empty()) {
      const auto since = job.condition(type)["lastTransitionTime"];
      array_at(status, "conditions")
          .push_back(json::object{{"type", type},
                                  {"status", "True"},
                                  {"reason", counts.doom},
                                  {"lastTransitionTime", since ? since.string() : now}});
    }
    api().set_status(kube::jobs, job.key(), std::move(status), writer);
  }

  void sync(const std::string& key) override {
    const Object job = store().get(kube::jobs, key);
    if (!job || job["spec"]["managedBy"]) return;
    wake_at_.reset();
    std::vector<Object> pods;
    for (const Dependent& each : store().dependents(job.uid())) pods.push_back(each.object);
    if (job.terminating()) {
      for (const Object& pod : pods) delete_pod(pod, writer);
      const json::object patch{{"metadata", json::object{{"finalizers", nullptr}}}};
      if (pods.empty())
        std::ignore = api().patch(store().kind(kube::jobs), key, patch, PatchType::Merge, Part::Main, writer);
      return;
    }
    for (const char* type : {"Complete", "Failed"}) {
      if (job.condition(type)["status"].text() == "True") return expire(job, job.condition(type));
    }
    PodCounts& counts = counts_[std::string(job.uid())];
    std::erase_if(pods, [](const Object& pod) { return pod.finished(); });
    judge(job, pods, counts);
    auto live = std::ssize(pods);
    if (job["spec"]["suspend"].boolean() || !counts.doom.empty()) {
      for (const Object& pod : pods) {
        if (counts.excused.emplace(pod.uid()).second) delete_pod(pod, writer);
      }
    } else if (pods.empty() && !counts.succeeded && reached(job, counts.retry_at)) {
      create_pod(job, job["spec"]["template"].object(), writer);
      ++live;
    }
    report(job, counts, live);
  }

  std::map<std::string, PodCounts> counts_;  // By the Job's UID.
  std::optional<Instant> wake_at_;           // Of the Job in hand.
};

}  // namespace

std::unique_ptr<Controller> make_job_controller(ApiServer& api, const Timing& timing) {
  return std::make_unique<JobController>(api, timing);
}

}  // namespace refit::sim
