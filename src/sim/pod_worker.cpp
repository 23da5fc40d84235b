#include "sim/pod_worker.hpp"

#include <algorithm>

#include "model/names.hpp"
#include "sim/command_agent.hpp"

namespace refit::sim {
namespace {

constexpr int killed_by_sigterm = 143;

Duration back_off_after(int failures) {
  return std::min<Duration>(10s * (1 << std::clamp(failures - 1, 0, 5)), 5min);
}

std::string journal_key(const visit::Part& part) { return part.visit + "/" + part.name; }

}  // namespace

bool PodWorker::Container::succeeded() const {
  return done && JsonView(state)["terminated"]["exitCode"].integer(-1) == 0;
}

void PodWorker::Container::enter(std::string_view kind, json::object details) {
  if (JsonView(state)["terminated"]) last_state = std::move(state);
  state.emplace_object()[kind] = std::move(details);
}

json::object PodWorker::Container::status() const {
  json::object status(9);
  status["name"] = spec["name"].text();
  status["image"] = spec["image"].text();
  if (!id.empty()) status["containerID"] = id;
  status["ready"] = ready;
  status["started"] = running();
  status["restartCount"] = std::max(0, runs - 1);
  status["state"] = state;
  if (!last_state.is_null()) status["lastState"] = last_state;
  return status;
}

PodWorker::PodWorker(ApiServer& api, Host& host, const Timing& timing, Object pod, bool node_is_up)
    : api_(api), host_(host), timing_(timing), first_(std::move(pod)), pod_(first_), up_(node_is_up) {
  const bool has_init = !first_["spec"]["initContainers"].array().empty();
  for (const bool init : {true, false}) {
    for (const JsonView spec : first_["spec"][init ? "initContainers" : "containers"].array()) {
      containers_.push_back({.spec = spec,
                             .init = init,
                             .part = visit::Part::of(spec),
                             .shared_command = CommandAgent::part_of(spec)});
      containers_.back().enter("waiting", {{"reason", has_init ? "PodInitializing" : "ContainerCreating"}});
    }
  }
  if (up_ && pod_.terminating()) {
    stop();
  } else if (up_ && pod_.phase() == "Pending") {
    timer_ = soon([this] { begin(); });
  }
  if (const auto seconds = pod_["spec"]["activeDeadlineSeconds"].optional_integer();
      seconds && !pod_.finished())
    deadline_ = api_.clock().after(*seconds * 1s, [this] { expire(); });
}

void PodWorker::expire() {
  if (!up_ || pod_.terminating() || phase() == "Succeeded" || phase() == "Failed") return;
  cancel_timers();
  for (Container& container : containers_) {
    if (container.running()) terminate(container, killed_by_sigterm, "Error");
  }
  stopped_ = expired_ = true;
  publish_now();
}

std::unique_ptr<kube::Call> PodWorker::soon(VirtualClock::Callback work) const {
  return api_.clock().after(timing_.kubelet, std::move(work));
}

void PodWorker::update(const Object& pod) {
  const bool newly_deleted = pod.terminating() && !pod_.terminating();
  pod_ = pod;
  if (!closing_ && !pod.annotation(model::own::visit_closed).empty()) {
    closing_ = soon([this] {
      closed_ = true;
      take_turns();
    });
  }
  const auto carries_on = [](const Container& each) { return each.running() && each.ignores_deletion; };
  if (newly_deleted && up_ && std::ranges::none_of(containers_, carries_on)) stop();
}

bool PodWorker::config_maps_exist() const {
  return std::ranges::all_of(pod_["spec"]["volumes"].array(), [&](JsonView volume) {
    const JsonView source = volume["configMap"];
    return !source || source["optional"].boolean() ||
           api_.store().get(kube::config_maps, object_key(pod_.ns(), source["name"].text()));
  });
}

void PodWorker::begin() {
  publish();
  if (!timing_.awaits_config_maps || config_maps_exist()) {
    timer_ = soon([this] { advance(); });
    return;
  }
  awaited_volumes_ = api_.store().observe(kube::config_maps, [this](const Change&) {
    if (!config_maps_exist()) return;
    timer_ = soon([this] { advance(); });
    awaited_volumes_.reset();
  });
}

// Starts the next init container, or else all the regular ones.
void PodWorker::advance() {
  for (Container& container : containers_) {
    if (container.done) continue;
    start(container);
    if (container.init) break;
  }
  publish();
}

void PodWorker::start(Container& container) {
  if (!container.takes_turns()) return run(container);
  enter_running(container);
  container.waits = true;
  container.timer = api_.clock().after(0s, [this] { take_turns(); });
}

void PodWorker::enter_running(Container& container) const {
  const Instant now = api_.clock().now();
  ++container.runs;
  // With the time, so that the IDs differ on a new machine and in a copy of this world.
  container.id = fmt::format("sim://{}-{}-{}-{}", now.time_since_epoch().count(), first_.uid(),
                             container.spec["name"].text(), container.runs);
  container.enter("running", {{"startedAt", format_time(now)}});
}

// What the agent does in the containers of a visit until each has its turn.
void PodWorker::take_turns() {
  const auto is_over = [&](const std::string& name) {
    return std::ranges::any_of(containers_, [&](const Container& each) {
      return each.spec["name"].text() == name && each.succeeded() &&
             (!each.part || JsonView(each.state)["terminated"]["message"].text() == visit::done);
    });
  };
  for (Container& container : containers_) {
    if (!up_ || pod_.terminating() || !container.waits || !container.running()) continue;
    if (container.shared_command) {
      if (closed_) {
        exit(container, 1, last_words(container));
      } else if (std::ranges::all_of(container.shared_command->after, is_over)) {
        container.waits = false;
        run(container);
      }
      continue;
    }
    auto& journal = host_.journal(first_.node_name());
    const auto known = journal.find(journal_key(*container.part));
    const bool has_turn = std::ranges::all_of(container.part->after, is_over);
    if (known != journal.end() && known->second) {
      exit(container, 0, visit::done);
    } else if ((rebooted_ && !container.part->expects_reboot) ||
               (closed_ && (!has_turn || known == journal.end()))) {
      exit(container, 0, last_words(container));
    } else if (has_turn) {
      container.waits = false;
      journal[journal_key(*container.part)] = false;
      run(container);
    }
  }
}

std::string_view PodWorker::last_words(const Container& container) const {
  static const std::string not_started = host::CommandResult{.outcome = host::Outcome::NotStarted}.text();
  if (!container.waits) return "";
  if (container.shared_command) return not_started;
  return host_.journal(first_.node_name()).contains(journal_key(*container.part)) ? visit::left_unfinished
                                                                                  : visit::not_begun;
}

void PodWorker::run(Container& container) {
  const Instant now = api_.clock().now();
  const Object node = api_.store().get(kube::nodes, first_.node_name());
  Fate fate = host_.launch({now, first_, container.spec, container.init, container.attempts++,
                            node["status"]["nodeInfo"]["bootID"].string()});
  if (!fate.pull_error.empty()) return fail_pull(container, fate.pull_error);

  if (!container.takes_turns()) enter_running(container);
  container.stops_after = fate.stops_after;
  container.ignores_deletion = fate.ignores_deletion;
  if (const Duration limit = container.part ? container.part->timeout_seconds * 1s : 0s;
      limit > 0s && fate.duration.value_or(Duration::max()) > limit)
    fate = {.duration = limit, .exit_code = 1, .message = std::string(visit::out_of_time)};
  const auto await_exit = [this, &container, fate](Duration already) {
    if (!fate.duration) return;
    container.timer = api_.clock().after(*fate.duration - already, [this, &container, fate] {
      const bool is_done = container.part && fate.exit_code == 0;
      if (is_done) host_.journal(first_.node_name())[journal_key(*container.part)] = true;
      exit(container, fate.exit_code, is_done ? visit::done : fate.message);
    });
  };
  if (container.init || container.takes_turns() || (fate.duration && *fate.duration <= fate.ready_after))
    return await_exit({});
  container.timer =
      api_.clock().after(fate.ready_after, [this, &container, await_exit, delay = fate.ready_after] {
        container.ready = true;
        await_exit(delay);
        publish();
      });
}

void PodWorker::fail_pull(Container& container, const std::string& error) {
  ++container.failures;
  container.enter("waiting", {{"reason", "ErrImagePull"}, {"message", error}});
  container.timer = api_.clock().after(1s, [this, &container, error] {
    back_off(container, "ImagePullBackOff",
             fmt::format(R"(Back-off pulling image "{}": ErrImagePull: {})", container.spec["image"].text(),
                         error));
  });
}

void PodWorker::terminate(Container& container, int code, std::string_view reason,
                          std::string_view message) const {
  json::object details{{"exitCode", code},
                       {"reason", reason},
                       {"startedAt", JsonView(container.state)["running"]["startedAt"].text()},
                       {"finishedAt", format_time(api_.clock().now())}};
  if (!message.empty()) details["message"] = message.substr(0, visit::pod_message_bytes / containers_.size());
  container.enter("terminated", std::move(details));
  container.waits = false;
  container.ready = false;
}

void PodWorker::exit(Container& container, int code, std::string_view message) {
  terminate(container, code, code == 0 ? "Completed" : "Error", message);
  const auto policy = pod_["spec"]["restartPolicy"].text();
  container.done = code == 0 ? container.init || policy != "Always" : policy == "Never";
  if (container.init && code == 0) {
    container.ready = true;
    container.failures = 0;
    timer_ = soon([this] { advance(); });
  } else if (container.done && (is_visit(first_) || container.shared_command)) {
    container.timer = api_.clock().after(0s, [this] { take_turns(); });
  } else if (!container.done) {
    container.timer = api_.clock().after(1s, [this, &container] {
      // The first restart is not delayed.
      if (container.runs == 1) {
        start(container);
        return publish();
      }
      const Duration delay = back_off_after(++container.failures);
      back_off(container, "CrashLoopBackOff",
               fmt::format("back-off {} restarting failed container={} pod={}_{}({})", format_duration(delay),
                           container.spec["name"].text(), pod_.name(), pod_.ns(), pod_.uid()));
    });
  }
  publish();
  if (pod_.terminating()) stop();
}

void PodWorker::back_off(Container& container, std::string_view reason, const std::string& message) {
  container.enter("waiting", {{"reason", reason}, {"message", message}});
  container.timer = api_.clock().after(back_off_after(container.failures), [this, &container] {
    start(container);
    publish();
  });
  publish();
}

void PodWorker::cancel_timers() {
  timer_.reset();
  awaited_volumes_.reset();
  for (Container& container : containers_) container.timer.reset();
}

void PodWorker::stop() {
  cancel_timers();
  Duration delay = timing_.kubelet;
  for (const Container& container : containers_) {
    if (container.running()) delay = std::max(delay, container.stops_after);
  }
  const Duration grace = pod_.metadata()["deletionGracePeriodSeconds"].integer() * 1s;
  timer_ = api_.clock().after(std::min(delay, grace), [this, in_time = delay <= grace] {
    for (Container& container : containers_) {
      if (!container.running()) continue;
      const int code =
          !in_time ? 137 : (container.init || container.waits || is_visit(first_) ? killed_by_sigterm : 0);
      terminate(container, code, code == 0 ? "Completed" : "Error", last_words(container));
      container.done = true;
    }
    // A pod reaches a final phase before it goes.
    stopped_ = true;
    if (!pod_.finished()) publish_now();
    timer_ = soon([&api = api_, pod = pod_] {
      std::ignore = api.remove(api.store().kind(kube::pods), pod.key(), {.grace_seconds = 0}, "kubelet");
    });
  });
}

void PodWorker::halt() {
  up_ = false;
  cancel_timers();
  next_report_.reset();
  if (!timing_.reports_shutdown || std::ranges::none_of(containers_, &Container::running)) return;
  for (Container& container : containers_) {
    if (container.running()) terminate(container, killed_by_sigterm, "Error");
  }
  publish_now();
}

void PodWorker::resume() {
  up_ = true;
  for (Container& container : containers_) {
    if (container.running()) terminate(container, 255, "Unknown");
  }
  if (pod_.terminating()) return stop();
  if (pod_.finished()) return;
  const bool restarts = pod_["spec"]["restartPolicy"].text() != "Never";
  for (Container& container : containers_) {
    rebooted_ = rebooted_ || container.runs > 0;
    if (is_visit(first_) && container.succeeded()) continue;
    container.done = !restarts && container.runs > 0;
    container.ready = false;
    container.failures = 0;
  }
  timer_ = soon([this] {
    const auto now = phase();
    return now == "Failed" || now == "Succeeded" ? publish() : begin();
  });
}

std::string_view PodWorker::phase() const {
  if (std::ranges::all_of(containers_, &Container::succeeded)) return "Succeeded";
  const auto failed_init = [](const Container& each) { return each.init && each.done && !each.succeeded(); };
  if (stopped_ || std::ranges::any_of(containers_, failed_init) ||
      std::ranges::all_of(containers_, &Container::done)) {
    return "Failed";
  }
  const auto has_begun = [](const Container& each) { return each.init || each.runs > 0; };
  return std::ranges::all_of(containers_, has_begun) ? "Running" : "Pending";
}

void PodWorker::publish() {
  if (timing_.pod_report == Duration::zero()) return publish_now();
  const auto is_in_trouble = [](const Container& each) {
    return each.failures > 0 || JsonView(each.state)["terminated"]["exitCode"].integer() != 0;
  };
  const bool can_wait = is_visit(first_) && !closed_ && !std::ranges::all_of(containers_, &Container::done) &&
                        std::ranges::none_of(containers_, is_in_trouble);
  const Duration delay = can_wait ? std::max(timing_.visit_report, timing_.pod_report) : timing_.pod_report;
  if (next_report_ && report_due_ <= api_.clock().elapsed() + delay) return;
  report_due_ = api_.clock().elapsed() + delay;
  next_report_ = api_.clock().after(delay, [this] { publish_now(); });
}

void PodWorker::publish_now() {
  next_report_.reset();
  const std::string now = format_time(api_.clock().now());
  json::object pod;
  json::object& status = object_at(pod, {"status"});
  for (const auto& member : pod_["status"].object()) {
    if (member.key() != "initContainerStatuses" && member.key() != "containerStatuses")
      status.emplace(member.key(), member.value());
  }
  status["phase"] = phase();
  if (expired_) status["reason"] = "DeadlineExceeded";
  status.emplace("startTime", now);
  bool initialized = true;
  bool ready = true;
  for (const Container& container : containers_) {
    array_at(status, container.init ? "initContainerStatuses" : "containerStatuses")
        .push_back(container.status());
    (container.init ? initialized : ready) &= container.ready;
  }
  set_condition(pod, "Initialized", initialized ? "True" : "False", now);
  set_condition(pod, "Ready", ready ? "True" : "False", now);
  api_.set_status(kube::pods, first_.key(), std::move(status), "kubelet");
}

}  // namespace refit::sim
